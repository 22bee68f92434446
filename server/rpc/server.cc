#include "server/rpc/server.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <optional>
#include <utility>

#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "nearfield/v1/service.grpc.pb.h"
#include "server/rpc/reactors.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

using Generated = v1::NearfieldService;

template <typename Base, template <typename> typename... Methods>
struct With {
  using Type = Base;
};

template <typename Base, template <typename> typename First, template <typename> typename... Rest>
struct With<Base, First, Rest...> : With<First<Base>, Rest...> {};

// clang-format off
using RawService = With<Generated::Service,
                        Generated::WithRawCallbackMethod_CreateWorld,
                        Generated::WithRawCallbackMethod_GetWorld,
                        Generated::WithRawCallbackMethod_ListWorlds,
                        Generated::WithRawCallbackMethod_ClearWorld,
                        Generated::WithRawCallbackMethod_DropWorld,
                        Generated::WithRawCallbackMethod_SetWorkers,
                        Generated::WithRawCallbackMethod_Update,
                        Generated::WithRawCallbackMethod_StreamUpdates,
                        Generated::WithRawCallbackMethod_Query,
                        Generated::WithRawCallbackMethod_StreamQuery,
                        Generated::WithRawCallbackMethod_Neighbors,
                        Generated::WithRawCallbackMethod_Get,
                        Generated::WithRawCallbackMethod_StreamGet,
                        Generated::WithRawCallbackMethod_Scan,
                        Generated::WithRawCallbackMethod_StreamViews,
                        Generated::WithRawCallbackMethod_Watch>::Type;
// clang-format on

class Service final : public RawService {
 public:
  explicit Service(Door& door) : door_(door) {}

 private:
  using Call = grpc::CallbackServerContext;
  using Unary = grpc::ServerUnaryReactor;
  using Chunks = grpc::ServerWriteReactor<Bytes>;
  using Duplex = grpc::ServerBidiReactor<Bytes, Bytes>;

  Unary* CreateWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kAdmin), server::CreateWorld, call, in, out,
                 /*once_stored=*/true);
  }
  Unary* GetWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kRead), server::GetWorld, call, in, out);
  }
  Unary* ListWorlds(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kRead), server::ListWorlds, call, in, out);
  }
  Unary* ClearWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kAdmin), server::ClearWorld, call, in, out,
                 /*once_stored=*/true);
  }
  Unary* DropWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kAdmin), server::DropWorld, call, in, out,
                 /*once_stored=*/true);
  }
  Unary* SetWorkers(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kAdmin), server::SetWorkers, call, in, out);
  }
  Unary* Update(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kWrite), OpenUpdate, in, out);
  }
  Unary* Query(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kRead), OpenQuery, in, out);
  }
  Unary* Get(Call* call, const Bytes* in, Bytes* out) override {
    return React(Admit(call, __func__, Scope::kRead), OpenGet, in, out);
  }
  Chunks* StreamQuery(Call* call, const Bytes* in) override {
    return React(Admit(call, __func__, Scope::kRead), OpenStreamQuery, in);
  }
  Chunks* Neighbors(Call* call, const Bytes* in) override {
    return React(Admit(call, __func__, Scope::kRead), OpenNeighbors, in);
  }
  Chunks* StreamGet(Call* call, const Bytes* in) override {
    return React(Admit(call, __func__, Scope::kRead), OpenStreamGet, in);
  }
  Chunks* Scan(Call* call, const Bytes* in) override {
    return React(Admit(call, __func__, Scope::kRead), OpenScan, in);
  }
  Duplex* StreamUpdates(Call* call) override {
    return React(Admit(call, __func__, Scope::kWrite), OpenStreamUpdates);
  }
  Duplex* StreamViews(Call* call) override {
    return React(Admit(call, __func__, Scope::kRead), OpenStreamViews);
  }
  Chunks* Watch(Call* call, const Bytes* in) override {
    return React(Admit(call, __func__, Scope::kRead), OpenWatch, in);
  }

  Ticket Admit(Call* call, const char* name, Scope scope) { return {door_, *call, {name, scope}}; }

  Door& door_;
};

void Configure(grpc::ServerBuilder& builder, const Limits& limits) {
  // Otherwise a second server would bind the same port, and silently take half the connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Well past our own limit, so that the refusal is usually ours, which names the flag.
  builder.SetMaxReceiveMessageSize(static_cast<int>(std::min<size_t>(
      limits.max_request_size + (size_t{64} << 20), std::numeric_limits<int>::max())));
  // Without keepalive, a dead peer's stream stays open for hours. Clients may ping every 10 s.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
}

}  // namespace

struct Server::Parts {
  Parts(Host& host, const Limits& limits, std::optional<Tokens> tokens)
      : door{host, limits, std::move(tokens)} {}

  Door door;
  Service service{door};
  int port = 0;
  std::unique_ptr<grpc::Server> server;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Host& host, const ServerOptions& options) {
  std::optional<Tokens> tokens;
  if (!options.tokens_file.empty()) {
    absl::StatusOr<Tokens> loaded = Tokens::Load(options.tokens_file);
    NEARFIELD_TRY(loaded.status());
    tokens = *std::move(loaded);
  }
  const auto credentials = MakeCredentials(options.tls);
  NEARFIELD_TRY(credentials.status());

  auto parts = std::make_unique<Parts>(host, options.limits, std::move(tokens));
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(builder, options.limits);
  builder.AddListeningPort(options.listen, *credentials, &parts->port);
  builder.RegisterService(&parts->service);
  parts->server = builder.BuildAndStart();
  if (!parts->server || parts->port == 0) {
    return absl::UnavailableError(Text(
        "cannot listen on ", options.listen,
        "; check that the port is free and the address is this machine's, or change --listen"));
  }
  parts->server->GetHealthCheckService()->SetServingStatus(Generated::service_full_name(), true);
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Server::~Server() = default;

int Server::port() const { return parts_->port; }

void Server::Stop(absl::Duration grace) {
  parts_->server->GetHealthCheckService()->Shutdown();
  parts_->door.host.EndStreams();
  // With no deadline, this would wait for ever for a stream that never sends its first message.
  parts_->server->Shutdown(std::chrono::system_clock::now() + absl::ToChronoMilliseconds(grace));
}

}  // namespace nearfield::server
