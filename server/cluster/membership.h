// This node's part in etcd. It keeps the node listed and its copy of the placement up to date, and
// if it is the coordinator, finds new holders for the worlds of nodes that have gone.
//
//   membership.Start("10.0.0.7:7420", hooks);
//   size_t nodes = membership.Look()->placement.members().size();
//
// After any failure it tries again by itself, if need be as a new node. Thread-safe.

#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/cluster/etcd.h"
#include "server/cluster/loop.h"
#include "server/cluster/node_lease.h"
#include "server/cluster/placement.h"

namespace nearfield::server {

// What a node knows of its cluster.
struct Standing {
  Placement placement;
  NodeId self = kNoNode;
  std::shared_ptr<NodeLease> lease = std::make_shared<NodeLease>();  // A new one after each lapse.
  absl::Duration lease_time;  // As etcd grants it, which may be more than was asked for.
  absl::Status trouble;       // Why etcd last failed, unless it has worked since.

  // Whether the node may act on `placement`. If not, UNAVAILABLE with the cause.
  absl::Status Check() const;
};

class Membership {
 public:
  // Called on its threads, with no lock held. They must not wait for anything.
  struct Hooks {
    std::function<void()> on_change;  // The standing may have changed.
    std::function<void()> on_lapse;
  };

  // Keeps the standing from changing, so it must not be held across a wait.
  class Reading {
   public:
    const Standing* operator->() const { return &standing_; }

   private:
    friend class Membership;
    explicit Reading(const Membership& of) : lock_(of.mutex_), standing_(of.standing_) {}

    std::shared_lock<std::shared_mutex> lock_;
    const Standing& standing_;
  };

  Membership(Etcd& etcd, absl::Duration lease_time) : etcd_(etcd), lease_time_(lease_time) {}
  ~Membership() { Leave(); }

  void Start(std::string address, Hooks hooks);

  Reading Look() const { return Reading(*this); }

  // Carries out a plan, and returns how many of its entries took effect. It waits a while for the
  // standing to show them. After a failure, any may yet take effect.
  absl::StatusOr<size_t> Carry(std::span<const Entry> plan);

  // Tells the other nodes, unless they know, whether this one can use the store. While it cannot,
  // it is given no worlds.
  absl::Status Announce(const absl::Status& store);

  // From now on the node is given no worlds.
  absl::Status Drain();

  // Ends the lease, so that any worlds that the node still holds go to others at once.
  void Leave();

 private:
  absl::Duration Renew();
  absl::Status Join();
  absl::Status Prolong();
  absl::StatusOr<Etcd::Granted> Replace(const Etcd::Found& own);
  void Lapse();
  absl::Duration Follow();
  absl::Duration Rescue();
  void AwaitRevision(int64_t revision);
  void Report(const absl::Status& status);

  Etcd& etcd_;
  const absl::Duration lease_time_;
  Hooks hooks_;

  std::mutex joining_;  // Held while the node's own key is written. Guards `member_`.
  Member member_;

  // These are the renewer's.
  bool leased_ = false;  // No lapse has been reported since the last renewal.
  uint64_t lease_ = 0;   // The one that the node's key has.
  uint64_t term_ = 0;    // etcd's, from before it granted that lease. 0 if it must be replaced.

  mutable std::shared_mutex mutex_;
  std::condition_variable_any followed_;
  Standing standing_;

  Loop renewer_;
  Loop follower_;
  Loop rescuer_;
};

}  // namespace nearfield::server
