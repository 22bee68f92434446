// Where a world's changes meet its views. Each stream of views has a Watcher, by which its trigger
// zones see every batch, and its rounds learn what has changed.
//
//   Watcher watcher(world.watchers(), memory);
//   watcher.SetZone(7, spec);
//   Reading reading = watcher.BeginRound([&] { return world.Read(); });
//   std::optional<Sightings> seen = watcher.TakeSightings(7);
//
// Watchers is thread-safe, and a Watcher is not. Their locks come before the population's.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "absl/functional/function_ref.h"
#include "server/entities/population.h"
#include "server/limits/memory_quota.h"
#include "server/limits/work_budget.h"
#include "server/search/reading.h"
#include "server/watch/changes.h"
#include "server/watch/view_spec.h"
#include "server/watch/zone.h"

namespace nearfield::server {

class Watcher;

class Watchers {
 public:
  explicit Watchers(Population& population) : population_(population) {}

  bool has_zones() const { return zones_ > 0; }

  // A batch has ended, and still has its turn.
  void OnBatch();
  // Shows a tick to the zones, and calls `publish` before any round can begin.
  void OnTick(const Reading& tick, absl::FunctionRef<void()> publish);

 private:
  friend class Watcher;

  // The latest that a round has made, which other streams at the same version can use.
  struct Shared {
    Shared(MemoryQuota& memory, uint64_t since, bool data)
        : charge(memory), from(since), has_data(data) {}

    Charge charge;
    uint64_t from;
    bool has_data;
    std::optional<Changes> changes;
  };

  // These need the mutex.
  void Show(const Reading& reading);
  void Recount();

  Population& population_;

  std::mutex mutex_;
  std::set<Watcher*> with_zones_;
  size_t watchers_ = 0;
  std::atomic<size_t> zones_ = 0;
  uint64_t shown_ = 0;

  std::mutex sharing_;  // Guards the rest.
  std::optional<Charge> log_charge_;
  uint64_t version_ = 0;
  std::shared_ptr<const Shared> shared_;
  // What rounds could have saved, at this version and at the one before.
  size_t demand_ = 0;
  size_t demand_before_ = 0;
};

class Watcher {
 public:
  Watcher(Watchers& watchers, MemoryQuota& memory);
  ~Watcher();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  // From the next round on, that view is this zone, or with null, none.
  void SetZone(uint64_t view, const ViewSpec* spec);

  Reading BeginRound(absl::FunctionRef<Reading()> read);
  // Those up to the round's reading.
  std::optional<Sightings> TakeSightings(uint64_t view);

  // What has changed since `version`, indexed. Null, unless that is likely to save more than it
  // takes, where `saving` is what it would save the caller. With a strict budget it may do nothing
  // but exhaust that. The reading must not have been entered.
  std::shared_ptr<const Changes> ChangesSince(uint64_t version, const Reading& reading, bool data,
                                              size_t saving, WorkBudget& budget);

 private:
  friend class Watchers;

  Watchers& watchers_;
  MemoryQuota& memory_;
  std::map<uint64_t, std::optional<ViewSpec>> pending_;
  std::map<uint64_t, Sightings> taken_;
  // These change only under the watchers' mutex.
  std::map<uint64_t, Zone> zones_;
  bool wants_paths_ = false;
};

}  // namespace nearfield::server
