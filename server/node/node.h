// What makes a server one node of a cluster.
//
//   Node node(host, claims, store, std::move(etcd), absl::Seconds(5));
//   node.Start("10.0.0.7:7420", [&] { ... });
//   absl::Status stored = node.Drain();
//   node.Leave();
//
// Thread-safe. `host` must have been made with `claims` and `store`.

#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/cluster/membership.h"
#include "server/host/claim.h"
#include "server/host/host.h"
#include "server/node/reconciler.h"
#include "server/node/router.h"
#include "server/store/postgres_store.h"

namespace nearfield::server {

class Node {
 public:
  // Whether the caller still wants the outcome.
  using Wanted = absl::FunctionRef<bool()>;

  Node(Host& host, Claims& claims, PostgresStore& store, std::unique_ptr<Etcd> etcd,
       absl::Duration lease_time);
  ~Node() { Leave(); }

  // Joins in the background. Until Leave, calls `on_change` when the standing may have changed.
  void Start(const std::string& address, std::function<void()> on_change);

  // It has its lease, and is not draining.
  bool IsServing() const;

  Membership::Reading Look() const { return membership_.Look(); }
  Router& router() { return router_; }
  PostgresStore& store() { return store_; }

  // These block until the worlds have changed hands. An empty `address` stands for the least loaded
  // of the other nodes. They return the new holder's address, and the number of worlds moved.
  absl::StatusOr<std::string> Move(const std::string& world, const std::string& address,
                                   Wanted wanted);
  absl::StatusOr<size_t> Rebalance(Wanted wanted);

  // Passes its worlds to other nodes, as far as there are any. Fails if any change is not stored.
  absl::Status Drain();

  void Leave() { membership_.Leave(); }

 private:
  absl::StatusOr<NodeId> ChooseNext(const std::string& world, const std::string& address) const;
  absl::Status Pause(Wanted wanted) const;

  Host& host_;
  PostgresStore& store_;
  std::function<void()> on_change_;
  std::atomic<bool> draining_ = false;
  const std::unique_ptr<Etcd> etcd_;
  Membership membership_;
  Reconciler reconciler_;
  Router router_;
};

}  // namespace nearfield::server
