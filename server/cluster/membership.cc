#include "server/cluster/membership.h"

#include <chrono>
#include <utility>
#include <vector>

#include "server/limits/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr absl::Duration kRetryAfter = absl::Milliseconds(100);

}  // namespace

absl::Status Standing::Check() const {
  if (lease->Running() && placement.FindMember(self) != nullptr) return absl::OkStatus();
  return absl::UnavailableError(Text("this node has no lease from etcd at present",
                                     trouble.ok() ? "" : Text(" (", trouble.message(), ")"),
                                     "; try again, or try another node"));
}

void Membership::Start(std::string address, Hooks hooks) {
  member_.address = std::move(address);
  hooks_ = std::move(hooks);
  renewer_.Start("renewer", [this] { return Renew(); });
  follower_.Start("follower", [this] { return Follow(); });
  rescuer_.Start("rescuer", [this] { return Rescue(); });
}

absl::StatusOr<size_t> Membership::Carry(std::span<const Entry> plan) {
  const NodeId self = Look()->self;
  const absl::StatusOr<Etcd::Swapped> swapped = etcd_.Swap(plan, Placement::KeyOf(self));
  NEARFIELD_TRY(swapped.status());
  AwaitRevision(swapped->revision);
  return swapped->count;
}

absl::Status Membership::Announce(const absl::Status& store) {
  if (const Reading now = Look();
      !now->Check().ok() || now->placement.IsDraining(now->self) ||
      now->placement.FindMember(now->self)->ailment == store.message()) {
    return absl::OkStatus();
  }
  const std::lock_guard alone(joining_);
  member_.ailment = std::string(store.message());
  const NodeId self = Look()->self;
  if (self == kNoNode) return absl::OkStatus();
  return etcd_.SetValue(Placement::KeyOf(self), Placement::ValueOf(member_));
}

absl::Status Membership::Drain() {
  const std::lock_guard alone(joining_);
  member_.draining = true;
  NEARFIELD_TRY(Look()->Check());
  const NodeId self = Look()->self;
  NEARFIELD_TRY(etcd_.SetValue(Placement::KeyOf(self), Placement::ValueOf(member_)));
  std::shared_lock reading(mutex_);
  const bool seen = followed_.wait_for(reading, std::chrono::seconds(3),
                                       [&] { return standing_.placement.IsDraining(self); });
  return seen ? absl::OkStatus() : absl::UnavailableError("etcd's watch is silent");
}

void Membership::Leave() {
  renewer_.Stop();
  rescuer_.Stop();
  etcd_.StopFollowing();
  follower_.Stop();
  std::unique_lock writing(mutex_);
  const bool running = standing_.lease->Running();
  standing_.lease->End();
  writing.unlock();
  // If this fails, the lease runs out by itself.
  if (running) etcd_.Revoke(lease_).IgnoreError();
}

absl::Duration Membership::Renew() {
  if (!Look()->lease->Running()) Lapse();
  const bool joined = Look()->self != kNoNode;
  const absl::Status status = joined ? Prolong() : Join();
  Report(status);
  hooks_.on_change();
  return status.ok() ? lease_time_ / 4 : kRetryAfter;
}

absl::Status Membership::Join() {
  const absl::StatusOr<Etcd::Found> before = etcd_.Get(Placement::KeyOf(kNoNode));
  NEARFIELD_TRY(before.status());
  const std::lock_guard alone(joining_);
  const absl::Time sent = NodeLease::Now();
  const absl::StatusOr<Etcd::Granted> granted = etcd_.Grant(lease_time_);
  NEARFIELD_TRY(granted.status());
  const NodeId self = granted->lease;
  NEARFIELD_TRY(etcd_.Put(Placement::KeyOf(self), Placement::ValueOf(member_), self));
  spdlog::info("joined the cluster at {}, as node {:x}", member_.address, self);
  lease_ = self;
  term_ = before->term;
  leased_ = true;
  const std::lock_guard writing(mutex_);
  standing_.self = self;
  standing_.lease_time = granted->ttl;
  standing_.lease = std::make_shared<NodeLease>();
  standing_.lease->Extend(sent, granted->ttl);
  return absl::OkStatus();
}

// A leader whose disk has stalled goes on renewing leases after it has been replaced, and when it
// wakes it revokes those that were renewed elsewhere. So a renewal counts only if a read then shows
// that etcd has had one leader since it granted the lease.
absl::Status Membership::Prolong() {
  const std::string key = Placement::KeyOf(Look()->self);
  const absl::Time sent = NodeLease::Now();
  absl::StatusOr<Etcd::Granted> renewed = etcd_.Renew(lease_);
  NEARFIELD_TRY(renewed.status());
  const absl::StatusOr<Etcd::Found> own = etcd_.Get(key);
  NEARFIELD_TRY(own.status());
  if (!own->entry.value) {
    Lapse();
    const std::lock_guard writing(mutex_);
    standing_.self = kNoNode;
    return absl::UnavailableError("etcd has ended this node's lease");
  }
  if (own->term != term_ || own->lease != lease_ || renewed->ttl == absl::ZeroDuration()) {
    renewed = Replace(*own);
    NEARFIELD_TRY(renewed.status());
  }
  if (!Look()->lease->Running()) Lapse();

  const std::lock_guard writing(mutex_);
  // Its key has never gone, so even after a lapse this is the same node, with the same worlds.
  if (!std::exchange(leased_, true)) standing_.lease = std::make_shared<NodeLease>();
  standing_.lease->Extend(sent, renewed->ttl);
  return absl::OkStatus();
}

// Gives the node's key a lease that no earlier leader knows.
absl::StatusOr<Etcd::Granted> Membership::Replace(const Etcd::Found& own) {
  // A try that fails may yet take effect, and the old lease would then hold nothing.
  term_ = 0;
  absl::StatusOr<Etcd::Granted> granted = etcd_.Grant(lease_time_);
  NEARFIELD_TRY(granted.status());
  NEARFIELD_TRY(etcd_.SetLease(own.entry.key, own.lease, granted->lease));
  lease_ = granted->lease;
  term_ = own.term;
  return granted;
}

void Membership::Lapse() {
  if (!std::exchange(leased_, false)) return;
  Look()->lease->End();
  spdlog::error("this node's lease has lapsed, so it serves no world until it has another");
  hooks_.on_lapse();
  hooks_.on_change();
}

absl::Duration Membership::Follow() {
  const absl::Status ended = etcd_.Follow([&](std::span<const Entry> entries, bool afresh) {
    Placement fresh;
    if (afresh) {
      for (const Entry& entry : entries) fresh.Apply(entry);
    }
    std::unique_lock writing(mutex_);
    Placement& placement = standing_.placement;
    const bool listed = placement.FindMember(standing_.self) != nullptr;
    if (afresh) {
      std::swap(placement, fresh);
    } else {
      for (const Entry& entry : entries) placement.Apply(entry);
    }
    if (listed && placement.FindMember(standing_.self) == nullptr) {
      standing_.lease->End();
      renewer_.Wake();
    }
    writing.unlock();
    followed_.notify_all();
    rescuer_.Wake();
    hooks_.on_change();
  });
  spdlog::debug("reading the placement again: {}", std::string(ended.message()));
  // Renewals read one key only, so they may not show why the node cannot join.
  if (!Look()->Check().ok()) Report(ended);
  return 2 * kRetryAfter;
}

absl::Duration Membership::Rescue() {
  std::vector<Entry> plan;
  if (const Reading now = Look(); now->Check().ok() && now->placement.Coordinator() == now->self) {
    plan = now->placement.PlanRescue();
  }
  if (const size_t count = Carry(plan).value_or(0); count > 0) {
    spdlog::warn("gave {} worlds of nodes that have gone to other nodes", count);
  }
  return 2 * kRetryAfter;
}

void Membership::AwaitRevision(int64_t revision) {
  std::shared_lock reading(mutex_);
  followed_.wait_for(reading, std::chrono::seconds(1),
                     [&] { return standing_.placement.revision() >= revision; });
}

// Logs only the first failure of a run.
void Membership::Report(const absl::Status& status) {
  std::unique_lock writing(mutex_);
  if (status.ok() && standing_.placement.FindMember(standing_.self) == nullptr) return;
  const bool worked = std::exchange(standing_.trouble, status).ok();
  writing.unlock();
  if (worked && !status.ok()) spdlog::warn("{}; trying again", std::string(status.message()));
  if (!worked && status.ok()) spdlog::info("etcd works again");
}

}  // namespace nearfield::server
