// The parts of a grid that exist. Cells come in tiles of 16, made when first needed, so memory
// follows the entities and not the extent, and one look-up serves several cells of a query.
//
// A hash table finds one tile with no lock. An ordered map finds all the tiles in a range too large
// to try one by one.
//
// Thread-safe, except FreeEmptyTiles. A tile stays where it is until that is called.

#pragma once

#include <array>
#include <atomic>
#include <compare>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/functional/function_ref.h"
#include "server/index/cell.h"
#include "server/index/word_lock.h"

namespace nearfield::server {

// Level 0 holds points, the levels from 1 boxes, and those from this one balls.
inline constexpr int kFirstBallLevel = 32;
// Its cells are wider than all that a lattice tells apart, so it takes a ball of any size.
inline constexpr int kLastBallLevel = kFirstBallLevel + 27;

struct TileKey {
  static constexpr int kLevelShift = 56;

  // A tile's level and its layer in z, in one word so that a plane compares no more than it must.
  static int64_t Sheet(int level, int64_t layer) { return (int64_t{level} << kLevelShift) + layer; }

  int level() const { return static_cast<int>((sheet + Sheet(1, 0) / 2) >> kLevelShift); }
  int64_t layer() const { return sheet - Sheet(level(), 0); }

  friend auto operator<=>(const TileKey&, const TileKey&) = default;

  int64_t sheet;
  int64_t row;
  int64_t column;
};

struct alignas(64) Tile {
  static constexpr size_t kCells = 16;

  std::array<Cell, kCells> cells;  // Two to a cache line.
  TileKey key;
};

class TileDirectory {
 public:
  explicit TileDirectory(SpaceKind space);

  [[gnu::always_inline]] Tile* Find(const TileKey& key) const {
    const Table& table = *table_.load(std::memory_order_acquire);
    for (size_t i = Home(key, table);; ++i) {
      Tile* tile = table.slots[i & table.mask].load(std::memory_order_acquire);
      if (tile == nullptr || tile->key == key) return tile;
    }
  }

  [[gnu::always_inline]] Tile& FindOrAdd(const TileKey& key) {
    Tile* tile = Find(key);
    return tile != nullptr ? *tile : Add(key);
  }

  // Visits the tiles of one level in the box from `first` to `last`, at a cost that follows
  // the tiles there are and not the area. Stops when `visit` returns false.
  void VisitRange(const TileKey& first, const TileKey& last,
                  absl::FunctionRef<bool(Tile&)> visit) const;

  // Every tile, level by level and row by row.
  std::vector<Tile*> All() const;

  size_t size() const { return size_.load(std::memory_order_relaxed); }

  // A bit for each level that has a tile.
  uint64_t levels() const { return levels_.load(); }

  // No ball in that level is larger, once MakeRoomFor has been told of each.
  double greatest_radius(int level) const {
    return greatest_radii_[level - kFirstBallLevel].load();
  }
  void MakeRoomFor(int level, double radius);

  // If additions_finished(), read before some look-ups, equals additions_started(), read after
  // them, they missed no tile and no greater radius.
  uint64_t additions_started() const { return additions_started_.load(); }
  uint64_t additions_finished() const { return additions_finished_.load(); }

  // No other thread may be using the directory or its cells.
  void FreeEmptyTiles();

 private:
  struct Table {
    size_t mask;
    std::vector<std::atomic<Tile*>> slots;

    void Insert(Tile* tile);
  };

  // The multipliers are powers of the plastic number, which spread the tiles of a rectangle so
  // evenly that hardly any two collide. The top half is the well-mixed one, so it is scaled, not
  // masked.
  static size_t Home(const TileKey& key, const Table& table) {
    const uint64_t hash = key.row * 0xc13fa9a902a6328f + key.column * 0x91e10da5c79e7b1d +
                          key.sheet * 0x9e3779b97f4a7c15;
    return (hash >> 32) * table.mask >> 32;
  }

  Tile& Add(const TileKey& key);
  void Rehash();

  const SpaceKind space_;
  std::atomic<Table*> table_ = nullptr;
  std::atomic<uint64_t> levels_ = 0;
  std::atomic<uint64_t> additions_started_ = 0;
  std::atomic<uint64_t> additions_finished_ = 0;
  std::atomic<size_t> size_ = 0;
  std::array<std::atomic<double>, kLastBallLevel - kFirstBallLevel + 1> greatest_radii_ = {};

  // Guards what follows. No other lock is taken under it.
  mutable WordLock lock_;
  absl::btree_map<TileKey, std::unique_ptr<Tile>> tiles_;
  // The last is current. Find may still be reading the others.
  std::vector<std::unique_ptr<Table>> tables_;
};

}  // namespace nearfield::server
