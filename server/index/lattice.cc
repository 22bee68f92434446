#include "server/index/lattice.h"

#include <bit>

namespace nearfield::server {
namespace {

// Up to this many tiles, trying each in the hash table beats walking the ordered map.
constexpr int64_t kMostTilesToTry = 64;

// The bits of a tile's cells in its columns `first` to `last`, each from 0 to 3.
uint32_t ColumnBits(int64_t first, int64_t last) { return ((2U << last) - (1U << first)) * 0x1111; }

uint32_t RowBits(int64_t first, int64_t last) { return (16U << 4 * last) - (1U << 4 * first); }

static_assert(Tile::kSide == 4);

}  // namespace

// Rows and columns of cells, both ends included.
struct Lattice::CellRange {
  int64_t first_row;
  int64_t last_row;
  int64_t first_column;
  int64_t last_column;

  // The same range in cells that are 2^shift times as wide.
  CellRange Coarsened(int shift) const {
    return {first_row >> shift, last_row >> shift, first_column >> shift, last_column >> shift};
  }

  CellRange InBoxLevel(int level) const { return Coarsened(2 * (level - 1)); }

  // `key` is the tile's, which the caller may know before the tile has come into the cache.
  Patch Within(Tile& tile, const TileKey& key) const {
    const int64_t row = key.row * Tile::kSide;
    const int64_t column = key.column * Tile::kSide;
    constexpr int64_t kFirst = 0;
    constexpr int64_t kLast = Tile::kSide - 1;
    return {&tile, RowBits(std::max(first_row - row, kFirst), std::min(last_row - row, kLast)) &
                       ColumnBits(std::max(first_column - column, kFirst),
                                  std::min(last_column - column, kLast))};
  }
};

void Lattice::FindPatches(const Box& box, size_t limit, Buffer<Patch>& patches) const {
  const CellRange touched = RangeOf(box);
  for (uint64_t levels = tiles_.levels(); levels != 0; levels &= levels - 1) {
    const int level = std::countr_zero(levels);
    CellRange range = touched;
    if (level > 0) {
      // A box reaches at most one cell beyond its own.
      range = touched.InBoxLevel(level);
      --range.first_row;
      --range.first_column;
    }
    FindInLevel(level, range, limit, patches);
  }
}

[[gnu::flatten]] size_t Lattice::FindCorners(const Box& box, Corners corners) const {
  const CellRange range = RangeOf(box);
  const size_t down = range.last_row - range.first_row;
  const size_t across = range.last_column - range.first_column;
  if (tiles_.levels() != 1 || down > 1 || across > 1) return 0;
  // A corner that repeats another is written over, which saves mispredicting how many do.
  size_t count = 0;
  const auto add = [&](int64_t row, int64_t column, size_t is_new) {
    Tile* const tile = tiles_.Find(Tile::KeyOf(0, row, column));
    if (tile == nullptr) return false;
    corners[count] = &tile->At(row, column);
    __builtin_prefetch(corners[count], 1);
    count += is_new;
    return true;
  };
  const bool all_exist = add(range.first_row, range.first_column, 1) &&
                         add(range.first_row, range.last_column, across) &&
                         add(range.last_row, range.first_column, down) &&
                         add(range.last_row, range.last_column, down & across);
  return all_exist ? count : 0;
}

inline Lattice::CellRange Lattice::RangeOf(const Box& box) const {
  return {Index(box.min.y), Index(box.max.y), Index(box.min.x), Index(box.max.x)};
}

Cell& Lattice::HomeOfBox(const Box& position) {
  const CellRange touched = RangeOf(position);
  for (int level = 1;; ++level) {
    const CellRange range = touched.InBoxLevel(level);
    if (range.last_row - range.first_row <= 1 && range.last_column - range.first_column <= 1) {
      return CellAt(level, range.first_row, range.first_column);
    }
  }
}

[[gnu::always_inline]] inline void Lattice::FindInLevel(int level, const CellRange range,
                                                        size_t limit,
                                                        Buffer<Patch>& patches) const {
  const CellRange tiles = range.Coarsened(Tile::kShift);
  const int64_t rows = tiles.last_row - tiles.first_row + 1;
  const int64_t columns = tiles.last_column - tiles.first_column + 1;
  if (std::max(rows, columns) > kMostTilesToTry || rows * columns > kMostTilesToTry) {
    tiles_.VisitRange({level, tiles.first_row, tiles.first_column},
                      {level, tiles.last_row, tiles.last_column},
                      [range, limit, &patches](Tile& tile) {
                        patches.push_back(range.Within(tile, tile.key));
                        return patches.size() <= limit;
                      });
    return;
  }
  for (int64_t row = tiles.first_row; row <= tiles.last_row; ++row) {
    for (int64_t column = tiles.first_column; column <= tiles.last_column; ++column) {
      const TileKey key = {level, row, column};
      if (Tile* tile = tiles_.Find(key)) patches.push_back(range.Within(*tile, key));
    }
  }
}

}  // namespace nearfield::server
