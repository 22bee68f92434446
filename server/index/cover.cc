#include "server/index/cover.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <tuple>
#include <utility>

namespace nearfield::server {
namespace {

// Beyond this many cells, what is prefetched for the last would push out that for the first.
constexpr size_t kMostCellsToPrefetch = 16;

// Lists each tile once, in the order in which cells are locked: by address.
void FindInLockOrder(const Grid& grid, const Region& region, size_t limit, Buffer<Patch>& patches) {
  patches.clear();
  grid.FindPatches(region, limit, patches);
  if (patches.size() < 2 || patches.size() > limit) return;
  const auto lower = [](const Patch& a, const Patch& b) { return std::less<>()(a.tile, b.tile); };
  if (patches.size() == 2) {
    // The usual case, with no branch to mispredict.
    const size_t first = lower(patches[1], patches[0]) ? 1 : 0;
    std::tie(patches[0], patches[1]) = std::pair(patches[first], patches[1 - first]);
  } else {
    std::sort(patches.begin(), patches.end(), lower);
  }
  auto last = patches.begin();
  for (auto patch = last + 1; patch != patches.end(); ++patch) {
    if (patch->tile == last->tile) {
      last->cells |= patch->cells;
    } else {
      *++last = *patch;
    }
  }
  patches.erase(last + 1, patches.end());
}

}  // namespace

Cover::Result Cover::Lock(const Grid& grid, const Region& region, size_t tile_limit) {
  const uint64_t additions = grid.additions_finished();
  FindInLockOrder(grid, region, tile_limit, patches_);
  if (patches_.size() > tile_limit) return Result::kTooLarge;
  Collect</*kLock=*/true>();

  // A tile that did not exist had no lock to take, so an entity may have moved there from a cell
  // that was not locked yet. Tiles are only ever added here, so the same number means the same
  // tiles.
  if (grid.additions_started() == additions) return Result::kLocked;
  FindInLockOrder(grid, region, kNoLimit, second_look_);
  if (second_look_.size() == patches_.size()) return Result::kLocked;
  Unlock();
  return Result::kRaced;
}

void Cover::Unlock() {
  for (const Cell* cell : held_) cell->lock().unlock_shared();
  held_ = {};
}

void Cover::Find(const Grid& grid, const Region& region) {
  FindInLockOrder(grid, region, kNoLimit, patches_);
  Collect</*kLock=*/false>();
}

template <bool kLock>
void Cover::Collect() {
  const size_t most = patches_.size() * Tile::kSide * Tile::kSide;
  if (cells_.size() < 2 * most) cells_.resize(2 * most);
  const Cell** const all = cells_.data();
  size_t count = 0;
  for (const Patch& patch : patches_) {
    for (uint32_t bits = patch.cells; bits != 0; bits &= bits - 1) {
      const Cell& cell = patch.tile->cells[std::countr_zero(bits)];
      __builtin_prefetch(&cell, 1);
      all[count++] = &cell;
    }
  }
  const Cell** const occupied = all + count;
  size_t occupied_count = 0;
  size_t entities = 0;
  for (const Cell* cell : Cells(all, count)) {
    if constexpr (kLock) cell->lock().lock_shared();
    occupied[occupied_count] = cell;
    occupied_count += cell->size() > 0 ? 1 : 0;
    entities += cell->size();
  }
  // After the locks, since taking one waits for every load before it.
  for (const Cell* cell : Cells(occupied, std::min(occupied_count, kMostCellsToPrefetch))) {
    cell->PrefetchColumns();
  }
  held_ = {all, kLock ? count : 0};
  occupied_ = {occupied, occupied_count};
  entity_count_ = entities;
}

}  // namespace nearfield::server
