// Charges a world for the most that it will take: its entities, the copies that publishing a tick
// and saving make, and one more copy for a reader. So a batch is refused while that can still be
// done, and applying it, publishing it and scanning the result never run out of memory.
//
//   absl::StatusOr<Charge> growth = memory.Admit(batch);
//   ...   // Apply it, and let go of `growth`.
//   memory.Recount(world.BytesWhileSaving());
//
// Thread-safe. Its mutex is taken after any other, and none under it.

#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "server/entities/census.h"
#include "server/entities/population.h"
#include "server/entities/settings.h"
#include "server/limits/memory_quota.h"
#include "server/limits/world_quotas.h"
#include "server/world/growth.h"

namespace nearfield::server {

class WorldMemory {
 public:
  WorldMemory(const WorldSettings& settings, const Population& population, bool saved)
      : settings_(settings), population_(population), saved_(saved) {}

  // Before anything else uses the world.
  void ChargeTo(const WorldQuotas& quotas);

  // The charge for what `batch` may add, to be held until it is applied. A batch that adds nothing
  // is always admitted.
  absl::StatusOr<Charge> Admit(const Batch& batch);

  // Brings the world's own charge up to date.
  void Recount(size_t bytes_while_saving);

  Census census() const;
  // What it is charged.
  size_t bytes() const;

  // How many tiles the grid may have in all, for the sake of smaller cells.
  size_t MostTiles() const;

  // These hold the memory of a reader's copy. If its quota has too little, one copy at a time has
  // the room that the world keeps.
  using Room = absl::StatusOr<std::shared_ptr<const void>>;
  Room RoomForScan(const Columns& columns);
  Room RoomForOldTick(size_t bytes);

 private:
  // These need the mutex.
  Census CensusNow() const;
  size_t KeptForCopy(const Census& census) const;
  size_t BytesAtPeak(const Census& census) const;
  size_t BytesToGrow(const Growth& growth) const;
  absl::StatusOr<Charge> Take(const Growth& growth, MemoryQuota& quota);
  void Update();
  Room RoomForCopy(size_t bytes, MemoryQuota& quota);

  const WorldSettings& settings_;
  const Population& population_;
  const bool saved_;
  WorldQuotas quotas_;

  mutable std::mutex mutex_;
  // Of all batches that have been admitted.
  ColumnSet columns_;
  size_t longest_id_ = 0;
  size_t bytes_while_saving_ = 0;
  std::weak_ptr<const size_t> kept_copy_;  // The size of the copy that is in the room kept.
  Charge charge_{MemoryQuota::Unlimited()};
};

}  // namespace nearfield::server
