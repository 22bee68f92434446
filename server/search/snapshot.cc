#include "server/search/snapshot.h"

#include <mutex>
#include <numeric>
#include <utility>

#include "server/columns/row_order.h"
#include "server/entities/stored_entity.h"

namespace nearfield::server {
namespace {

// The rows of a table, as they were copied out of a grid.
struct Copy {
  EntityTable table;
  double cell_size = 0;
  // Where each run of rows ends that belong in one cell of that size.
  Buffer<Row> run_ends;
};

Copy CopyOut(const Population& population, const Columns& columns) {
  Copy copy;
  copy.table.Reserve(population.size(), population.ids().type(), columns);
  const std::lock_guard alone(population.gate());
  copy.cell_size = population.grid().cell_size();
  for (const Tile* tile : population.grid().AllTiles()) {
    for (const Cell& cell : tile->cells) cell.PrefetchAll();
    for (const Cell& cell : tile->cells) {
      if (cell.size() == 0) continue;
      AppendEntities(cell, population.ids(), columns, copy.table);
      copy.run_ends.push_back(copy.table.size());
    }
  }
  if (population.grid().resizing()) {
    copy.run_ends.resize(copy.table.size());
    std::iota(copy.run_ends.begin(), copy.run_ends.end(), 1);
  }
  return copy;
}

// Each row goes under its entry in `keys`, or if there are none, under its own number.
void Index(const Copy& copy, const Buffer<Row>& keys, Grid& grid) {
  const EntityTable& table = copy.table;
  Row first = 0;
  Buffer<Key> run;
  for (const Row end : copy.run_ends) {
    Cell& cell = grid.HomeOf(table.position(first));
    const Slot start = cell.size();
    const Row count = end - first;
    run.resize(count);
    for (Row i = 0; i < count; ++i) run[i] = keys.empty() ? first + i : keys[first + i];
    if (start == 0 && !cell.holds_boxes()) {
      cell.Fill(run, &table[kX][first], &table[kY][first]);
    } else {
      if (start == 0) cell.Reserve(count);
      for (Row i = 0; i < count; ++i) cell.Add(run[i], table.position(first + i));
    }
    for (Row i = 0; !table[kTags].empty() && i < count; ++i) {
      cell.Set(CellColumn::kTags, start + i, table[kTags][first + i]);
    }
    first = end;
  }
}

}  // namespace

Snapshot::Snapshot(const Population& population, const Contents& contents)
    : space_(population.space()),
      version_(population.changes()),
      scales_(population.shared_scales()) {
  Columns columns = contents.columns;
  columns.position |= contents.indexed;
  Copy copy = CopyOut(population, columns);

  Buffer<Row> ranks;
  if (contents.sorted) {
    Buffer<Row> order;
    OrderById(copy.table.ids, order);
    table_.AppendRows(copy.table, order, columns);
    ranks.resize(order.size());
    for (Row rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  }
  if (contents.indexed) Index(copy, ranks, grid_.emplace(copy.cell_size));
  if (!contents.sorted) table_ = std::move(copy.table);
}

size_t Snapshot::BytesFor(const Population& population, const Contents& contents) {
  constexpr size_t kUsualIdBytes = kMaxIdBytes / 2;
  constexpr size_t kIndexedBytes = 64;
  const bool has_names = population.ids().type() == IdType::kString;
  const size_t table =
      population.size() * (contents.columns.FixedBytes() + (has_names ? kUsualIdBytes : 0)) +
      // A column that doubles is there twice for a moment.
      (contents.columns.data ? 2 * population.data_bytes() : 0);
  return table * (contents.sorted ? 2 : 1) +
         (contents.indexed ? population.size() * kIndexedBytes : 0);
}

std::optional<Row> Snapshot::Find(Id id) const {
  size_t low = 0;
  for (size_t high = size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (table_.ids[middle] < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == size() || table_.ids[low] != id) return std::nullopt;
  return static_cast<Row>(low);
}

}  // namespace nearfield::server
