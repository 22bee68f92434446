// The calls that concern a whole cluster. Those that wait for etcd, the store or other nodes do so
// on a few threads of their own, so that they hold up no world.
//
// Thread-safe.

#pragma once

#include <memory>

#include "grpcpp/support/server_callback.h"
#include "server/calls/calls.h"
#include "server/grpc/call_guard.h"
#include "server/host/worker_pool.h"

namespace nearfield::server {

class ClusterCalls {
 public:
  using Unary = grpc::ServerUnaryReactor;

  Unary* GetCluster(CallGuard guard, const Bytes* request, Bytes* response);
  Unary* MoveWorld(CallGuard guard, const Bytes* request, Bytes* response);
  Unary* Rebalance(CallGuard guard, const Bytes* request, Bytes* response);
  Unary* ListWorlds(CallGuard guard, const Bytes* request, Bytes* response);

 private:
  template <typename Request, typename Response>
  Unary* Run(const std::shared_ptr<Lane>& lane,
             absl::Status (*answer)(CallGuard&, const Request&, Response&), CallGuard guard,
             const Bytes* request, Bytes* response);

  // A lane has half of the threads at most, so a status never waits behind the calls that block.
  WorkerPool pool_{4};
  const std::shared_ptr<Lane> errands_ = std::make_shared<Lane>();
  const std::shared_ptr<Lane> statuses_ = std::make_shared<Lane>();
};

}  // namespace nearfield::server
