// A sparse grid of cells whose cell size can change while it is in use.
//
//   Grid grid(/*cell_size=*/10);
//   grid.HomeOf(position).Add(key, position);
//
// To change size, it starts a second lattice. From then on HomeOf names cells of the new one, while
// queries look in both. The caller moves the entities of the old one a few at a time, so nobody
// waits for a whole rebuild.
//
// Thread-safe, except the methods marked exclusive, during which no other thread may use the grid
// or its cells. The grid takes no cell lock itself: see Cover for reading.

#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "server/index/buffer.h"
#include "server/index/cell.h"
#include "server/index/geometry.h"
#include "server/index/lattice.h"
#include "server/index/space.h"

namespace nearfield::server {

class Grid {
 public:
  static constexpr double kMinCellSize = 1e-9;
  static constexpr double kMaxCellSize = kMaxCoordinate;

  explicit Grid(double cell_size)
      : current_(std::make_unique<Lattice>(cell_size)), cell_size_(cell_size) {}

  // This one may be called even during the exclusive methods.
  double cell_size() const { return cell_size_.load(std::memory_order_relaxed); }

  bool resizing() const { return old_ != nullptr; }

  // During a resize, the area of a new cell over that of an old one.
  double area_ratio() const { return area_ratio_; }

  // The cell that an entity at `position` belongs in, made if need be.
  Cell& HomeOf(const Box& position) { return current_->HomeOf(position); }

  // Adds the cells that can hold an entity touching `region`, perhaps some of them twice. Stops
  // early once `patches` has more than `limit` entries.
  void FindPatches(const Region& region, size_t limit, Buffer<Patch>& patches) const {
    for (const Box& piece : region) {
      current_->FindPatches(piece, limit, patches);
      if (old_) old_->FindPatches(piece, limit, patches);
    }
  }

  // As in Lattice.
  size_t FindCorners(const Region& region, Corners corners) const {
    return region.size() == 1 && !old_ ? current_->FindCorners(*region.begin(), corners) : 0;
  }

  // As in TileDirectory. The old lattice gains no tiles.
  uint64_t additions_started() const { return current_->tiles().additions_started(); }
  uint64_t additions_finished() const { return current_->tiles().additions_finished(); }

  size_t tile_count() const { return current_->tiles().size() + (old_ ? old_->tiles().size() : 0); }

  std::vector<Tile*> AllTiles() const {
    std::vector<Tile*> tiles = current_->tiles().All();
    if (old_) {
      const std::vector<Tile*> old_tiles = old_->tiles().All();
      tiles.insert(tiles.end(), old_tiles.begin(), old_tiles.end());
    }
    return tiles;
  }

  // Exclusive, and not during a resize. Returns the tiles that the caller must now empty.
  std::vector<Tile*> BeginResize(double new_cell_size) {
    old_ = std::exchange(current_, std::make_unique<Lattice>(new_cell_size));
    area_ratio_ = std::pow(new_cell_size / cell_size(), 2);
    cell_size_ = new_cell_size;
    return old_->tiles().All();
  }

  // Exclusive. Returns the emptied lattice, to be destroyed once the others may go on.
  std::unique_ptr<Lattice> EndResize() { return std::move(old_); }

  // Exclusive.
  void FreeEmptyTiles() { current_->tiles().FreeEmptyTiles(); }

 private:
  std::unique_ptr<Lattice> current_;
  std::unique_ptr<Lattice> old_;
  std::atomic<double> cell_size_;
  double area_ratio_ = 1;
};

}  // namespace nearfield::server
