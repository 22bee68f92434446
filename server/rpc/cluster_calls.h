// The calls that concern a whole cluster. Those that wait for etcd, the store or other nodes do so
// on a few threads of their own, so that they hold up no world.
//
// Thread-safe.

#pragma once

#include <memory>

#include "grpcpp/support/server_callback.h"
#include "server/host/worker_pool.h"
#include "server/rpc/calls.h"
#include "server/rpc/ticket.h"

namespace nearfield::server {

class ClusterCalls {
 public:
  using Unary = grpc::ServerUnaryReactor;

  Unary* GetCluster(Ticket ticket, const Bytes* request, Bytes* response);
  Unary* MoveWorld(Ticket ticket, const Bytes* request, Bytes* response);
  Unary* Rebalance(Ticket ticket, const Bytes* request, Bytes* response);
  Unary* ListWorlds(Ticket ticket, const Bytes* request, Bytes* response);

 private:
  template <typename Request, typename Response>
  Unary* Run(const std::shared_ptr<Lane>& lane,
             absl::Status (*answer)(Ticket&, const Request&, Response&), Ticket ticket,
             const Bytes* request, Bytes* response);

  // A lane has half of the threads at most, so a status never waits behind the calls that block.
  WorkerPool pool_{4};
  const std::shared_ptr<Lane> errands_ = std::make_shared<Lane>();
  const std::shared_ptr<Lane> statuses_ = std::make_shared<Lane>();
};

}  // namespace nearfield::server
