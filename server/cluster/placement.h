// Which nodes there are and which holds which world, as etcd had it at one revision, and the plans
// for changing that. These are the keys:
//
//   nodes/ID       ADDRESS, ADDRESS draining, or ADDRESS ailing CAUSE. It goes with the node's
//                  lease. ID is that of its first lease.
//   worlds/NAME    ID of the holder, and then ID of the next, if it has been asked to move.
//   founded        The cluster's id, which host/pairing.h keeps.
//
// A plan is a list of entries for Etcd::Swap, so one made from an old placement does no harm. A
// world's holder changes only by that holder's own hand, or once it is no longer listed.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "server/cluster/etcd.h"

namespace nearfield::server {

// Never used twice, even by one process or at one address.
using NodeId = uint64_t;
inline constexpr NodeId kNoNode = 0;

struct Member {
  std::string address;
  bool draining = false;
  std::string ailment;  // Why it cannot use the store. Empty if it can.
  int64_t revision = 0;
};

struct Place {
  NodeId holder = kNoNode;
  NodeId next = kNoNode;
  int64_t revision = 0;
};

class Placement {
 public:
  using Names = absl::btree_set<std::string, std::less<>>;

  static std::string KeyOf(NodeId node);
  static std::string ValueOf(const Member& member);

  // Keys that it does not know are ignored.
  void Apply(const Entry& entry);

  int64_t revision() const { return revision_; }
  const std::map<NodeId, Member>& members() const { return members_; }
  const Names& moving() const { return moving_; }

  // Null if there is none.
  const Member* FindMember(NodeId node) const;
  const Place* FindPlace(std::string_view world) const;

  // Or kNoNode. An earlier run of a server stays listed until its lease lapses, and is passed over.
  NodeId NodeAt(std::string_view address) const;

  const Names& WorldsOf(NodeId node) const;
  size_t CountUnplaced() const;

  // It is listed, and neither draining nor ailing.
  bool TakesWorlds(NodeId node) const;
  bool IsDraining(NodeId node) const;
  bool IsAiling(NodeId node) const;

  // The one node that makes the plans that any could make, so that they do not all try.
  // It is kNoNode if all are ailing.
  NodeId Coordinator() const;

  // Of those that take worlds, or kNoNode. A world that is moving counts where it is going.
  NodeId LeastLoaded(NodeId except) const;

  // For those of `worlds` that have no place. Of equally loaded nodes, `preferred` comes first.
  std::vector<Entry> PlanPlaces(std::span<const std::string> worlds, NodeId preferred) const;

  // The next step, if any, toward `node` holding that world.
  std::vector<Entry> PlanToHold(const std::string& world, NodeId node) const;

  // For the worlds whose holders are gone.
  std::vector<Entry> PlanRescue() const;

  // For a holder that has closed `worlds`. Each goes to its next node, or if the holder takes
  // no worlds, to any. One that can go nowhere is given to the holder anew.
  std::vector<Entry> PlanHandovers(std::span<const std::string> worlds) const;

  // These ask holders to hand over.
  Entry PlanMove(const std::string& world, NodeId next) const;
  std::vector<Entry> PlanRebalance() const;

  // For a holder that has found that the world does not exist.
  Entry PlanRemoval(const std::string& world) const;

 private:
  using Loads = std::map<NodeId, size_t>;

  void ApplyPlace(const std::string& world, const Entry& entry);
  Loads CountLoads() const;

  int64_t revision_ = 0;
  std::map<NodeId, Member> members_;
  absl::btree_map<std::string, Place, std::less<>> places_;
  std::map<NodeId, Names> worlds_;  // By holder, listed or not. None is empty.
  Names moving_;
};

}  // namespace nearfield::server
