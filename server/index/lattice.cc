#include "server/index/lattice.h"

#include <algorithm>
#include <bit>

namespace nearfield::server {
namespace {

// Up to this many tiles, trying each in the hash table beats walking the ordered map.
constexpr int64_t kMostTilesToTry = 64;

// Its cells are wider than all that Index tells apart, so it takes a ball of any size.
constexpr int kLastBallLevel = kFirstBallLevel + 28;

// A level's cells are 2^shift times as wide as those of level 0. Most balls are small beside a
// cell, so the first two levels of those both have the same cells as points.
int ShiftOf(int level) { return 2 * std::max(level % kFirstBallLevel - 1, 0); }

}  // namespace

// Cells, both ends included.
template <int kAxes>
struct Lattice::CellRange {
  Indexes first;
  Indexes last;

  int64_t Span(int axis) const { return last[axis] - first[axis]; }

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

double Lattice::GreatestRadius(int level) const {
  if (level == kLastBallLevel) return kRadii.max;
  const auto sixteenths = static_cast<double>(uint64_t{1} << 2 * (level - kFirstBallLevel));
  return sixteenths / 16 / cells_per_unit_;
}

Cell& Lattice::HomeOfLarge(const Shape& entity) {
  return axes_ == 2 ? HomeInLevels<2>(entity) : HomeInLevels<3>(entity);
}

template <int kAxes>
Cell& Lattice::HomeInLevels(const Shape& entity) {
  const CellRange<kAxes> touched = RangeOf<kAxes>(entity);
  for (int level = entity.radius != 0 ? kFirstBallLevel : 1;; ++level) {
    const CellRange<kAxes> range = touched.InLevel(level);
    if (entity.radius != 0 ? entity.radius <= GreatestRadius(level)
                           : std::max({range.Span(0), range.Span(1), range.Span(2)}) <= 1) {
      return CellAt<kAxes>(level, range.first);
    }
  }
}

template <int kAxes>
[[gnu::always_inline]] inline void Lattice::FindInLevel(int level, const Box& box, size_t limit,
                                                        Buffer<Patch>& patches) const {
  CellRange<kAxes> range = RangeOf<kAxes>(box).InLevel(level);
  // A box reaches at most one cell beyond its own.
  if (level > 0 && level < kFirstBallLevel) {
    for (int axis = 0; axis < kAxes; ++axis) --range.first[axis];
  }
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

bool Lattice::FindPatches(const Box& box, size_t limit, Buffer<Patch>& patches) const {
  bool crosses = false;
  for (uint64_t levels = tiles_.levels(); levels != 0; levels &= levels - 1) {
    const int level = std::countr_zero(levels);
    const auto find = [&](const Box& piece) {
      axes_ == 2 ? FindInLevel<2>(level, piece, limit, patches)
                 : FindInLevel<3>(level, piece, limit, patches);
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
        GreatestRadius(level) * (1 + kRoundingMargin) + (seams_ ? seams_->slack() : 0);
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
