// The cells of one cell size: which one an entity belongs in, and which ones a box may find it in.
// All is in the grid's terms.
//
// A point lives in level 0. A box lives in the cell of its low corner, in the first of levels 1, 2,
// ... where it reaches no further than the next cell. Level 1 has the cells of level 0, and each
// level after it cells four times as wide, so one huge box costs other queries one more look-up.
// A ball lives in the cell of its middle, in levels of its own, the first where its radius is at
// most a quarter of a cell.
//
// Exactness rests on one fact: Index never decreases as its argument grows, however it rounds.
//
// Thread-safe.

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "absl/functional/function_ref.h"
#include "server/geometry/space.h"
#include "server/index/buffer.h"
#include "server/index/cell.h"
#include "server/index/tile_directory.h"

namespace nearfield::server {

// Some of the cells of one tile.
struct Patch {
  Tile* tile;
  uint32_t cells;  // A bit for each.
};

// Where in the grid a search looks.
struct Region {
  using MayTouch = absl::FunctionRef<bool(const Box&)>;

  Box bounds;
  // For a range that fills little of its bounds: false only for a box that it misses.
  std::optional<MayTouch> may_touch;
  // A place whose cells are wanted too.
  const Point* also = nullptr;
};

// Up to two rows by two columns of cells.
using Corners = std::span<const Cell*, 4>;

class Lattice {
 public:
  Lattice(double cell_size, const Space& space)
      : cells_per_unit_(1 / cell_size),
        axes_(space.grid_axes()),
        seams_(space.seams()),
        tiles_(space.kind()) {}

  TileDirectory& tiles() { return tiles_; }
  const TileDirectory& tiles() const { return tiles_; }

  // `kAxes` is that of the space.
  template <int kAxes>
  [[gnu::always_inline]] Cell& HomeOf(const Shape& entity) {
    if (entity.radius != 0 || !entity.IsPoint()) return HomeOfLarge(entity);
    return HomeOfPoint<kAxes>(entity.min);
  }

  template <int kAxes>
  [[gnu::always_inline]] Cell& HomeOfPoint(const Point& point) {
    return CellAt<kAxes>(0, IndexOf<kAxes>(point));
  }

  Cell& HomeOf(const Shape& entity) { return axes_ == 2 ? HomeOf<2>(entity) : HomeOf<3>(entity); }

  // If so, a corner or a middle can go from one to the other and leave its entity where it lives.
  template <int kAxes>
  [[gnu::always_inline]] bool InOneCell(const Point& a, const Point& b) const {
    const auto alike = [&](double one, double other) {
      return one * cells_per_unit_ + kRounder == other * cells_per_unit_ + kRounder;
    };
    return alike(a.x, b.x) && alike(a.y, b.y) && (kAxes == 2 || alike(a.z, b.z));
  }

  // The tile of that cell, which need not exist.
  TileKey TileOf(const Shape& entity) const;

  // Adds the cells that can hold an entity touching `region`, and returns whether it may have added
  // any twice. Stops early once `patches` has more than `limit` entries.
  bool FindPatches(const Region& region, size_t limit, Buffer<Patch>& patches) const;

  // A short cut for the commonest query, a small one among points in a plane. If the cells at the
  // corners of `box` exist and are all that it needs, lists them and returns how many they are.
  // Otherwise 0.
  size_t FindCorners(const Box& box, Corners corners) const;

 private:
  template <int kAxes>
  struct CellRange;

  // A cell's column, row and layer in its level.
  using Indexes = std::array<int64_t, 3>;

  static constexpr double kFar = 0x1p51;
  // Doubles this large are whole numbers, so adding it rounds, and their bits count up in ones.
  static constexpr double kRounder = 3 * kFar;

  // A tile is 4 × 4 cells, or 4 × 2 × 2.
  template <int kAxes>
  static constexpr std::array<int, 3> kTileShifts = {2, kAxes == 2 ? 2 : 1, kAxes == 2 ? 0 : 1};

  // The row, column or layer of level 0 that holds `coordinate`, which may be infinite.
  [[gnu::always_inline]] int64_t Index(double coordinate) const {
    const double scaled = std::min(std::max(coordinate * cells_per_unit_, -kFar), kFar);
    return std::bit_cast<int64_t>(scaled + kRounder) - std::bit_cast<int64_t>(kRounder);
  }

  template <int kAxes>
  [[gnu::always_inline]] Indexes IndexOf(const Point& point) const {
    return {Index(point.x), Index(point.y), kAxes == 3 ? Index(point.z) : 0};
  }

  template <int kAxes>
  [[gnu::always_inline]] static TileKey KeyOf(int level, const Indexes& cell) {
    constexpr auto kShifts = kTileShifts<kAxes>;
    return {TileKey::Sheet(level, cell[2] >> kShifts[2]), cell[1] >> kShifts[1],
            cell[0] >> kShifts[0]};
  }

  template <int kAxes>
  [[gnu::always_inline]] static Cell& CellIn(Tile& tile, const Indexes& cell) {
    return tile
        .cells[(cell[0] & 3) + 4 * (kAxes == 2 ? cell[1] & 3 : (cell[1] & 1) + 2 * (cell[2] & 1))];
  }

  template <int kAxes>
  [[gnu::always_inline]] Cell& CellAt(int level, const Indexes& cell) {
    return CellIn<kAxes>(tiles_.FindOrAdd(KeyOf<kAxes>(level, cell)), cell);
  }

  template <int kAxes>
  CellRange<kAxes> RangeOf(const Box& box) const;
  double RadiusLimit(int level) const;
  Cell& HomeOfLarge(const Shape& entity);
  template <int kAxes>
  std::pair<int, Indexes> LevelAndCellOf(const Shape& entity) const;
  template <int kAxes>
  void FindInLevel(int level, const Box& box, const Region& region, size_t limit,
                   Buffer<Patch>& patches) const;
  template <int kAxes>
  Box ReachOf(int level, const CellRange<kAxes>& range) const;
  template <int kAxes>
  void FindAlong(int level, const CellRange<kAxes>& range, Region::MayTouch may_touch, size_t limit,
                 Buffer<Patch>& patches) const;

  const double cells_per_unit_;
  const int axes_;
  const std::optional<Seams> seams_;
  TileDirectory tiles_;
};

}  // namespace nearfield::server
