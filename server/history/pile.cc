#include "server/history/pile.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "server/columns/row_order.h"

namespace nearfield::server {
namespace {

// A smaller pile is scanned about as quickly as it could be searched.
constexpr size_t kFewestToIndex = 1024;
constexpr int kScansForAnIndex = 8;

// With fewer, its tiles would outweigh a grid's entities.
constexpr size_t kFewestInTile = 64;

}  // namespace

size_t Pile::bytes() const {
  size_t bytes = sizeof(Pile) + outline_bytes_ + sealed_bytes_ +
                 (cells_.capacity() + chunks_.capacity() + by_mover_.capacity()) * sizeof(Word);
  for (const Cell* cell : open_) bytes += cell == nullptr ? 0 : cell->bytes();
  return bytes;
}

Cell& Pile::NewChunk(Extent extent) {
  Cell& chunk = *chunks_.emplace_back(std::make_unique<Cell>());
  cells_.push_back(&chunk);
  chunk.SetForm({space_->kind(), extent});
  // The first grows as it fills, since most piles of a small world never need it all.
  if (Cell* full = open_[static_cast<size_t>(extent)]) {
    full->ShrinkToFit();
    sealed_bytes_ += full->bytes();
    chunk.Reserve(kMostInChunk);
  }
  return chunk;
}

void Pile::AddPoints(std::span<const Key> keys, const Word* x, const Word* y) {
  for (size_t done = 0; done < keys.size();) {
    Cell& cell = ChunkWithRoom(Extent::kPoint);
    const size_t count = std::min<size_t>(keys.size() - done, kMostInChunk - cell.size());
    cell.AddPoints(keys.subspan(done, count), x + done, y + done);
    done += count;
  }
  size_ += keys.size();
}

void Pile::Keep(const Outline* outline, Cell& cell, Slot slot) {
  cell.Set(CellColumn::kOutline, slot, outlines_.emplace_back(outline).get());
  outline_bytes_ += outline->bytes();
}

void Pile::Seal() {
  sealed_ = true;
  for (Cell* cell : std::exchange(open_, {})) {
    if (cell == nullptr) continue;
    cell->ShrinkToFit();
    sealed_bytes_ += cell->bytes();
  }
}

bool Pile::WantsIndex(int& scans) const {
  return size_ >= kFewestToIndex && ++scans >= kScansForAnIndex;
}

bool Pile::Find(const Region& region, double cell_size, Cover& cover) {
  const bool indexes = !grid_ && WantsIndex(scans_);
  if (indexes) {
    Seal();
    while (!TryIndex(std::min(cell_size, Grid::kMaxCellSize))) cell_size *= 2;
  }
  grid_ ? cover.Find(*grid_, region) : cover.Take(cells_);
  return indexes;
}

// Fails if the cells are too small.
bool Pile::TryIndex(double cell_size) {
  auto grid = std::make_unique<Grid>(cell_size, *space_);
  Buffer<Cell*> homes;
  homes.reserve(size_);
  for (const Cell* chunk : cells_) {
    for (Slot slot = 0; slot < chunk->size(); ++slot) {
      homes.push_back(chunk->form().code() == 0 ? &grid->HomeOfPoint<2>(chunk->corner(slot))
                                                : &grid->HomeOf(chunk->footprint(slot)));
    }
    if (grid->tile_count() > size_ / kFewestInTile && cell_size < Grid::kMaxCellSize) return false;
  }
  absl::flat_hash_map<Cell*, uint32_t> counts;
  for (Cell* home : homes) ++counts[home];
  for (const auto& [cell, count] : counts) cell->Reserve(count);
  auto home = homes.begin();
  for (const Cell* chunk : cells_) {
    for (Slot slot = 0; slot < chunk->size(); ++slot)
      (*home++)->AddFrom(*chunk, slot, chunk->footprint(slot));
  }
  grid_ = std::move(grid);
  chunks_ = decltype(chunks_)();
  cells_.clear();
  by_mover_.clear();
  sealed_bytes_ = grid_->tile_count() * 2 * sizeof(Tile);
  for (const auto& [cell, count] : counts) sealed_bytes_ += cells_.emplace_back(cell)->bytes();
  return true;
}

std::span<const Spot> Pile::SpotsOf(MoverNumber mover) {
  spots_.clear();
  rested_ = false;
  if (by_mover_.empty() && WantsIndex(look_ups_)) IndexByMover();
  if (by_mover_.empty()) {
    for (const Cell* cell : cells_) {
      cell->ForEachKey([&](Key key, Slot slot) {
        if (MoverIn(key) == mover) spots_.push_back({cell, slot});
      });
    }
    return spots_;
  }
  for (auto word = std::ranges::lower_bound(by_mover_, KeyFor(mover, 0));
       word != by_mover_.end() && MoverIn(*word) == mover; ++word) {
    const auto row = static_cast<uint32_t>(*word);
    const auto end = std::ranges::upper_bound(cell_ends_, row);
    const Cell* const cell = cells_[end - cell_ends_.begin()];
    spots_.push_back({cell, row - (*end - cell->size())});
  }
  return spots_;
}

void Pile::IndexByMover() {
  Seal();
  by_mover_.reserve(size_);
  cell_ends_.clear();
  for (const Cell* cell : cells_) {
    cell->ForEachKey(
        [&](Key key, Slot) { by_mover_.push_back(KeyFor(MoverIn(key), by_mover_.size())); });
    cell_ends_.push_back(by_mover_.size());
  }
  SortWords(by_mover_);
}

bool Pile::Rest() {
  if (std::exchange(rested_, true)) {
    by_mover_ = Buffer<uint64_t>();
    look_ups_ = 0;
  }
  return !by_mover_.empty();
}

void Pile::Renumber(Renumbering renumbering) {
  by_mover_.clear();
  Buffer<Key> keys;
  for (const Cell* cell : cells_) {
    keys.clear();
    cell->ForEachKey([&](Key key, Slot) {
      const MoverNumber mover = MoverIn(key);
      keys.push_back(mover == kNoMover ? key : KeyFor(renumbering[mover], key));
    });
    // The cells are its own.
    const_cast<Cell*>(cell)->Fill(CellColumn::kKey, keys.data());
  }
}

}  // namespace nearfield::server
