// Copies what has changed in a world into a save, log by log, and stored records back in.
//
// Not thread-safe, and nothing else may be changing what it copies. Queries may go on.

#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <span>

#include "server/entities/population.h"
#include "server/world/change_set.h"
#include "server/world/log_writer.h"
#include "server/world/saved_writers.h"
#include "server/writers/later_changes.h"
#include "server/writers/roster.h"

namespace nearfield::server {

class ChangeTracker {
 public:
  // A save takes all three, in this order. The first needs the roster's mutex.
  void Capture(const Roster& roster, ChangeSet& save);
  void Capture(LaterChanges& later_changes, ChangeSet& save);
  void Capture(Population& population, ChangeSet& save);

  // The records of a stored world that has `size` entities go into an empty population, in order.
  void Restore(const Record& record, size_t size, Population& population);
  void EndRestore(std::span<const Writer> writers, Population& population);

  // The store has nothing of the world, so the next save must have everything.
  void SaveAllNext() { saves_all_ = true; }

  // These two are thread-safe. About the most that the copy of the entities takes, with what has
  // been removed and is not yet stored.
  size_t BytesToCapture(const Population& population) const;
  void OnStored() { removals_being_saved_ = 0; }

 private:
  // So it must if the store has the world only in format 1.
  bool saves_all() const { return saves_all_ || schedules_.contains(kFormat1Log); }

  void MeasureIds(const Record& record);

  std::map<LogId, FoldSchedule> schedules_;
  SavedWriters writers_;
  bool saves_all_ = false;
  std::atomic<size_t> removals_being_saved_ = 0;  // In bytes.
  // Of all the string ids that have been saved or loaded.
  std::atomic<size_t> id_count_ = 1;
  std::atomic<size_t> id_bytes_ = kMaxIdBytes;
};

}  // namespace nearfield::server
