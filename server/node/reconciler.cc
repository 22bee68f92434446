#include "server/node/reconciler.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "server/host/clock.h"
#include "server/limits/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr absl::Duration kRest = absl::Milliseconds(250);
constexpr absl::Duration kShortRest = absl::Milliseconds(2);

// Worlds that leave together are all closed until the last is stored.
constexpr size_t kMostLeaving = 100;
constexpr size_t kMostArriving = 200;
// For the calls under way when a world is to leave. Streams are not waited for.
constexpr absl::Duration kCallGrace = absl::Milliseconds(500);
// For the CreateWorld that had a name placed here to arrive.
constexpr absl::Duration kVacancyGrace = absl::Seconds(2);
// After this long spent opening worlds, it looks for anything more urgent.
constexpr absl::Duration kMostOpening = absl::Milliseconds(250);
constexpr absl::Duration kMostSetback = absl::Seconds(8);
constexpr absl::Duration kProbeInterval = absl::Seconds(1);

}  // namespace

void Reconciler::Start(std::function<void()> on_open) {
  on_open_ = std::move(on_open);
  loop_.Start("reconciler", [this] {
    const absl::StatusOr<bool> busy = Pass();
    Report(busy.status());
    return busy.value_or(false) ? kShortRest : kRest;
  });
}

absl::Status Reconciler::Stop() {
  loop_.Stop();
  stopping_ = true;
  absl::StatusOr<bool> busy;
  while ((busy = Pass()).value_or(false)) absl::SleepFor(kShortRest);
  Report(busy.status());
  Names rest;
  for (const auto& [world, held] : held_) rest.push_back(world);
  return Close(rest);
}

absl::StatusOr<bool> Reconciler::Pass() {
  const Chores chores = Survey();
  absl::Status status = Close(chores.lost);
  status.Update(Surrender(chores.closed, /*removing=*/false));
  status.Update(Open(chores.arriving, chores.lease));
  status.Update(SeeOff(chores.leaving));
  status.Update(Vacate(chores.vacant));
  status.Update(membership_.Carry(chores.called_off).status());
  status.Update(TakeCensus());
  status.Update(Retry(chores.retrying, chores.lease));
  status.Update(Probe(/*suspect=*/!status.ok()));
  NEARFIELD_TRY(status);
  return !chores.lost.empty() || !chores.closed.empty() || !chores.arriving.empty() ||
         !chores.retrying.empty() || !chores.leaving.empty();
}

Reconciler::Chores Reconciler::Survey() {
  const Membership::Reading now = membership_.Look();
  const Placement& placement = now->placement;
  const Placement::Names& given = placement.WorldsOf(now->self);
  const bool standing = now->Check().ok();
  const bool entitled = standing && pairing_.refusal().ok();
  Chores chores = {.lease = now->lease};
  for (const auto& [world, held] : held_) {
    if (entitled && given.contains(world) && held.claim->Check().ok()) continue;
    held.claim->End();
    chores.lost.push_back(world);
  }
  if (!standing) return chores;

  std::erase_if(surrendered_, [&](const auto& entry) {
    const Place* place = placement.FindPlace(entry.first);
    return place == nullptr || place->revision != entry.second;
  });
  if (const std::lock_guard lock(mutex_); !setbacks_.empty()) {
    std::erase_if(setbacks_, [&](const auto& entry) {
      return !given.contains(entry.first) || held_.contains(entry.first);
    });
  }
  const bool shedding =
      !placement.TakesWorlds(now->self) && placement.LeastLoaded(now->self) != kNoNode;
  const bool draining = shedding && placement.IsDraining(now->self);
  // It could not store an open world for the next holder.
  const bool ailing = placement.IsAiling(now->self);
  const absl::Time long_ago = Now() - kVacancyGrace;
  for (const std::string& world : given) {
    const NodeId next = placement.FindPlace(world)->next;
    const bool leaves = draining || (next != now->self && placement.TakesWorlds(next));
    const auto held = held_.find(world);
    if (held == held_.end()) {
      if (leaves || shedding || surrendered_.contains(world)) {
        chores.closed.push_back(world);
      } else if (const auto setback = setbacks_.find(world); setback != setbacks_.end()) {
        if (!stopping_ && setback->second.retry_at <= Now()) chores.retrying.push_back(world);
      } else if (chores.arriving.size() < kMostArriving) {
        chores.arriving.push_back(world);
      }
    } else if (std::ranges::binary_search(chores.lost, world)) {
      continue;
    } else if (leaves && !ailing) {
      if (chores.leaving.size() < kMostLeaving) chores.leaving.push_back(world);
    } else if (next != kNoNode) {
      chores.called_off.push_back(placement.PlanMove(world, kNoNode));
    } else if (held->second.since < long_ago && IsVacant(world)) {
      chores.vacant.push_back(world);
    }
  }
  std::ranges::sort(chores.retrying, {},
                    [&](const std::string& world) { return setbacks_.at(world).retry_at; });
  return chores;
}

absl::Status Reconciler::Open(const Names& worlds, const std::shared_ptr<const NodeLease>& lease) {
  if (worlds.empty()) return absl::OkStatus();
  const absl::StatusOr<uint64_t> epoch = pairing_.NextEpoch();
  NEARFIELD_TRY(epoch.status());
  // With the lease still running, any later holder is yet to draw its epoch, and gets a greater.
  if (!lease->Running()) return absl::OkStatus();
  const std::vector<absl::Status> claims = store_.ClaimAll(worlds, *epoch);
  Names claimed;
  for (size_t i = 0; i < worlds.size(); ++i) {
    claims[i].ok() ? claimed.push_back(worlds[i]) : SetBack(worlds[i], claims[i]);
  }
  const absl::Time until = Now() + kMostOpening;
  for (const std::string& world : claimed) {
    if (!lease->Running() || Now() > until) break;
    const auto claim = std::make_shared<Claim>(*epoch, lease);
    claims_.Add(world, claim);
    if (const absl::Status opened = host_.Open(world); !opened.ok()) {
      claims_.Remove(world);
      SetBack(world, opened);
      continue;
    }
    held_[world] = {claim, Now()};
    claim->Admit(true);
    on_open_();
    spdlog::debug("holds world {} under epoch {}", world, *epoch);
  }
  return absl::OkStatus();
}

// One by one, since one world's locked row fails all the claims that are made with it.
absl::Status Reconciler::Retry(const Names& worlds, const std::shared_ptr<const NodeLease>& lease) {
  const absl::Time until = Now() + kMostOpening;
  for (const std::string& world : worlds) {
    if (Now() > until) break;
    NEARFIELD_TRY(Open({world}, lease));
  }
  return absl::OkStatus();
}

void Reconciler::SetBack(const std::string& world, const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  Setback& setback = setbacks_[world];
  if (setback.cause.ok()) {
    spdlog::warn("cannot open world {}: {}; trying again", world, std::string(cause.message()));
  }
  const absl::Duration pause = std::clamp(2 * setback.pause, kRest, kMostSetback);
  setback = {cause, pause, Now() + pause};
}

absl::Status Reconciler::Close(const Names& worlds) {
  if (worlds.empty()) return absl::OkStatus();
  for (const std::string& world : worlds) held_.at(world).claim->Admit(false);
  const absl::Time until = Now() + kCallGrace;
  for (const std::string& world : worlds) {
    const Claim& claim = *held_.at(world).claim;
    while (claim.has_calls() && claim.Check().ok() && Now() < until) absl::SleepFor(kShortRest);
  }
  // Nothing is acked from here on, so the last save holds all that was.
  for (const std::string& world : worlds) held_.at(world).claim->End();
  NEARFIELD_TRY(host_.Close(worlds));
  for (const std::string& world : worlds) {
    claims_.Remove(world);
    held_.erase(world);
  }
  return absl::OkStatus();
}

absl::Status Reconciler::SeeOff(const Names& worlds) {
  if (worlds.empty()) return absl::OkStatus();
  // With the store down, they could open nowhere, and are better left answering here.
  NEARFIELD_TRY(store_.Probe());
  NEARFIELD_TRY(Close(worlds));
  return Surrender(worlds, /*removing=*/false);
}

absl::Status Reconciler::Vacate(Names worlds) {
  std::erase_if(worlds, [&](const std::string& world) {
    Claim& claim = *held_.at(world).claim;
    claim.Admit(false);
    const bool wanted = claim.has_calls() || !IsVacant(world);
    if (wanted) claim.Admit(true);
    return wanted;
  });
  std::vector<uint64_t> epochs;
  for (const std::string& world : worlds) epochs.push_back(held_.at(world).claim->epoch());
  NEARFIELD_TRY(Close(worlds));
  for (size_t i = 0; i < worlds.size(); ++i) NEARFIELD_TRY(store_.Release(worlds[i], epochs[i]));
  return Surrender(std::move(worlds), /*removing=*/true);
}

absl::Status Reconciler::Surrender(Names worlds, bool removing) {
  std::vector<Entry> plan;
  if (const Membership::Reading now = membership_.Look(); !worlds.empty()) {
    const Placement& placement = now->placement;
    std::erase_if(worlds, [&](const std::string& world) {
      return !placement.WorldsOf(now->self).contains(world);
    });
    for (const std::string& world : worlds) {
      surrendered_[world] = placement.FindPlace(world)->revision;
      if (removing) plan.push_back(placement.PlanRemoval(world));
    }
    if (!removing) plan = placement.PlanHandovers(worlds);
  }
  const absl::StatusOr<size_t> count = membership_.Carry(plan);
  if (!removing && count.value_or(0) > 0) spdlog::info("handed over {} worlds", *count);
  return count.status();
}

// Such worlds were imported, or etcd has lost its data. A call would have them placed too, but
// their idle timeouts and writers' leases should not wait for one.
absl::Status Reconciler::TakeCensus() {
  if (const Membership::Reading now = membership_.Look();
      Now() < next_census_ || !now->Check().ok() || now->placement.Coordinator() != now->self) {
    return absl::OkStatus();
  }
  const absl::StatusOr<Names> stored = store_.Worlds();
  NEARFIELD_TRY(stored.status());
  next_census_ = Now() + census_interval_;
  const std::vector<Entry> plan = membership_.Look()->placement.PlanPlaces(*stored, kNoNode);
  return membership_.Carry(plan).status();
}

// A node that is idle would otherwise learn that it has lost the store only by being given a world.
absl::Status Reconciler::Probe(bool suspect) {
  if (suspect || Now() >= next_probe_) {
    absl::Status probed = store_.Probe();
    // If this fails for want of etcd, the store is none the worse.
    if (membership_.Look()->Check().ok()) pairing_.Keep().IgnoreError();
    probed.Update(pairing_.refusal());
    const bool ailed = !std::exchange(probed_, probed).ok();
    next_probe_ = Now() + (probed_.ok() ? kProbeInterval : kRest);
    if (const std::lock_guard lock(mutex_); ailed && probed_.ok()) setbacks_.clear();
  }
  const absl::Status announced = membership_.Announce(probed_);
  return probed_.ok() ? announced : probed_;
}

bool Reconciler::IsVacant(const std::string& world) const {
  return absl::IsNotFound(host_.Find(world).status());
}

absl::Status Reconciler::TroubleWith(const std::string& world) const {
  const std::lock_guard lock(mutex_);
  const auto setback = setbacks_.find(world);
  return setback != setbacks_.end() ? setback->second.cause : trouble_;
}

// Logs only the first failure of a run, and each new reason that the database is not the cluster's.
void Reconciler::Report(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  const absl::Status before = std::exchange(trouble_, status);
  if (!status.ok() && (before.ok() || (status != before && status == pairing_.refusal()))) {
    spdlog::warn("worlds cannot open or move at present: {}", std::string(status.message()));
  }
}

}  // namespace nearfield::server
