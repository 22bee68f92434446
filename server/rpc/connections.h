// How gRPC is set up to carry connections, and to turn away those past the limit.

#pragma once

#include <cstddef>
#include <memory>

#include "grpcpp/resource_quota.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/host/memory.h"
#include "server/rpc/limits.h"
#include "server/rpc/metrics.h"

namespace nearfield::server {

class Connections {
 public:
  // Sets `builder` up to get its connections from here. All but `builder` must outlive this.
  Connections(grpc::ServerBuilder& builder,
              const std::shared_ptr<grpc::ServerCredentials>& credentials, const Limits& limits,
              const MemoryLimits& memory, Metrics& metrics);
  ~Connections();

  // Once the builder's server has started. Thread-safe.
  void Take(int socket, bool surplus, size_t open_connections);

 private:
  class Refuser;
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

  std::unique_ptr<Acceptor> Configure(grpc::ServerBuilder& builder,
                                      const std::shared_ptr<grpc::ServerCredentials>& credentials);

  const size_t receiving_bytes_;
  grpc::ResourceQuota quota_;
  std::unique_ptr<Acceptor> acceptor_;

  // A second server, which answers every call by naming the limit, and then hangs up.
  std::unique_ptr<Refuser> refuser_;
  std::unique_ptr<Acceptor> surplus_acceptor_;
  std::unique_ptr<grpc::Server> surplus_server_;
};

}  // namespace nearfield::server
