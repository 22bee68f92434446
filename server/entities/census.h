// The few numbers from which a world's memory follows, and what entities take in a grid or a table.
// The estimates run a little high.

#pragma once

#include <cstddef>

#include "server/columns/schema.h"
#include "server/geometry/space.h"

namespace nearfield::server {

struct Census {
  SpaceKind space = SpaceKind::kPlane;
  size_t entities = 0;
  size_t tiles = 0;
  // Those that some entity has. They count for all: a cell gets a whole column when one entity
  // needs it, and that entity takes the need to every cell that it moves through.
  ColumnSet columns;
  size_t data_bytes = 0;
  size_t longest_id = 0;  // 0 for integers.
  size_t outline_bytes = 0;

  // At least this many count, so that entities at a usual density move around at no charge.
  size_t usual_tiles() const { return entities / 128; }

  // What a Population takes.
  size_t PopulationBytes() const;

  // What a Grid takes, whose cells have `attributes` columns besides positions and keys.
  size_t GridBytes(size_t attributes) const;

  // What an EntityTable takes. It shares outlines, but may come to be the last that has them.
  size_t TableBytes(const Columns& wanted) const;
};

}  // namespace nearfield::server
