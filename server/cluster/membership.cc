#include "server/cluster/membership.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "server/world/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr absl::Duration kRetryAfter = absl::Milliseconds(100);
constexpr const char* kFounded = "founded";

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
  const absl::StatusOr<Etcd::Swapped> swapped = etcd_->Swap(plan, Placement::KeyOf(self));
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
  return etcd_->Put(Placement::KeyOf(self), Placement::ValueOf(member_), self);
}

absl::Status Membership::Drain() {
  const std::lock_guard alone(joining_);
  member_.draining = true;
  NEARFIELD_TRY(Look()->Check());
  const NodeId self = Look()->self;
  NEARFIELD_TRY(etcd_->Put(Placement::KeyOf(self), Placement::ValueOf(member_), self));
  std::shared_lock reading(mutex_);
  const bool seen = followed_.wait_for(reading, std::chrono::seconds(3),
                                       [&] { return standing_.placement.IsDraining(self); });
  return seen ? absl::OkStatus() : absl::UnavailableError("etcd's watch is silent");
}

void Membership::Leave() {
  renewer_.Stop();
  rescuer_.Stop();
  etcd_->StopFollowing();
  follower_.Stop();
  std::unique_lock writing(mutex_);
  const bool running = standing_.lease->Running();
  standing_.lease->End();
  const NodeId self = standing_.self;
  writing.unlock();
  // If this fails, the lease runs out by itself.
  if (running) etcd_->Revoke(self).IgnoreError();
}

absl::Duration Membership::Renew() {
  if (!Look()->lease->Running()) Lapse();
  if (NodeLease::Now() < rejoin_at_) return kRetryAfter;
  const bool joined = Look()->self != kNoNode;
  const absl::Status status = joined ? Prolong() : Join();
  Report(status);
  hooks_.on_change();
  return status.ok() ? lease_time_ / 4 : kRetryAfter;
}

absl::Status Membership::Join() {
  const std::lock_guard alone(joining_);
  const absl::Time sent = NodeLease::Now();
  const absl::StatusOr<Etcd::Granted> granted = etcd_->Grant(lease_time_);
  // It may be losing its data once more.
  if (!granted.ok()) found_at_.reset();
  NEARFIELD_TRY(granted.status());
  ttl_ = granted->ttl;
  // After the grant, so that the Put fails if etcd loses its data from here on.
  NEARFIELD_TRY(Found());
  const NodeId self = granted->lease;
  NEARFIELD_TRY(etcd_->Put(Placement::KeyOf(self), Placement::ValueOf(member_), self));
  spdlog::info("joined the cluster at {}, with lease {:x}", member_.address, self);
  const std::lock_guard writing(mutex_);
  standing_.self = self;
  standing_.lease = std::make_shared<NodeLease>();
  standing_.lease->Extend(sent, granted->ttl);
  delisted_ = false;
  leased_ = true;
  return absl::OkStatus();
}

// An etcd that has lost its data has forgotten leases under which nodes may still be answering. So
// nobody joins an empty one until a whole lease after it was seen to be empty.
absl::Status Membership::Found() {
  const absl::StatusOr<bool> founded = etcd_->Has(kFounded);
  NEARFIELD_TRY(founded.status());
  if (!*founded) {
    if (!found_at_) found_at_ = in_use_() ? NodeLease::Now() + ttl_ : absl::InfinitePast();
    if (const absl::Time now = NodeLease::Now(); now < *found_at_) {
      rejoin_at_ = std::min(*found_at_, now + ttl_ / 4);
      return absl::UnavailableError(
          "etcd knows nothing of this cluster, so its earlier leases must first run out");
    }
    NEARFIELD_TRY(etcd_->Put(kFounded, "", /*lease=*/0));
  }
  found_at_.reset();
  return absl::OkStatus();
}

absl::Status Membership::Prolong() {
  const NodeId self = Look()->self;
  const absl::Time sent = NodeLease::Now();
  const absl::StatusOr<Etcd::Granted> renewed = etcd_->Renew(self);
  NEARFIELD_TRY(renewed.status());
  const bool running = Look()->lease->Running();
  if (!running) Lapse();

  std::unique_lock writing(mutex_);
  if (renewed->ttl > absl::ZeroDuration() && !delisted_) {
    // etcd gives every lease its whole time again when it comes back, so this is still the same
    // node, and holds the same worlds.
    if (!std::exchange(leased_, true)) standing_.lease = std::make_shared<NodeLease>();
    standing_.lease->Extend(sent, renewed->ttl);
    return absl::OkStatus();
  }
  standing_.self = kNoNode;
  writing.unlock();
  // An etcd that ends a lease early has lost its data. Other nodes may not know that yet, and must
  // not find their worlds given away while they serve them.
  if (running) {
    rejoin_at_ = NodeLease::Now() + ttl_;
    found_at_ = rejoin_at_;
  }
  Lapse();
  return absl::UnavailableError("etcd has ended this node's lease");
}

void Membership::Lapse() {
  if (!std::exchange(leased_, false)) return;
  Look()->lease->End();
  spdlog::error("this node's lease has lapsed, so it serves no world until it has another");
  hooks_.on_lapse();
  hooks_.on_change();
}

absl::Duration Membership::Follow() {
  const absl::Status ended = etcd_->Follow([&](std::span<const Entry> entries, bool afresh) {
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
      delisted_ = true;
      renewer_.Wake();
    }
    writing.unlock();
    followed_.notify_all();
    rescuer_.Wake();
    hooks_.on_change();
  });
  spdlog::debug("reading the placement again: {}", std::string(ended.message()));
  // Renewals need no right to read, so they would not show why the node cannot join.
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
