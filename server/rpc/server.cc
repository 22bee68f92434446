#include "server/rpc/server.h"

#include <algorithm>
#include <chrono>
#include <limits>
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
  explicit Service(const Context& context) : context_(context) {}

 private:
  using Call = grpc::CallbackServerContext;
  using Unary = grpc::ServerUnaryReactor;
  using Chunks = grpc::ServerWriteReactor<Bytes>;
  using Duplex = grpc::ServerBidiReactor<Bytes, Bytes>;

  Unary* CreateWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(context_, server::CreateWorld, call, in, out);
  }
  Unary* GetWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(context_, server::GetWorld, call, in, out);
  }
  Unary* ListWorlds(Call* call, const Bytes* in, Bytes* out) override {
    return React(context_, server::ListWorlds, call, in, out);
  }
  Unary* ClearWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(context_, server::ClearWorld, call, in, out);
  }
  Unary* DropWorld(Call* call, const Bytes* in, Bytes* out) override {
    return React(context_, server::DropWorld, call, in, out);
  }
  Unary* SetWorkers(Call* call, const Bytes* in, Bytes* out) override {
    return React(context_, server::SetWorkers, call, in, out);
  }
  Unary* Update(Call*, const Bytes* in, Bytes* out) override {
    return React(context_, OpenUpdate, in, out);
  }
  Unary* Query(Call*, const Bytes* in, Bytes* out) override {
    return React(context_, OpenQuery, in, out);
  }
  Unary* Get(Call*, const Bytes* in, Bytes* out) override {
    return React(context_, OpenGet, in, out);
  }
  Chunks* StreamQuery(Call*, const Bytes* in) override {
    return React(context_, OpenStreamQuery, in);
  }
  Chunks* Neighbors(Call*, const Bytes* in) override { return React(context_, OpenNeighbors, in); }
  Chunks* StreamGet(Call*, const Bytes* in) override { return React(context_, OpenStreamGet, in); }
  Chunks* Scan(Call*, const Bytes* in) override { return React(context_, OpenScan, in); }
  Duplex* StreamUpdates(Call*) override { return React(context_, OpenStreamUpdates); }
  Duplex* StreamViews(Call*) override { return React(context_, OpenStreamViews); }
  Chunks* Watch(Call*, const Bytes* in) override { return React(context_, OpenWatch, in); }

  const Context context_;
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
  Parts(Host& owner, const Limits& limits) : host(owner), service({owner, limits}) {}

  Host& host;
  Service service;
  int port = 0;
  std::unique_ptr<grpc::Server> server;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Host& host, const std::string& address,
                                                      const Limits& limits) {
  auto parts = std::make_unique<Parts>(host, limits);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Configure(builder, limits);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &parts->port);
  builder.RegisterService(&parts->service);
  parts->server = builder.BuildAndStart();
  if (!parts->server || parts->port == 0) {
    return absl::UnavailableError(Text(
        "cannot listen on ", address,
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
  parts_->host.EndStreams();
  // With no deadline, this would wait for ever for a stream that never sends its first message.
  parts_->server->Shutdown(std::chrono::system_clock::now() + absl::ToChronoMilliseconds(grace));
}

}  // namespace nearfield::server
