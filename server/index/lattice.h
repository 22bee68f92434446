// The cells of one cell size: which one an entity belongs in, and which ones a box may find it in.
//
// A point lives in level 0. A box lives in the cell of its low corner, in the first of levels 1, 2,
// ... where it reaches no further than the next cell. Level 1 has the cells of level 0, and each
// level after it cells four times as wide, so one huge box costs other queries one more look-up.
//
// Exactness rests on one fact: Index never decreases as its argument grows, however it rounds.
//
// Thread-safe.

#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "server/index/buffer.h"
#include "server/index/cell.h"
#include "server/index/geometry.h"
#include "server/index/tile_directory.h"

namespace nearfield::server {

// Some of the cells of one tile.
struct Patch {
  Tile* tile;
  uint32_t cells;  // A bit for each.
};

// Up to two rows by two columns of cells.
using Corners = std::span<const Cell*, 4>;

class Lattice {
 public:
  explicit Lattice(double cell_size) : cells_per_unit_(1 / cell_size) {}

  TileDirectory& tiles() { return tiles_; }
  const TileDirectory& tiles() const { return tiles_; }

  Cell& HomeOf(const Box& position) {
    if (!position.IsPoint()) return HomeOfBox(position);
    return CellAt(0, Index(position.min.y), Index(position.min.x));
  }

  // Adds the cells that can hold an entity touching `box`. Stops early once `patches` has more than
  // `limit` entries.
  void FindPatches(const Box& box, size_t limit, Buffer<Patch>& patches) const;

  // A short cut for the commonest query, a small one among points. If the cells at the corners of
  // `box` exist and are all that it needs, lists them and returns how many they are. Otherwise 0.
  size_t FindCorners(const Box& box, Corners corners) const;

 private:
  struct CellRange;

  // The row or column of level 0 that holds `coordinate`, which may be infinite.
  int64_t Index(double coordinate) const {
    constexpr double kFar = 0x1p51;
    // Doubles this large are whole numbers, so adding it rounds, and their bits count up in ones.
    constexpr double kRounder = 3 * kFar;
    const double scaled = std::min(std::max(coordinate * cells_per_unit_, -kFar), kFar);
    return std::bit_cast<int64_t>(scaled + kRounder) - std::bit_cast<int64_t>(kRounder);
  }

  Cell& CellAt(int level, int64_t row, int64_t column) {
    return tiles_.FindOrAdd(Tile::KeyOf(level, row, column)).At(row, column);
  }

  CellRange RangeOf(const Box& box) const;
  Cell& HomeOfBox(const Box& position);
  void FindInLevel(int level, CellRange range, size_t limit, Buffer<Patch>& patches) const;

  const double cells_per_unit_;
  TileDirectory tiles_;
};

}  // namespace nearfield::server
