#include "server/rpc/connections.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <string>

#include "grpcpp/generic/async_generic_service.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

// Well past our own limit, so that the refusal is usually ours, which names the flag.
size_t MostReceived(const Limits& limits) { return limits.max_request_size + (size_t{64} << 20); }

// What gRPC counts for an idle connection, at most.
constexpr size_t kConnectionBytes = size_t{64} << 10;

int AsInt(size_t value) {
  return static_cast<int>(std::min<size_t>(value, std::numeric_limits<int>::max()));
}

}  // namespace

class Connections::Refuser final : public grpc::CallbackGenericService {
 public:
  Refuser(size_t limit, Metrics& metrics)
      : message_(Text("the server has its limit of ", limit,
                      " connections (--max-connections); share one, or try later")),
        metrics_(metrics) {}

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext*) override {
    struct Refusal : grpc::ServerGenericBidiReactor {
      void OnDone() override { delete this; }
    };
    metrics_.CountRefusal(message_);
    auto* reactor = new Refusal();
    reactor->Finish({grpc::StatusCode::RESOURCE_EXHAUSTED, message_});
    return reactor;
  }

 private:
  const std::string message_;
  Metrics& metrics_;
};

Connections::Connections(grpc::ServerBuilder& builder,
                         const std::shared_ptr<grpc::ServerCredentials>& credentials,
                         const Limits& limits, const MemoryLimits& memory, Metrics& metrics)
    : receiving_bytes_(std::max(memory.in_flight / 2, MostReceived(limits) * 5 / 4)),
      acceptor_(Configure(builder, credentials)),
      refuser_(std::make_unique<Refuser>(limits.max_connections, metrics)) {
  builder.SetMaxReceiveMessageSize(AsInt(MostReceived(limits)));
  // A client holds further calls back, so the room above the limit lets short calls take turns
  // beside the long-lived streams, and lets a stream too many come and be refused by name.
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, AsInt(2 * limits.max_streams + 100));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  // Without keepalive, a dead peer's stream stays open for hours. Clients may ping every 10 s.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);

  grpc::ServerBuilder surplus;
  surplus_acceptor_ = Configure(surplus, credentials);
  surplus.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 5'000);
  surplus.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 1'000);
  surplus.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_GRACE_MS, 1'000);
  surplus.RegisterCallbackGenericService(refuser_.get());
  surplus_server_ = surplus.BuildAndStart();
}

Connections::~Connections() { surplus_server_->Shutdown(std::chrono::system_clock::now()); }

std::unique_ptr<Connections::Acceptor> Connections::Configure(
    grpc::ServerBuilder& builder, const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  // gRPC receives a whole message before any of our code can see it. Near this quota it narrows its
  // windows, and past it, it cancels calls.
  builder.SetResourceQuota(quota_);
  // It would unpack a small message to any size at all.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  return builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
}

void Connections::Take(int socket, bool surplus, size_t open_connections) {
  quota_.Resize(receiving_bytes_ + open_connections * kConnectionBytes);
  Acceptor::NewConnectionParameters connection;
  connection.fd = socket;
  (surplus ? surplus_acceptor_ : acceptor_)->HandleNewConnection(&connection);
}

}  // namespace nearfield::server
