// Shapes that are quick to add, and may never be searched. They lie in cells in the order that they
// came, and a search scans them all. Once that has cost about as much as a grid would, they are
// moved into one.
//
// The high half of each key is a mover's number.
//
// Not thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "server/geometry/outline.h"
#include "server/history/movers.h"
#include "server/index/cover.h"
#include "server/index/grid.h"
#include "server/index/scan.h"

namespace nearfield::server {

inline MoverNumber MoverIn(Key key) { return static_cast<MoverNumber>(key >> 32); }
inline Key KeyFor(MoverNumber mover, uint32_t rest) { return Key{mover} << 32 | rest; }

// One entity of a cell.
struct Spot {
  const Cell* cell = nullptr;
  Slot slot = 0;

  Key key() const { return cell->key(slot); }
};

class Pile {
 public:
  // `space` must outlive it.
  explicit Pile(const Space& space) : space_(&space) {}

  size_t size() const { return size_; }
  size_t bytes() const;

  // Nothing more may be added.
  bool sealed() const { return sealed_; }
  void Seal();

  // Returns its cell, in which it is the last.
  [[gnu::always_inline]] Cell& Add(Key key, const Footprint& placed) {
    Cell*& cell = open_[static_cast<size_t>(ExtentOf(placed.in_grid))];
    if (cell == nullptr || cell->size() == kMostInChunk) cell = &NewChunk(ExtentOf(placed.in_grid));
    const Slot slot = cell->Add(key, placed);
    if (placed.in_grid.outline != nullptr) Keep(placed.in_grid.outline, *cell, slot);
    ++size_;
    return *cell;
  }

  Cells cells() const { return cells_; }

  // Gives `cover` the cells that may hold something in `region`. Any grid that it makes has cells
  // of at least that size, and seals it. Returns whether it made one.
  bool Find(const Region& region, double cell_size, Cover& cover);

  // Those of a mover's entities, until the next call.
  std::span<const Spot> SpotsOf(MoverNumber mover);
  // Frees what makes that quick, unless it has been used since the last call. Returns whether it
  // still has that.
  bool Rest();

  void Renumber(Renumbering renumbering);

 private:
  static constexpr uint32_t kMostInChunk = 512;

  Cell& NewChunk(Extent extent);
  void Keep(const Outline* outline, Cell& cell, Slot slot);
  bool WantsIndex(int& scans) const;
  bool TryIndex(double cell_size);
  void IndexByMover();

  const Space* space_;
  size_t size_ = 0;
  bool sealed_ = false;
  std::vector<std::unique_ptr<Cell>> chunks_;
  std::array<Cell*, 3> open_ = {};  // By extent.
  std::unique_ptr<Grid> grid_;      // In place of the chunks.
  std::vector<const Cell*> cells_;
  size_t sealed_bytes_ = 0;
  std::vector<SharedOutline> outlines_;
  size_t outline_bytes_ = 0;
  int scans_ = 0;

  // Each word is a mover's number and then a row, which counts through the cells.
  Buffer<uint64_t> by_mover_;
  std::vector<uint32_t> cell_ends_;
  int look_ups_ = 0;
  bool rested_ = false;
  std::vector<Spot> spots_;
};

}  // namespace nearfield::server
