#include "server/world/change_tracker.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "server/entities/stored_entity.h"

namespace nearfield::server {
namespace {

// How many rows are copied between two looks at whether a record is full.
constexpr size_t kRowsAtOnce = 256;

// Calls `visit` with each one of `parts`.
template <typename Visit>
void ForEachPart(Parts parts, Visit visit) {
  for (; parts != 0; parts &= parts - 1) visit(parts & -parts);
}

// Not of the position or the data.
const Column& ColumnOf(Parts part) { return kSchema[std::countr_zero(part)]; }

LogId LogOfPart(Parts part) {
  return part == kPositionPart ? kPositionLog : part == kDataPart ? kDataLog : ColumnOf(part).tag;
}

// If they are no longer listed, a save has all the data that is left.
size_t BytesOfRemovals(const Population& population) {
  const RemovalLog& removed = population.removed();
  return removed.bytes() + ((removed.unlisted() & kDataPart) != 0 ? population.data_bytes() : 0);
}

// What has changed in a population, and where.
class Survey {
 public:
  Survey(const Population& population, const Removals& removals) {
    for (Tile* tile : population.grid().AllTiles()) {
      for (Cell& cell : tile->cells) Add(cell);
    }
    for (const Parts held : removals.held) {
      Weight(kPositionPart) += kRemovalWeight;
      ForEachPart(held - kPositionPart, [&](Parts part) { Weight(part) += kRowWeight; });
    }
  }

  size_t& Weight(Parts part) { return weights_[std::countr_zero(part)]; }

  std::vector<Cell*> occupied;
  std::vector<Cell*> moved;
  std::vector<Cell*> written;

 private:
  void Add(Cell& cell) {
    if (cell.size() == 0) return;
    occupied.push_back(&cell);
    if (cell.has_marks()) moved.push_back(&cell);
    Weight(kPositionPart) += cell.CountMarked() * kRowWeight;
    if (!UnsavedParts::MayBeIn(cell)) return;
    written.push_back(&cell);
    for (Slot slot = 0; slot < cell.size(); ++slot) {
      const Parts parts = UnsavedParts::Of(cell, slot);
      ForEachPart(parts, [&](Parts part) { Weight(part) += kRowWeight; });
      if ((parts & kDataPart) != 0) Weight(kDataPart) += StoredData(cell, slot).view().size();
      if (const Outline* outline = OutlineIn(cell, slot);
          (parts & PartOf(kOutline)) != 0 && outline != nullptr)
        Weight(PartOf(kOutline)) += outline->wire_bytes();
    }
  }

  std::array<size_t, 64> weights_ = {};
};

// Copies one part of the entities that a save needs it of.
class PartCopier {
 public:
  PartCopier(Parts part, const IdTable& ids, LogWriter& log) : part_(part), ids_(ids), log_(log) {}

  void CopyRemovals(const Removals& removals) {
    Record& record = log_.record();
    for (size_t row = 0; row < removals.ids.size(); ++row) {
      if ((removals.held[row] & part_) == 0) continue;
      (part_ == kPositionPart ? record.removed : record.entities.ids).Add(removals.ids[row]);
      if (part_ == kDataPart) {
        record.entities.data.AddEmpty(1);
      } else if (part_ != kPositionPart) {
        record.entities[ColumnOf(part_)].push_back(0);
        record.entities.KeepOutlines();
      }
      log_.CutIfFull();
    }
  }

  void CopyCells(std::span<Cell* const> cells) {
    for (size_t index = 0; index < cells.size(); ++index) {
      if (index + 2 < cells.size()) cells[index + 2]->PrefetchAll();
      CopyCell(*cells[index]);
    }
  }

 private:
  void CopyCell(const Cell& cell) {
    EntityTable& table = log_.record().entities;
    // This is several times as quick as picking them.
    if (part_ == kPositionPart && cell.size() <= 16 * kRowsAtOnce &&
        (log_.folds_all() || cell.CountMarked() == cell.size())) {
      AppendEntities(cell, ids_, {.position = true}, table);
      return log_.CutIfFull();
    }
    for (Slot first = 0; first < cell.size(); first += step_) {
      const std::span<const Hit> slots = Pick(cell, first);
      if (slots.empty()) continue;
      Append(cell, slots, table);
      log_.CutIfFull();
    }
  }

  std::span<const Hit> Pick(const Cell& cell, Slot first) {
    size_t count = 0;
    const Slot end = std::min<Slot>(cell.size(), first + step_);
    for (Slot slot = first; slot < end; ++slot) {
      picked_[count] = slot;
      const bool needed = (!log_.folds_all() && HasChanged(cell, slot)) ||
                          (log_.folds_any() && log_.Folds(cell.key(slot)) && IsSet(cell, slot));
      count += needed ? 1 : 0;
    }
    return std::span(picked_).first(count);
  }

  bool HasChanged(const Cell& cell, Slot slot) const {
    return part_ == kPositionPart ? cell.IsMarked(slot)
                                  : (UnsavedParts::Of(cell, slot) & part_) != 0;
  }

  bool IsSet(const Cell& cell, Slot slot) const {
    if (part_ == kDataPart) return !StoredData(cell, slot).view().empty();
    return part_ == kPositionPart || cell.Get(ColumnOf(part_).in_cell, slot) != 0;
  }

  void Append(const Cell& cell, std::span<const Hit> slots, EntityTable& table) const {
    const Cell* const only = &cell;
    const Columns columns = {.position = part_ == kPositionPart, .data = part_ == kDataPart};
    AppendEntities({&only, 1}, slots, ids_, columns, table);
    if (columns.position || columns.data) return;
    const Column& column = ColumnOf(part_);
    Word* out = Extend(table[column], slots.size());
    for (const Hit slot : slots) *out++ = cell.Get(column.in_cell, SlotOf(slot));
    table.KeepOutlines();
  }

  const Parts part_;
  const Slot step_ = part_ == PartOf(kOutline) ? 1 : kRowsAtOnce;
  const IdTable& ids_;
  LogWriter& log_;
  std::array<Hit, kRowsAtOnce> picked_;
};

}  // namespace

void ChangeTracker::Capture(const Roster& roster, ChangeSet& save) {
  writers_.Capture(roster, saves_all(), schedules_[kWriterLog], save);
}

// Each entry is saved about once, so this log is only ever folded away.
void ChangeTracker::Capture(LaterChanges& later_changes, ChangeSet& save) {
  const auto [entries, are_all] = later_changes.Take(/*all=*/saves_all());
  LogWriter log(kLaterChangesLog, schedules_[kLaterChangesLog], {.changes_unknown = are_all}, save);
  for (size_t row = 0; row < entries.orders.size(); ++row) {
    log.record().later_changes.keys.Add(entries.keys[row]);
    log.record().later_changes.orders.push_back(entries.orders[row]);
    log.CutIfFull();
  }
  log.Finish();
}

void ChangeTracker::Capture(Population& population, ChangeSet& save) {
  removals_being_saved_ = BytesOfRemovals(population);
  const Removals removals = population.BeginSave();
  const std::shared_lock passing(population.gate());
  Survey survey(population, removals);
  ForEachPart(population.used_parts(), [&](Parts part) {
    const LogWriter::Sizes sizes = {
        .changed = survey.Weight(part),
        .live = population.size() * kRowWeight + (part == kDataPart ? population.data_bytes() : 0) +
                (part == PartOf(kOutline) ? population.outline_bytes() / 2 : 0),
        .changes_unknown = saves_all() || (removals.unlisted & part) != 0};
    if (sizes.changed == 0 && !sizes.changes_unknown) return;
    LogWriter log(LogOfPart(part), schedules_[LogOfPart(part)], sizes, save);
    PartCopier copier(part, population.ids(), log);
    if (!log.folds_all()) copier.CopyRemovals(removals);
    copier.CopyCells(log.folds_any()         ? survey.occupied
                     : part == kPositionPart ? survey.moved
                                             : survey.written);
    log.Finish();
  });
  for (Cell* cell : survey.moved) cell->ClearMarks();
  for (Cell* cell : survey.written) {
    const std::lock_guard writing(cell->lock());
    UnsavedParts::Clear(*cell);
  }
  for (const Record& record : save.records) MeasureIds(record);
  saves_all_ = false;
  if (schedules_.erase(kFormat1Log) == 0) return;
  save.folds_begun.push_back(kFormat1Log);
  save.folds_ended.push_back(kFormat1Log);
}

void ChangeTracker::Restore(const Record& record, size_t size, Population& population) {
  schedules_[record.log].Count(record);
  MeasureIds(record);
  const std::lock_guard alone(population.gate());
  // Only rows that are there can vouch for the size.
  population.ids().Reserve(std::min(size, 256 * (population.size() + record.entities.size())));
  const auto remove_all = [&](const IdList& ids) {
    const Remove remove = {.ids = ids.AsColumn(), .force = true};
    Edit edit;
    InSlices(ids.size(), [&](RowRange rows) { population.Apply(remove, rows, edit); });
  };
  remove_all(record.removed);
  if (record.log == kFormat1Log && population.size() > 0) remove_all(record.entities.ids);
  population.Restore(record.entities);
}

void ChangeTracker::EndRestore(std::span<const Writer> writers, Population& population) {
  writers_.Restore(writers);
  population.BeginSave();
  const std::lock_guard alone(population.gate());
  population.ids().FreeRetired();
  for (Tile* tile : population.grid().AllTiles()) {
    for (Cell& cell : tile->cells) cell.ClearMarks();
  }
}

size_t ChangeTracker::BytesToCapture(const Population& population) const {
  const size_t id =
      sizeof(Word) +
      (population.ids().type() == IdType::kString ? id_bytes_.load() / id_count_.load() : 0);
  const ColumnSet position = (kPosition - kOptionalColumns) | population.optional_columns();
  const size_t others = std::popcount(population.used_parts() - kPositionPart);
  // Each part has the id again. Until they are copied, the cells also say which have changed.
  const size_t row = id + (position & kPosition).size() * sizeof(Word) +
                     others * (id + sizeof(Word)) + (others > 0 ? sizeof(Parts) : 0);
  // With its share of a fold.
  const size_t data = 3 * std::max(population.unsaved_data_bytes(), Population::kMostUnsavedData) +
                      population.data_bytes() / LogWriter::kSlices;
  return population.size() * row + std::min(data, population.data_bytes()) +
         BytesOfRemovals(population) + removals_being_saved_;
}

void ChangeTracker::MeasureIds(const Record& record) {
  id_count_ += record.entities.ids.strings.size();
  id_bytes_ += record.entities.ids.strings.bytes();
}

}  // namespace nearfield::server
