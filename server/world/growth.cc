#include "server/world/growth.h"

#include <algorithm>
#include <shared_mutex>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace nearfield::server {
namespace {

template <typename Visit>
void ForEachPut(const Batch& batch, Visit visit) {
  for (const Group& group : batch.groups) {
    if (const Put* put = std::get_if<Put>(&group)) visit(*put);
  }
}

// The columns that `put` makes cells have, other than those that are `known`.
ColumnSet NewColumns(const Put& put, ColumnSet known) {
  ColumnSet found;
  for (const Column& column : put.numbers.filled(kStored - known)) {
    // Zeros take no room, except in a position.
    bool needed = (kLowCorner | kHighCorner).Has(column);
    for (size_t row = 0; !needed && row < put.ids.size(); ++row) {
      needed = put.numbers[column][row] != 0;
    }
    if (needed) found |= column;
  }
  if (found.Has(kLifetime)) found |= kEndOfLifetime;
  if (found.Has(kLifetime) || found.Has(kTtl)) found |= kDeadline;
  return put.own ? found | kOwner : found;
}

// With its columns and ids, and nothing counted.
Growth Uncounted(const Batch& batch, const Census& now) {
  Growth growth;
  ForEachPut(batch, [&](const Put& put) {
    growth.columns |= NewColumns(put, now.columns | growth.columns);
    if (!put.may_add()) return;
    for (const std::string_view id : put.ids.strings) {
      growth.longest_id = std::max(growth.longest_id, id.size());
    }
  });
  return growth;
}

// A third of the memory of the key itself. Two tiles that share one only count as one.
size_t HashOf(const TileKey& key) {
  return absl::Hash<std::tuple<int64_t, int64_t, int64_t>>()({key.sheet, key.row, key.column});
}

// The tiles that a batch fills once the cell size has followed its density. Upkeep goes by the
// typical entity. This stops sooner, when an eighth of them have company, and so errs high.
size_t TilesOnceSized(const Batch& batch, const Space& space, double cell_size) {
  for (;; cell_size *= 2) {
    const Lattice lattice(cell_size, space);
    absl::flat_hash_map<size_t, uint32_t> counts;
    size_t rows = 0;
    ForEachPut(batch, [&](const Put& put) {
      for (size_t row = 0; put.may_add() && row < put.ids.size(); ++row, ++rows) {
        ++counts[HashOf(lattice.TileOf(space.Place(put.position(row)).in_grid))];
      }
    });
    size_t in_company = 0;
    for (const auto& [tile, count] : counts) in_company += count >= Tile::kCells ? count : 0;
    if (8 * in_company >= rows || cell_size >= Grid::kMaxCellSize) return counts.size();
    // Far from it, single steps would take long.
    if (counts.size() > rows - rows / 100) cell_size *= 8;
  }
}

class GrowthCounter {
 public:
  GrowthCounter(const Population& population, Growth& growth)
      : population_(population), growth_(growth) {}

  void Count(const Put& put) {
    if (!put.has_position() && !put.has_radius() && !put.data) return;
    InSlices(put.ids.size(), [&](RowRange rows) {
      const std::shared_lock passing(population_.gate());
      for (size_t row = rows.first; row < rows.last; ++row) Count(put, row);
    });
  }

 private:
  void Count(const Put& put, size_t row) {
    const Grid& grid = population_.grid();
    const bool builds_on_old =
        put.has_position() ? !put.has_radius() && grid.may_hold_balls() : put.has_radius();
    const size_t data = put.data ? (*put.data)[row].size() : 0;
    old_.Truncate(0);
    const Outline* const outline = put.outline(row);
    const Columns compared = {
        .position = builds_on_old, .data = data > 0, .outline = outline != nullptr};
    const bool exists = population_.Get(put.ids[row], compared, old_);
    if (!exists && !put.may_add()) return;
    growth_.entities += exists ? 0 : 1;
    growth_.data_bytes += data - std::min(data, old_.data.bytes());
    if (outline != nullptr) {
      const size_t had = old_.outline(0) == nullptr ? 0 : old_.outline(0)->bytes();
      growth_.outline_bytes += outline->bytes() - std::min(outline->bytes(), had);
    }
    if (!put.has_position() && !put.has_radius()) return;

    const Shape shape = exists && builds_on_old ? Reshaped(old_.position(0), put, row, grid.space())
                                                : put.position(row);
    const TileKey tile = grid.lattice().TileOf(grid.space().Place(shape).in_grid);
    if (grid.lattice().tiles().Find(tile) == nullptr && new_tiles_.insert(HashOf(tile)).second) {
      ++growth_.tiles;
    }
  }

  const Population& population_;
  Growth& growth_;
  EntityTable old_;
  absl::flat_hash_set<size_t> new_tiles_;
};

}  // namespace

Growth Growth::AtMost(const Batch& batch, const Census& now) {
  Growth growth = Uncounted(batch, now);
  ForEachPut(batch, [&](const Put& put) {
    if (put.may_add()) growth.entities += put.ids.size();
    if (put.has_position() || put.has_radius()) growth.tiles += put.ids.size();
    if (put.data) growth.data_bytes += put.data->bytes();
    growth.outline_bytes += put.OutlineBytes();
  });
  return growth;
}

Growth Growth::Counted(const Batch& batch, const Census& now, const Population& population,
                       bool sizes_cells) {
  constexpr size_t kFewTiles = 1000;
  Growth growth = Uncounted(batch, now);
  GrowthCounter counter(population, growth);
  ForEachPut(batch, [&](const Put& put) { counter.Count(put); });
  // The present cell size says little about entities that far outnumber those it was chosen for.
  if (sizes_cells && growth.tiles > kFewTiles && growth.entities >= 3 * now.entities) {
    const size_t sized = TilesOnceSized(batch, population.space(), population.grid().cell_size());
    growth.tiles = std::min(growth.tiles, sized + now.entities);
  }
  return growth;
}

Census Growth::AddedTo(Census census) const {
  census.entities += entities;
  census.tiles += tiles;
  census.data_bytes += data_bytes;
  census.outline_bytes += outline_bytes;
  census.columns |= columns;
  census.longest_id = std::max(census.longest_id, longest_id);
  return census;
}

}  // namespace nearfield::server
