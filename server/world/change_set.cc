#include "server/world/change_set.h"

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "server/entities/stored_entity.h"

namespace nearfield::server {
namespace {

// The columns that any of `cells` has.
Columns ColumnsOf(std::span<Cell* const> cells) {
  Columns columns = {.position = true};
  for (const Cell* cell : cells) {
    columns.data |= StoredData::MayBeIn(*cell);
    for (const Column& column : kAttributes - kFields)
      columns.*column.asked_by |= cell->Has(column.in_cell);
    for (size_t field = 0; field < kMostFields; ++field)
      columns.fields |= cell->Has(FieldColumn(field)) << field;
  }
  return columns;
}

// Copying all is several times as quick as picking this many.
bool IsMost(size_t some, size_t all) { return some * 5 >= all * 3; }

void ListMarked(const Cell& cell, Buffer<Hit>& marked) {
  marked.resize(cell.size());
  size_t count = 0;
  for (Slot slot = 0; slot < marked.size(); ++slot) {
    marked[count] = slot;
    count += cell.IsMarked(slot) ? 1 : 0;
  }
  marked.resize(count);
}

}  // namespace

// Either way, a base costs little more than the changes that led to it.
bool ChangeTracker::WantsBase(const Population& population) const {
  return later_bytes_ > base_bytes_ ||
         IsMost(population.changes() - changes_at_base_, population.size());
}

void ChangeTracker::Prepare(const Population& population) {
  const size_t rows =
      WantsBase(population) ? population.size() : population.changes() - changes_at_save_;
  const auto touch = [&](auto& column) {
    if (column.capacity() >= rows) return;
    column.assign(rows + rows / 8, 0);
    column.clear();
  };
  if (population.ids().type() == IdType::kInt) touch(prepared_.ids.integers);
  for (const Column& column : kLowCorner& ColumnsIn(population.space().kind()))
    touch(prepared_[column]);
}

void ChangeTracker::Capture(Population& population, ChangeSet& save) {
  std::optional<IdList> removed = population.TakeRemoved();
  save.base = !removed || WantsBase(population);
  save.entities = std::exchange(prepared_, {});
  changes_at_save_ = population.changes();
  if (save.base) {
    changes_at_base_ = population.changes();
  } else {
    save.removed = *std::move(removed);
  }

  const std::shared_lock passing(population.gate());
  std::vector<Cell*> cells;
  for (Tile* tile : population.grid().AllTiles()) {
    for (Cell& cell : tile->cells) {
      if (cell.size() > 0 && (save.base || cell.has_marks())) cells.push_back(&cell);
    }
  }
  const Columns columns = ColumnsOf(cells);
  if (save.base)
    save.entities.Reserve(population.size(), population.ids().type(),
                          columns.numbers() - (kOptionalColumns - population.optional_columns()));
  Buffer<Hit> marked;
  for (size_t index = 0; index < cells.size(); ++index) {
    if (index + 2 < cells.size()) cells[index + 2]->PrefetchAll();
    Cell& cell = *cells[index];
    if (!save.base) ListMarked(cell, marked);
    if (save.base || IsMost(marked.size(), cell.size())) {
      AppendEntities(cell, population.ids(), columns, save.entities);
    } else {
      AppendEntities({&cells[index], 1}, marked, population.ids(), columns, save.entities);
    }
    cell.ClearMarks();
  }
  Count(save);
}

void ChangeTracker::Replay(std::span<const ChangeSet> saves, Population& population) {
  const std::lock_guard alone(population.gate());
  population.grid().BeginResize(saves.back().cell_size);
  population.grid().EndResize();
  population.ids().Reserve(saves.front().entities.size());
  for (const ChangeSet& save : saves) {
    const Remove remove = {.ids = save.removed.AsColumn(), .force = true};
    Edit edit;
    InSlices(remove.ids.size(), [&](RowRange rows) { population.Apply(remove, rows, edit); });
    InSlices(save.entities.size(), [&](RowRange rows) { population.Restore(save.entities, rows); });
    if (save.base) changes_at_base_ = population.changes();
    Count(save);
  }
  changes_at_save_ = population.changes();
  population.TakeRemoved();
}

void ChangeTracker::Count(const ChangeSet& save) {
  constexpr size_t kFixedBytes = 400;
  size_t bytes = kFixedBytes + save.removed.bytes() + save.entities.Bytes();
  for (const Writer& writer : save.roster.writers) bytes += kFixedBytes + writer.mailbox.bytes();
  later_bytes_ = save.base ? 0 : later_bytes_ + bytes;
  if (save.base) base_bytes_ = bytes;
}

}  // namespace nearfield::server
