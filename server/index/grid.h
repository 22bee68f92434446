// A sparse grid of cells whose cell size can change while it is in use.
//
//   Grid grid(/*cell_size=*/10, space);
//   const Footprint placed = space.Place(position);
//   grid.HomeOf(placed).Add(key, placed);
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

#include "server/geometry/shape.h"
#include "server/geometry/space.h"
#include "server/index/buffer.h"
#include "server/index/cell.h"
#include "server/index/lattice.h"

namespace nearfield::server {

class Grid {
 public:
  static constexpr double kMinCellSize = 1e-9;
  static constexpr double kMaxCellSize = kMaxCoordinate;

  Grid(double cell_size, const Space& space)
      : space_(space),
        current_(std::make_unique<Lattice>(cell_size, space)),
        cell_size_(cell_size) {}

  const Space& space() const { return space_; }

  // This one may be called even during the exclusive methods.
  double cell_size() const { return cell_size_.load(std::memory_order_relaxed); }

  bool resizing() const { return old_ != nullptr; }

  // During a resize, the room in a new cell over that in an old one.
  double room_ratio() const { return room_ratio_; }

  bool may_hold_balls() const {
    return (current_->tiles().levels() | (old_ ? old_->tiles().levels() : 0)) >> kFirstBallLevel !=
           0;
  }

  // The one that HomeOf uses.
  const Lattice& lattice() const { return *current_; }

  // The cell that an entity belongs in, made if need be.
  Cell& HomeOf(const Footprint& placed) { return current_->HomeOf(placed.in_grid); }

  // The same, for a caller who knows how many axes the grid has.
  template <int kAxes>
  [[gnu::always_inline]] Cell& HomeOf(const Footprint& placed) {
    return current_->HomeOf<kAxes>(placed.in_grid);
  }

  template <int kAxes>
  [[gnu::always_inline]] Cell& HomeOfPoint(const Point& in_grid) {
    return current_->HomeOfPoint<kAxes>(in_grid);
  }

  // These two are as in Lattice.
  bool FindPatches(const Region& region, size_t limit, Buffer<Patch>& patches) const {
    bool repeats = current_->FindPatches(region, limit, patches);
    if (old_) repeats |= old_->FindPatches(region, limit, patches);
    if (region.also == nullptr) return repeats;
    FindPatches({Box::At(*region.also)}, limit, patches);
    return true;
  }
  size_t FindCorners(const Region& region, Corners corners) const {
    return old_ || region.also != nullptr ? 0 : current_->FindCorners(region.bounds, corners);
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
    old_ = std::exchange(current_, std::make_unique<Lattice>(new_cell_size, space_));
    room_ratio_ = std::pow(new_cell_size / cell_size(), space_.dimensions());
    cell_size_ = new_cell_size;
    return old_->tiles().All();
  }

  // Exclusive. Returns the emptied lattice, to be destroyed once the others may go on.
  std::unique_ptr<Lattice> EndResize() { return std::move(old_); }

  // Exclusive.
  void FreeEmptyTiles() { current_->tiles().FreeEmptyTiles(); }

 private:
  const Space space_;
  std::unique_ptr<Lattice> current_;
  std::unique_ptr<Lattice> old_;
  std::atomic<double> cell_size_;
  double room_ratio_ = 1;
};

}  // namespace nearfield::server
