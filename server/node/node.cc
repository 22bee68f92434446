#include "server/node/node.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "server/limits/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

absl::Status CheckNotAiling(const Placement& placement, NodeId node) {
  if (!placement.IsAiling(node)) return absl::OkStatus();
  const Member& member = *placement.FindMember(node);
  return absl::UnavailableError(Text("no world can move to or from the node at ", member.address,
                                     " while it cannot use ", member.ailment));
}

}  // namespace

Node::Node(Host& host, Claims& claims, PostgresStore& store, std::unique_ptr<Etcd> etcd,
           absl::Duration lease_time)
    : host_(host),
      store_(store),
      etcd_(std::move(etcd)),
      membership_(*etcd_, lease_time),
      reconciler_(host, claims, store, *etcd_, membership_, /*census_interval=*/lease_time),
      router_(claims, store, membership_, reconciler_) {}

void Node::Start(const std::string& address, std::function<void()> on_change) {
  on_change_ = std::move(on_change);
  router_.Start();
  reconciler_.Start([this] { router_.Wake(); });
  const auto wake_all = [this] {
    reconciler_.Wake();
    router_.Wake();
    on_change_();
  };
  // Not left to the reconciler, which may be waiting for the store.
  const auto end_streams = [this] { host_.EndStreams(Claim::Over()); };
  membership_.Start(address, {wake_all, end_streams});
}

bool Node::IsServing() const { return !draining_ && Look()->Check().ok(); }

absl::StatusOr<std::string> Node::Move(const std::string& world, const std::string& address,
                                       Wanted wanted) {
  NEARFIELD_TRY(CheckName("world", world));
  NEARFIELD_TRY(router_.CheckExists(world));
  const absl::StatusOr<NodeId> next = ChooseNext(world, address);
  NEARFIELD_TRY(next.status());
  while (true) {
    std::vector<Entry> plan;
    {
      const Membership::Reading now = Look();
      NEARFIELD_TRY(now->Check());
      NEARFIELD_TRY(CheckNotAiling(now->placement, *next));
      if (!now->placement.TakesWorlds(*next)) {
        return absl::UnavailableError("the node that the world was moving to has gone; try again");
      }
      const Place* place = now->placement.FindPlace(world);
      if (place == nullptr) {
        plan = now->placement.PlanPlaces({&world, 1}, *next);
      } else if (place->holder == *next) {
        return now->placement.FindMember(*next)->address;
      } else {
        NEARFIELD_TRY(CheckNotAiling(now->placement, place->holder));
        if (place->next == kNoNode) plan = {now->placement.PlanMove(world, *next)};
      }
    }
    NEARFIELD_TRY(membership_.Carry(plan).status());
    NEARFIELD_TRY(Pause(wanted));
    NEARFIELD_TRY(router_.CheckExists(world));
  }
}

absl::StatusOr<NodeId> Node::ChooseNext(const std::string& world,
                                        const std::string& address) const {
  const Membership::Reading now = Look();
  NEARFIELD_TRY(now->Check());
  const Placement& placement = now->placement;
  if (address.empty()) {
    const Place* place = placement.FindPlace(world);
    const NodeId least = placement.LeastLoaded(place != nullptr ? place->holder : kNoNode);
    if (least != kNoNode) return least;
    for (const auto& [node, member] : placement.members()) {
      NEARFIELD_TRY(CheckNotAiling(placement, node));
    }
    return absl::FailedPreconditionError("no other node takes worlds; start one");
  }
  const NodeId node = placement.NodeAt(address);
  if (node != kNoNode && !placement.IsDraining(node)) return node;
  return absl::FailedPreconditionError(
      Text("no node at ", Quoted(address), " takes worlds; see `nearfield cluster status`"));
}

absl::StatusOr<size_t> Node::Rebalance(Wanted wanted) {
  for (size_t moved = 0; true;) {
    // No world can move while the store is down.
    if (const absl::Status probed = store_.Probe(); !probed.ok()) {
      return absl::UnavailableError(probed.message());
    }
    std::vector<Entry> plan;
    {
      const Membership::Reading now = Look();
      NEARFIELD_TRY(now->Check());
      if (now->placement.moving().empty() && now->placement.CountUnplaced() == 0) {
        plan = now->placement.PlanRebalance();
        if (plan.empty()) return moved;
      }
    }
    const absl::StatusOr<size_t> asked = membership_.Carry(plan);
    NEARFIELD_TRY(asked.status());
    moved += *asked;
    NEARFIELD_TRY(Pause(wanted));
  }
}

absl::Status Node::Pause(Wanted wanted) const {
  absl::SleepFor(absl::Milliseconds(10));
  if (draining_) return absl::UnavailableError("the server is stopping");
  return wanted() ? absl::OkStatus() : absl::CancelledError();
}

absl::Status Node::Drain() {
  draining_ = true;
  on_change_();
  if (const absl::Status told = membership_.Drain(); !told.ok()) {
    spdlog::warn("cannot hand the worlds over: {}", std::string(told.message()));
  }
  absl::Status stored = reconciler_.Stop();
  router_.Stop();
  return stored;
}

}  // namespace nearfield::server
