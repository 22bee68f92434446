// What a batch may add to a population, found before any of it is applied.

#pragma once

#include <cstddef>

#include "server/columns/schema.h"
#include "server/entities/batch.h"
#include "server/entities/census.h"
#include "server/entities/population.h"

namespace nearfield::server {

struct Growth {
  size_t entities = 0;
  size_t tiles = 0;
  size_t data_bytes = 0;
  size_t outline_bytes = 0;
  // Those of the batch, which the population may have already.
  ColumnSet columns;
  size_t longest_id = 0;

  // As if every row were a new entity in a tile of its own, which takes no look-up.
  static Growth AtMost(const Batch& batch, const Census& now);

  // Looks up every row, so the gate must not be held. `sizes_cells` is as for Upkeep.
  static Growth Counted(const Batch& batch, const Census& now, const Population& population,
                        bool sizes_cells);

  Census AddedTo(Census census) const;
};

}  // namespace nearfield::server
