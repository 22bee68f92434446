#include "server/index/tile_directory.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <shared_mutex>

namespace nearfield::server {

TileDirectory::TileDirectory(SpaceKind space) : space_(space) { Rehash(); }

void TileDirectory::VisitRange(const TileKey& first, const TileKey& last,
                               absl::FunctionRef<bool(Tile&)> visit) const {
  const std::shared_lock reading(lock_);
  for (auto it = tiles_.lower_bound(first); it != tiles_.end() && it->first <= last;) {
    const TileKey& key = it->first;
    if (key.row < first.row) {
      it = tiles_.lower_bound({key.sheet, first.row, first.column});
    } else if (key.row > last.row) {
      it = tiles_.lower_bound({key.sheet + 1, first.row, first.column});
    } else if (key.column < first.column) {
      it = tiles_.lower_bound({key.sheet, key.row, first.column});
    } else if (key.column > last.column) {
      it = tiles_.lower_bound({key.sheet, key.row + 1, first.column});
    } else {
      if (!visit(*it->second)) return;
      ++it;
    }
  }
}

std::vector<Tile*> TileDirectory::All() const {
  const std::shared_lock reading(lock_);
  std::vector<Tile*> all;
  all.reserve(tiles_.size());
  for (const auto& [key, tile] : tiles_) all.push_back(tile.get());
  return all;
}

void TileDirectory::FreeEmptyTiles() {
  absl::erase_if(tiles_, [](const auto& entry) {
    const auto& cells = entry.second->cells;
    return std::all_of(cells.begin(), cells.end(), [](const Cell& c) { return c.size() == 0; });
  });
  uint64_t levels = 0;
  for (const auto& [key, tile] : tiles_) levels |= uint64_t{1} << key.level();
  levels_ = levels;
  size_ = tiles_.size();
  tables_.clear();
  Rehash();
}

Tile& TileDirectory::Add(const TileKey& key) {
  const std::lock_guard writing(lock_);
  if (Tile* added_meanwhile = Find(key)) return *added_meanwhile;

  auto owned = std::make_unique<Tile>();
  Tile& tile = *owned;
  tile.key = key;
  const Extent extent = key.level() == 0                ? Extent::kPoint
                        : key.level() < kFirstBallLevel ? Extent::kBox
                                                        : Extent::kBall;
  for (Cell& cell : tile.cells) cell.SetForm({space_, extent});
  tiles_.emplace(key, std::move(owned));
  size_ = tiles_.size();

  ++additions_started_;
  levels_ |= uint64_t{1} << key.level();
  if (tiles_.size() * 4 > tables_.back()->mask) {
    Rehash();
  } else {
    tables_.back()->Insert(&tile);
  }
  ++additions_finished_;
  return tile;
}

void TileDirectory::MakeRoomFor(int level, double radius) {
  if (radius <= greatest_radius(level)) return;
  const std::lock_guard writing(lock_);
  ++additions_started_;
  // With a little to spare, so that a ball that grows seldom disturbs a query.
  greatest_radii_[level - kFirstBallLevel] = std::max(greatest_radius(level), radius * 1.0625);
  ++additions_finished_;
}

void TileDirectory::Rehash() {
  // At most a quarter full, since each probe after the first is a branch mispredicted.
  const size_t slots = std::bit_ceil(tiles_.size() * 6 + 8);
  auto table = std::make_unique<Table>(Table{slots - 1, std::vector<std::atomic<Tile*>>(slots)});
  for (const auto& [key, tile] : tiles_) table->Insert(tile.get());
  table_.store(tables_.emplace_back(std::move(table)).get(), std::memory_order_release);
}

void TileDirectory::Table::Insert(Tile* tile) {
  size_t i = Home(tile->key, *this);
  while (slots[i & mask].load(std::memory_order_relaxed) != nullptr) ++i;
  slots[i & mask].store(tile, std::memory_order_release);
}

}  // namespace nearfield::server
