// One incarnation of a world: its entities, its writers, and if it is stepped, its ticks.
//
//   auto world = std::make_shared<World>("arena", settings, incarnation);
//   WriterLink link(world->intake(), opening, max_tick_bytes);   // To change it.
//   Reading reading = world->Read();                   // To read it.
//
// It is passive: it has no threads, clock or callbacks. After anything that may have changed it,
// its host asks what is due and who has news, and passes the time in.
//
// Thread-safe. It must be owned by a shared_ptr.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/entities/population.h"
#include "server/entities/settings.h"
#include "server/entities/upkeep.h"
#include "server/limits/work_budget.h"
#include "server/search/past.h"
#include "server/search/reading.h"
#include "server/search/timeline.h"
#include "server/watch/watchers.h"
#include "server/world/change_set.h"
#include "server/world/change_tracker.h"
#include "server/world/world_memory.h"
#include "server/writers/intake.h"
#include "server/writers/later_changes.h"
#include "server/writers/roster.h"

namespace nearfield::server {

struct WriterInfo {
  std::string name;
  bool connected;
  bool worker;
  size_t owned;
  uint64_t applied;
  double lease_seconds;
};

struct BatchName {
  std::string writer;
  uint64_t generation;
  uint64_t sequence;
};

struct Stepping {
  Tick published;
  uint32_t workers;
  std::vector<std::string> waiting_for;
  uint32_t vacancies;
};

struct WorldInfo {
  size_t size;
  double cell_size;
  size_t writer_count;
  std::vector<WriterInfo> writers;
  std::optional<Stepping> stepping;
  absl::Status store_trouble;
};

struct HistoryInfo {
  HistorySpan span;
  OpenFrames::State open;
};

// What a copy of a world starts from.
struct Fork {
  WorldState state;
  std::shared_ptr<const Snapshot> entities;
};

class World : public std::enable_shared_from_this<World> {
 public:
  // What Settle did.
  struct Settlement {
    bool published = false;
    // To be stored. There is no other until OnStored has been called.
    std::optional<ChangeSet> save;
  };

  // `name` and `settings` have been checked. With `save_interval`, it is saved unless it is
  // ephemeral, and its host has stored Empty().
  World(std::string name, const WorldSettings& settings, uint64_t incarnation,
        std::optional<absl::Duration> save_interval = std::nullopt);

  // These make a world as it was saved, from a state and records that have been checked.
  // Nothing else may use it before the last, which takes the same state with its writers.
  static std::shared_ptr<World> BeginRestore(std::string name, const WorldState& state,
                                             absl::Duration save_interval);
  void RestoreCellSize(double cell_size);
  void Restore(const Record& record);
  void EndRestore(const WorldState& state, absl::Time now);

  // The world as it is now. The caller must have a round's turn.
  Fork TakeFork();
  static std::shared_ptr<World> From(Fork fork, std::string name, uint64_t incarnation,
                                     std::optional<absl::Duration> save_interval, absl::Time now);
  // A save of all of such a world, to follow Empty(). Nothing else may be using it yet.
  ChangeSet Whole();

  // When it becomes reachable, which may be long after EndRestore. Leases count from then.
  void StartClocks(absl::Time now);

  // What a new world's saves build on.
  ChangeSet Empty() const;

  const std::string& name() const { return name_; }
  const WorldSettings& settings() const { return settings_; }
  uint64_t incarnation() const { return incarnation_; }
  bool saved() const { return roster_.saves().enabled(); }
  size_t size() const { return population_.size(); }

  // About the most that a save of it takes, besides the world itself. 0 if it is not saved.
  size_t BytesWhileSaving() const;

  // From now on, what its clients make it hold is charged there. Nothing else may be using it yet.
  void ChargeTo(const WorldQuotas& quotas);
  WorldMemory& memory() { return memory_; }
  // Call after it has changed.
  void Recount() { memory_.Recount(BytesWhileSaving()); }

  // Calls visit(name, bytes) for each writer that has notices kept, under the roster's mutex.
  void ForEachWithNotices(absl::FunctionRef<void(std::string_view, size_t)> visit) const;
  // Ends a writer's generation with `why`, and drops its notices and its latest tick's outcome.
  void DismissWriter(std::string_view name, const absl::Status& why, absl::Time now);

  // With the first `most_writers` writers.
  WorldInfo Describe(size_t most_writers) const;

  std::optional<HistoryInfo> DescribeHistory(absl::Time now);

  // It keeps the world alive.
  std::shared_ptr<Intake> intake() { return {shared_from_this(), intake_.get()}; }

  // In a stepped world, the latest tick.
  Reading Read() const;
  absl::StatusOr<std::shared_ptr<Reservation>> Reserve(TickChoice choice);
  // What came before `reading`, which was begun at `now`. The world must have a history.
  Past ReadPast(const Reading& reading, absl::Time now) const;

  // Whether a read now sees that batch. Fails if none ever will.
  absl::StatusOr<bool> Shows(const BatchName& batch) const;

  // For views.
  Watchers& watchers() { return watchers_; }
  Turns& turns() { return population_.turns(); }
  LinkId NewLink();
  // Has TakeAwake name it.
  void Wake(LinkId link);

  // What the entities of writer `name` have in their owner column.
  absl::StatusOr<Owner> OwnerNamed(std::string_view name) const;
  std::string NameOf(Owner owner) const;

  absl::Status SetWorkers(uint32_t workers);

  // Upkeep, a slice at a time. A stepped world does its own as it publishes. One thread
  // at a time may maintain it.
  absl::Time MaintenanceDue() const;
  void Maintain(absl::Time now, WorkBudget& budget);

  // Lets leases lapse, forgets names, publishes a tick and takes a save, as they are due. This can
  // take long. A saved world publishes its tick in OnStored instead.
  absl::Time SettlementDue() const;
  Settlement Settle(absl::Time now);

  // The last save is stored. Returns whether that published a tick.
  bool OnStored();
  // It is not, yet.
  void OnStoreFailed(const absl::Status& why);

  // Makes a save of any changes due at once, and returns whether there are any that are not stored.
  bool SaveSoon();

  // When the oldest change that is not stored was made.
  absl::Time UnstoredSince() const;

  // The streams that have news, or their turn.
  std::vector<LinkId> TakeAwake();

 private:
  void BeginHistory(uint64_t frame, absl::Time known_from);
  void BeginRestoring(const WorldState& state);
  ChangeSet Capture(std::unique_lock<std::mutex>& roster_lock, RosterState roster);
  std::optional<ChangeSet> SaveIfDue(absl::Time now);

  const std::string name_;
  const WorldSettings settings_;
  const uint64_t incarnation_;
  Population population_;
  std::optional<History> history_;
  Upkeep upkeep_;
  std::optional<Turn> upkeep_turn_;
  std::atomic<bool> upkeep_waits_ = false;
  Watchers watchers_{population_};
  Roster roster_;
  WorldMemory memory_{settings_, population_, saved()};
  std::optional<Timeline> timeline_;
  LaterChanges later_changes_;
  std::unique_ptr<Intake> intake_;
  ChangeTracker tracker_;  // Guarded by the ownership mutex.
  size_t size_when_saved_ = 0;
};

}  // namespace nearfield::server
