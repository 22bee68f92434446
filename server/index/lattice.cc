#include "server/index/lattice.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nearfield::server {
namespace {

// Up to this many tiles, trying each in the hash table beats walking the ordered map.
constexpr int64_t kMostTilesToTry = 64;

// For so few cells, asking which of them a thin range touches costs more than it saves.
constexpr int64_t kMostCellsUnasked = 9;

// A level's cells are 2^shift times as wide as those of level 0.
int ShiftOf(int level) {
  return 2 * (level < kFirstBallLevel ? std::max(level - 1, 0) : level - kFirstBallLevel);
}

}  // namespace

// Cells, both ends included.
template <int kAxes>
struct Lattice::CellRange {
  Indexes first;
  Indexes last;

  int64_t Span(int axis) const { return last[axis] - first[axis]; }

  bool HasAtMost(int64_t cells) const {
    const auto count = [&](int axis) { return std::min(Span(axis), cells) + 1; };
    return count(0) * count(1) * count(2) <= cells;
  }

  CellRange InLevel(int level) const {
    const int shift = ShiftOf(level);
    return {{first[0] >> shift, first[1] >> shift, first[2] >> shift},
            {last[0] >> shift, last[1] >> shift, last[2] >> shift}};
  }

  // `key` is the tile's, which the caller may know before the tile has come into the cache.
  [[gnu::always_inline]] Patch Within(Tile& tile, const TileKey& key) const {
    const Indexes place = {key.column, key.row, kAxes == 3 ? key.layer() : 0};
    uint32_t cells = 0xffff;
    // One step along an axis is `step` cells on in the tile.
    for (int axis = 0, step = 1; axis < kAxes; step <<= kTileShifts<kAxes>[axis++]) {
      const int64_t side = 1 << kTileShifts<kAxes>[axis];
      const int64_t from = std::max(first[axis] - place[axis] * side, int64_t{0});
      const int64_t end = std::min(last[axis] - place[axis] * side + 1, side);
      cells &= ((1U << step * end) - (1U << step * from)) * (0xffff / ((1U << step * side) - 1));
    }
    return {&tile, cells};
  }
};

template <int kAxes>
inline Lattice::CellRange<kAxes> Lattice::RangeOf(const Box& box) const {
  return {IndexOf<kAxes>(box.min), IndexOf<kAxes>(box.max)};
}

double Lattice::RadiusLimit(int level) const {
  if (level == kLastBallLevel) return kRadii.max;
  return static_cast<double>(uint64_t{1} << ShiftOf(level)) / 4 / cells_per_unit_;
}

[[gnu::flatten]] Cell& Lattice::HomeOfLarge(const Shape& entity) {
  const auto [level, cell] = axes_ == 2 ? LevelAndCellOf<2>(entity) : LevelAndCellOf<3>(entity);
  if (level >= kFirstBallLevel) tiles_.MakeRoomFor(level, entity.radius);
  return axes_ == 2 ? CellAt<2>(level, cell) : CellAt<3>(level, cell);
}

TileKey Lattice::TileOf(const Shape& entity) const {
  const auto [level, cell] = axes_ == 2 ? LevelAndCellOf<2>(entity) : LevelAndCellOf<3>(entity);
  return axes_ == 2 ? KeyOf<2>(level, cell) : KeyOf<3>(level, cell);
}

template <int kAxes>
std::pair<int, Lattice::Indexes> Lattice::LevelAndCellOf(const Shape& entity) const {
  const CellRange<kAxes> touched = RangeOf<kAxes>(entity);
  if (entity.radius == 0 && entity.IsPoint()) return {0, touched.first};
  for (int level = entity.radius != 0 ? kFirstBallLevel : 1;; ++level) {
    const CellRange<kAxes> range = touched.InLevel(level);
    if (entity.radius != 0 ? entity.radius <= RadiusLimit(level)
                           : std::max({range.Span(0), range.Span(1), range.Span(2)}) <= 1) {
      return {level, range.first};
    }
  }
}

// Covers every entity of those cells.
template <int kAxes>
Box Lattice::ReachOf(int level, const CellRange<kAxes>& range) const {
  const bool boxes = level > 0 && level < kFirstBallLevel;
  const double radius = level < kFirstBallLevel ? 0 : tiles_.greatest_radius(level);
  const auto width = static_cast<double>(uint64_t{1} << ShiftOf(level));
  const auto edge = [&](int64_t index, double outward) {
    const double cells = static_cast<double>(index) * width - 0.5;
    // The last cells that Index tells apart hold all that is further out.
    if (cells * outward >= 0x1p50) return outward * kMaxDistance;
    const double coordinate = cells / cells_per_unit_;
    return coordinate + outward * (radius + kRoundingMargin * (radius + std::abs(coordinate)));
  };
  Box reach;
  for (int axis = 0; axis < kAxes; ++axis) {
    reach.min[axis] = edge(range.first[axis], -1);
    reach.max[axis] = edge(range.last[axis] + (boxes ? 2 : 1), 1);
  }
  return reach;
}

// Halves the range until it is within one tile, and drops the halves that are missed or empty.
template <int kAxes>
void Lattice::FindAlong(int level, const CellRange<kAxes>& range, Region::MayTouch may_touch,
                        size_t limit, Buffer<Patch>& patches) const {
  constexpr auto kShifts = kTileShifts<kAxes>;
  const auto tiles_across = [&](int axis) {
    return (range.last[axis] >> kShifts[axis]) - (range.first[axis] >> kShifts[axis]);
  };
  const int widest = std::ranges::max(std::array{0, 1, 2}, {}, tiles_across);
  const TileKey first = KeyOf<kAxes>(level, range.first);
  const bool is_small = range.HasAtMost(2);
  if (patches.size() > limit || (!is_small && !may_touch(ReachOf(level, range)))) return;

  if (tiles_across(widest) > 0) {
    bool occupied = tiles_across(widest) < 8;
    if (!occupied)
      tiles_.VisitRange(first, KeyOf<kAxes>(level, range.last),
                        [&](Tile&) { return !(occupied = true); });
    if (!occupied) return;
    CellRange<kAxes> low = range;
    CellRange<kAxes> high = range;
    high.first[widest] = ((range.first[widest] >> kShifts[widest]) + (tiles_across(widest) + 1) / 2)
                         << kShifts[widest];
    low.last[widest] = high.first[widest] - 1;
    FindAlong(level, low, may_touch, limit, patches);
    return FindAlong(level, high, may_touch, limit, patches);
  }

  Tile* const tile = tiles_.Find(first);
  if (tile == nullptr) return;
  Patch patch = {tile, 0};
  for (Indexes cell = range.first; cell[2] <= range.last[2]; ++cell[2]) {
    for (cell[1] = range.first[1]; cell[1] <= range.last[1]; ++cell[1]) {
      for (cell[0] = range.first[0]; cell[0] <= range.last[0]; ++cell[0]) {
        if (!is_small && !may_touch(ReachOf<kAxes>(level, {cell, cell}))) continue;
        patch.cells |= 1U << (&CellIn<kAxes>(*tile, cell) - tile->cells.data());
      }
    }
  }
  if (patch.cells != 0) patches.push_back(patch);
}

template <int kAxes>
[[gnu::always_inline]] inline void Lattice::FindInLevel(int level, const Box& box,
                                                        const Region& region, size_t limit,
                                                        Buffer<Patch>& patches) const {
  CellRange<kAxes> range = RangeOf<kAxes>(box).InLevel(level);
  // A box reaches at most one cell beyond its own.
  if (level > 0 && level < kFirstBallLevel) {
    for (int axis = 0; axis < kAxes; ++axis) --range.first[axis];
  }
  if (region.may_touch && !range.HasAtMost(kMostCellsUnasked))
    return FindAlong(level, range, *region.may_touch, limit, patches);
  const TileKey first = KeyOf<kAxes>(level, range.first);
  const TileKey last = KeyOf<kAxes>(level, range.last);
  const auto count = [](int64_t from, int64_t to) {
    return std::min(to - from, kMostTilesToTry) + 1;
  };
  if (count(first.sheet, last.sheet) * count(first.row, last.row) *
          count(first.column, last.column) >
      kMostTilesToTry) {
    return tiles_.VisitRange(first, last, [range, limit, &patches](Tile& tile) {
      patches.push_back(range.Within(tile, tile.key));
      return patches.size() <= limit;
    });
  }
  for (TileKey key = first; key.sheet <= last.sheet; ++key.sheet) {
    for (key.row = first.row; key.row <= last.row; ++key.row) {
      for (key.column = first.column; key.column <= last.column; ++key.column) {
        if (Tile* tile = tiles_.Find(key)) patches.push_back(range.Within(*tile, key));
      }
    }
  }
}

bool Lattice::FindPatches(const Region& region, size_t limit, Buffer<Patch>& patches) const {
  const Box& box = region.bounds;
  bool crosses = false;
  for (uint64_t levels = tiles_.levels(); levels != 0; levels &= levels - 1) {
    const int level = std::countr_zero(levels);
    const auto find = [&](const Box& piece) {
      axes_ == 2 ? FindInLevel<2>(level, piece, region, limit, patches)
                 : FindInLevel<3>(level, piece, region, limit, patches);
    };
    const auto find_wrapped = [&](const Box& reach) {
      if (!seams_ || seams_->Surround(reach)) return find(reach);
      crosses = true;
      seams_->ForEachPiece(reach, find);
    };
    if (level < kFirstBallLevel) {
      find_wrapped(box);
      continue;
    }
    // The edges of the box have been rounded once already, each at its own magnitude.
    const double radius =
        tiles_.greatest_radius(level) * (1 + kRoundingMargin) + (seams_ ? seams_->slack() : 0);
    const auto margin = [&](double edge) {
      return radius + kRoundingMargin * std::min(std::abs(edge), kMaxDistance);
    };
    find_wrapped({box.min - Point{margin(box.min.x), margin(box.min.y), margin(box.min.z)},
                  box.max + Point{margin(box.max.x), margin(box.max.y), margin(box.max.z)}});
  }
  return crosses;
}

[[gnu::flatten]] size_t Lattice::FindCorners(const Box& box, Corners corners) const {
  if (axes_ != 2 || tiles_.levels() != 1 || (seams_ && !seams_->Surround(box))) return 0;
  const CellRange<2> range = RangeOf<2>(box);
  const size_t across = range.Span(0);
  const size_t down = range.Span(1);
  if (down > 1 || across > 1) return 0;
  // A corner that repeats another is written over, which saves mispredicting how many do.
  size_t count = 0;
  const auto add = [&](const Indexes& cell, size_t is_new) {
    Tile* const tile = tiles_.Find(KeyOf<2>(0, cell));
    if (tile == nullptr) return false;
    corners[count] = &CellIn<2>(*tile, cell);
    __builtin_prefetch(corners[count], 1);
    count += is_new;
    return true;
  };
  const bool all_exist = add(range.first, 1) && add({range.last[0], range.first[1]}, across) &&
                         add({range.first[0], range.last[1]}, down) &&
                         add(range.last, down & across);
  return all_exist ? count : 0;
}

}  // namespace nearfield::server
