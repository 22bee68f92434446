// What one save holds. A base is a whole world; any other is what has changed since the save
// before.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "server/columns/entity_table.h"
#include "server/entities/population.h"
#include "server/entities/settings.h"
#include "server/search/timeline.h"
#include "server/writers/later_changes.h"
#include "server/writers/roster.h"

namespace nearfield::server {

struct ChangeSet {
  bool base = false;
  WorldSettings settings;
  uint64_t incarnation = 0;
  double cell_size = 0;
  Tick tick;
  RosterState roster;
  // These apply in this order. A column that `entities` lacks is zeros.
  IdList removed;
  EntityTable entities;
  LaterChanges::Entries later_changes;
};

// Copies a population's changes out and back in, and chooses when to start again from a base.
//
// Not thread-safe, and nothing else may be changing the population. Queries may go on.
class ChangeTracker {
 public:
  // Gets memory ready for the next Capture, whose writers then need not wait for the kernel to
  // supply it. For this one call, the population may be changing.
  void Prepare(const Population& population);

  // Sets `base`, `removed` and `entities`.
  void Capture(Population& population, ChangeSet& save);

  // Into an empty population.
  void Replay(std::span<const ChangeSet> saves, Population& population);

 private:
  bool WantsBase(const Population& population) const;
  void Count(const ChangeSet& save);

  EntityTable prepared_;
  size_t base_bytes_ = 0;
  size_t later_bytes_ = 0;
  uint64_t changes_at_base_ = 0;
  uint64_t changes_at_save_ = 0;
};

}  // namespace nearfield::server
