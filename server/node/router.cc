#include "server/node/router.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "server/host/clock.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

absl::Status Stopping() { return absl::UnavailableError("the server is stopping"); }

// Ends those wishes for which `outcome` gives something.
template <typename Outcome>
void Fulfill(std::vector<Router::Wish>& wishes, Outcome outcome) {
  std::erase_if(wishes, [&](const Router::Wish& wish) {
    std::optional<absl::StatusOr<Holder>> holder = outcome(wish);
    if (!holder) return false;
    wish.done(*std::move(holder));
    return true;
  });
}

}  // namespace

void Router::Start() {
  loop_.Start("router", [this] { return Pass(); });
}

void Router::Stop() {
  if (const std::lock_guard lock(mutex_); std::exchange(stopped_, true)) return;
  loop_.Stop();
  for (std::vector<Wish>* wishes : {&waiting_, &arrived_}) {
    Fulfill(*wishes, [&](const Wish& wish) {
      return wish.here ? Stopping() : Find(wish.world).value_or(Stopping());
    });
  }
}

std::shared_ptr<Claim> Router::Enter(std::string_view world) const {
  std::shared_ptr<Claim> claim = claims_.Find(world);
  return claim && claim->Enter() ? std::move(claim) : nullptr;
}

std::optional<absl::StatusOr<Holder>> Router::Find(std::string_view world) const {
  if (std::shared_ptr<Claim> claim = Enter(world)) return Holder{.claim = std::move(claim)};
  const Membership::Reading now = membership_.Look();
  NEARFIELD_TRY(now->Check());
  const Place* place = now->placement.FindPlace(world);
  const Member* holder = place != nullptr ? now->placement.FindMember(place->holder) : nullptr;
  // By address, since an earlier run of this server may still be listed.
  if (holder == nullptr || holder->address == now->placement.FindMember(now->self)->address) {
    return std::nullopt;
  }
  return Holder{place->holder, holder->address};
}

absl::Status Router::Await(Wish wish) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return Stopping();
  arrived_.push_back(std::move(wish));
  loop_.Wake();
  return absl::OkStatus();
}

absl::Status Router::CheckExists(const std::string& world) const {
  const absl::StatusOr<std::vector<std::string>> first = store_.Worlds(world, 1);
  if (!first.ok()) {
    return absl::UnavailableError(
        Text("cannot look for world ", Quoted(world), ": ", first.status().message()));
  }
  return !first->empty() && first->front() == world ? absl::OkStatus() : WorldNotFound(world);
}

absl::Duration Router::Pass() {
  if (const std::lock_guard lock(mutex_); !arrived_.empty()) {
    std::ranges::move(arrived_, std::back_inserter(waiting_));
    arrived_.clear();
  }
  PlaceMissing(waiting_);
  const absl::Time now = Now();
  Fulfill(waiting_, [&](const Wish& wish) -> std::optional<absl::StatusOr<Holder>> {
    if (now < wish.not_before) return std::nullopt;
    std::optional<absl::StatusOr<Holder>> holder =
        wish.here ? BringHere(wish.world) : Find(wish.world);
    if (!holder && now >= wish.deadline) return TimedOut(wish.world);
    return holder;
  });
  return waiting_.empty() ? absl::Hours(1) : absl::Milliseconds(10);
}

std::optional<absl::StatusOr<Holder>> Router::BringHere(const std::string& world) {
  if (std::shared_ptr<Claim> claim = Enter(world)) return Holder{.claim = std::move(claim)};
  const absl::Status exists = CheckExists(world);
  if (!absl::IsNotFound(exists)) return exists.ok() ? WorldExists(world) : exists;
  std::vector<Entry> plan;
  {
    const Membership::Reading now = membership_.Look();
    NEARFIELD_TRY(now->Check());
    plan = now->placement.PlanToHold(world, now->self);
  }
  NEARFIELD_TRY(membership_.Carry(plan).status());
  return std::nullopt;
}

// The store says which worlds exist. The placement may be behind, or etcd may have lost it.
void Router::PlaceMissing(std::vector<Wish>& wishes) {
  std::map<std::string, absl::Status> existence;
  std::set<std::string> wanted;
  if (const Membership::Reading now = membership_.Look(); now->Check().ok()) {
    // This node could not look for the world, but another can create it.
    const bool relying =
        now->placement.IsAiling(now->self) && now->placement.LeastLoaded(now->self) != kNoNode;
    for (const Wish& wish : wishes) {
      if (wish.here || now->placement.FindPlace(wish.world) != nullptr) continue;
      if (wish.creates && relying) {
        wanted.insert(wish.world);
      } else {
        existence[wish.world];
      }
    }
  }
  absl::Status outage;  // So as to wait out one timeout, and not one for each.
  for (auto& [world, status] : existence) {
    status = outage.ok() ? CheckExists(world) : outage;
    if (absl::IsUnavailable(status)) outage = status;
  }
  Fulfill(wishes, [&](const Wish& wish) -> std::optional<absl::StatusOr<Holder>> {
    const auto found = existence.find(wish.world);
    if (found == existence.end()) return std::nullopt;
    const absl::Status& status = found->second;
    if (!status.ok() && !(wish.creates && absl::IsNotFound(status))) return status;
    wanted.insert(wish.world);
    return std::nullopt;
  });
  if (wanted.empty()) return;
  const NodeId self = membership_.Look()->self;
  const std::vector<Entry> plan =
      membership_.Look()->placement.PlanPlaces(std::vector(wanted.begin(), wanted.end()), self);
  const absl::Status placed = membership_.Carry(plan).status();
  Fulfill(wishes, [&](const Wish& wish) -> std::optional<absl::StatusOr<Holder>> {
    if (placed.ok() || !wanted.contains(wish.world)) return std::nullopt;
    return placed;
  });
}

absl::Status Router::TimedOut(const std::string& world) const {
  const absl::Status trouble = reconciler_.TroubleWith(world);
  return absl::UnavailableError(Text("world ", Quoted(world), " is not open on any node yet",
                                     trouble.ok() ? "" : Text(" (", trouble.message(), ")"),
                                     "; try again"));
}

}  // namespace nearfield::server
