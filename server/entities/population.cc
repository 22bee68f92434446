#include "server/entities/population.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "server/entities/stored_entity.h"

namespace nearfield::server {
namespace {

// For how many rows at a time the id table is prefetched, and then the cells that it names.
constexpr size_t kBurst = 64;

// In a cell up to this size, searching for an entity costs less than keeping its hint right.
constexpr uint32_t kMostToSearch = 128;

// Until the spacing has been measured.
constexpr double kUsualSpacingsInCell = 6;

// Bounds suggest a scale. Either way the size follows the density once there are a few entities.
double FirstCellSize(const WorldSettings& settings) {
  if (settings.cell_size != 0) return settings.cell_size;
  if (settings.space_kind == SpaceKind::kEarth) return 10'000;
  if (!settings.bounds) return 64;
  return std::clamp(settings.bounds->Size().LargestPart() / 4, Grid::kMinCellSize,
                    Grid::kMaxCellSize);
}

// What becomes of the shape `old` in a put that has a position or a radius, but not both.
Shape Reshaped(const Shape& old, const Put& put, size_t row, const Space& space) {
  if (put.has_position()) {
    const Box box = put.position(row);
    return {box, box.IsPoint() ? old.radius : 0};
  }
  const double radius = put.radius(row);
  return {radius > 0 ? Box::At(space.Middle(old)) : Box(old), radius};
}

}  // namespace

// An entity that filled a hole in a crowded cell. Its hint is put right once the locks are gone.
struct Population::Filler {
  Location location;
  IdTable::Handle handle;
};

// What is learned of a row a little before its turn, with no lock.
struct Population::Lead {
  size_t row;
  uint64_t hash;
  Location likely;
  Cell* home;        // Of the position, if that has been looked up.
  Footprint placed;  // If the row has a position.
};

// What some rows did, kept aside so that threads do not contend for the totals.
struct Population::Tally {
  Edit& edit;
  OwnedEntities& owned;
  ColumnSet attributes;  // Those that the put has.
  double now = Seconds(edit.now);
  int64_t added = 0;
  int64_t data_bytes = 0;
  double earliest_deadline = kInfinity;

  // If so, the row is listed as refused.
  bool Refuses(const Put& put, size_t row, const Cell& cell, Slot slot) {
    const Owner owner = cell.Get(kOwner.in_cell, slot);
    if (owner == kNobody || owner == edit.author) return false;
    edit.outcome.refused.Add(put.ids[row]);
    return true;
  }

  void Claim(Id id, Cell& cell, Slot slot) {
    if (edit.claims != nullptr) return edit.claims->Add(id);
    cell.Set(kOwner.in_cell, slot, edit.author);
    owned.Pass(cell.key(slot), kNobody, edit.author);
  }

  [[gnu::always_inline]] void WriteAttributes(const Put& put, size_t row, Cell& cell, Slot slot) {
    cell.Mark(slot);
    if (put.own && cell.Get(kOwner.in_cell, slot) == kNobody) Claim(put.ids[row], cell, slot);
    for (const Column& column : attributes) {
      const NumberColumn& values = put.numbers[column];
      // Adding 0 turns -0 into 0.
      cell.Set(column.in_cell, slot,
               column.legal ? std::bit_cast<Word>(values.Real(row) + 0.0) : values[row]);
    }
    if (put.data) data_bytes += StoredData::Set(cell, slot, (*put.data)[row]);
    if (cell.Has(kTtl.in_cell) || cell.Has(kLifetime.in_cell)) SetDeadline(cell, slot);
  }

  // Every put restarts the time to live, but only one that gives a lifetime starts that.
  void SetDeadline(Cell& cell, Slot slot) {
    const auto end_of = [&](const Column& duration) {
      const auto seconds = cell.Get<double>(duration.in_cell, slot);
      return seconds > 0 ? now + seconds : 0.0;
    };
    if (attributes.Has(kLifetime)) cell.Set(kEndOfLifetime.in_cell, slot, end_of(kLifetime));
    const auto fixed = cell.Get<double>(kEndOfLifetime.in_cell, slot);
    const double restarted = end_of(kTtl);
    const double deadline =
        fixed == 0 || restarted == 0 ? fixed + restarted : std::min(fixed, restarted);
    cell.Set(kDeadline.in_cell, slot, deadline);
    if (deadline != 0) earliest_deadline = std::min(earliest_deadline, deadline);
  }
};

Population::Population(const WorldSettings& settings, bool logs_removals)
    : all_fields_(settings.all_fields()),
      grid_(FirstCellSize(settings), settings.space()),
      ids_(settings.id_type),
      scales_(std::make_shared<Scales>(grid_.cell_size() / kUsualSpacingsInCell, space())),
      logs_removals_(logs_removals) {}

Population::~Population() {
  for (Tile* tile : grid_.AllTiles()) {
    for (Cell& cell : tile->cells) {
      if (!StoredData::MayBeIn(cell)) continue;
      for (Slot slot = 0; slot < cell.size(); ++slot) StoredData::Set(cell, slot, {});
    }
  }
}

// They are too large to set up afresh for each slice.
std::span<Population::Lead> Population::ThisThreadsLeads() {
  thread_local std::array<Lead, kBurst> leads;
  return leads;
}

// Calls prepare(lead) and later visit(lead) for each row, by when the memory that it will touch is
// on its way.
template <typename Prepare, typename Visit>
void Population::ForEachRow(const IdColumn& ids, RowRange rows, Prepare prepare, Visit visit) {
  const std::span<Lead> leads = ThisThreadsLeads();
  // In bursts, since taking a lock waits for every load before it, prefetches included.
  for (size_t row = rows.first; row < rows.last;) {
    const std::span<Lead> burst = leads.first(std::min(kBurst, rows.last - row));
    for (Lead& lead : burst) {
      lead.row = row;
      lead.hash = IdTable::Hash(ids[row]);
      lead.likely = {};
      ids_.Prefetch(lead.hash);
      ++row;
    }
    for (Lead& lead : burst) {
      if (!ids.integers.empty()) lead.likely = ids_.Peek(ids.integers[lead.row], lead.hash);
      if (!lead.likely.empty()) lead.likely.cell().PrefetchRow(lead.likely.hint());
      prepare(lead);
    }
    for (Lead& lead : burst) visit(lead);
  }
}

template <typename Visit>
void Population::ForEachRow(const IdColumn& ids, RowRange rows, Visit visit) {
  ForEachRow(
      ids, rows, [](Lead&) {}, [&](const Lead& lead) { visit(lead.row, lead.hash); });
}

// Most moves stay in their cell. An entity that is found there cannot leave while the cell is
// locked, so its stripe is not needed. Returns false if it is not where it seemed to be.
[[gnu::always_inline]] inline bool Population::MoveInPlace(const Put& put, const Lead& lead,
                                                           Tally& tally) {
  if (lead.likely.empty() || &lead.likely.cell() != lead.home) return false;
  Cell& cell = *lead.home;
  const Slot slot = lead.likely.hint();
  const std::lock_guard writing(cell.lock());
  if (!cell.IsAt(put.ids.integers[lead.row], slot)) return false;
  if (tally.Refuses(put, lead.row, cell, slot)) return true;
  cell.SetPosition(slot, lead.placed);
  tally.WriteAttributes(put, lead.row, cell, slot);
  return true;
}

// Of an entity that exists.
[[gnu::always_inline]] inline void Population::ChangeRow(const Put& put, Lead& lead,
                                                         IdTable::Hold& hold, Filler& filler,
                                                         Tally& tally) {
  Cell& from = hold.location().cell();
  // Then its home is known only once its cell is locked.
  const bool builds_on_old =
      put.has_position() ? !put.has_radius() && from.holds_balls() : put.has_radius();
  Cell* to = builds_on_old || !put.has_position() ? &from
             : lead.home != nullptr               ? lead.home
                                                  : &grid_.HomeOf(lead.placed);
  while (true) {
    // Lock both cells before touching either, or a query could see the entity in neither.
    const CellPairLock writing(from, *to);
    Slot slot = hold.FindSlot();
    if (tally.Refuses(put, lead.row, from, slot)) return;
    if (builds_on_old) {
      lead.placed = space().Place(Reshaped(from.position(slot), put, lead.row, space()));
      Cell* const home = &grid_.HomeOf(lead.placed);
      if (std::exchange(to, home) != home) continue;
    }
    if (to != &from) {
      Vacate(from, std::exchange(slot, to->AddFrom(from, slot, lead.placed)), filler);
    } else if (put.has_position() || builds_on_old) {
      to->SetPosition(slot, lead.placed);
    }
    tally.WriteAttributes(put, lead.row, *to, slot);
    return hold.Set({*to, slot});
  }
}

void Population::PutRow(const Put& put, Lead& lead, Tally& tally) {
  const Id id = put.ids[lead.row];
  Filler filler;
  if (IdTable::Hold hold(ids_, id, lead.hash); hold.found()) {
    ChangeRow(put, lead, hold, filler, tally);
  } else if (put.may_add()) {
    Cell& home = lead.home != nullptr ? *lead.home : grid_.HomeOf(lead.placed);
    const Key key = hold.Insert(id);
    const std::lock_guard writing(home.lock());
    const Slot slot = home.Add(key, lead.placed);
    tally.WriteAttributes(put, lead.row, home, slot);
    hold.Set({home, slot});
    ++tally.added;
  } else {
    tally.edit.outcome.absent.Add(id);
  }
  if (!filler.location.empty()) RepairHint(filler);
}

void Population::Apply(const Put& put, RowRange rows, Edit& edit) {
  const ColumnSet given = put.numbers.filled();
  NoteColumns(given);
  Tally tally = {edit, owned_, given & kAttributes};
  const bool may_keep_radii = !put.has_radius() && grid_.may_hold_balls();
  space().Visit([&]<typename Surface>(const Surface& surface) __attribute__((noinline)) {
    const auto find_home = [&](Lead & lead) __attribute__((always_inline)) {
      lead.home = nullptr;
      if (!put.has_position()) return;
      surface.Place(put.position<Surface::kDimensions>(lead.row), lead.placed);
      // A row that will be skipped, or go among the balls, should leave no empty tile behind.
      if (lead.likely.empty() ? put.update_only || may_keep_radii
                              : may_keep_radii && lead.likely.cell().holds_balls()) {
        return;
      }
      lead.home = &grid_.HomeOf<Surface::kGridAxes>(lead.placed);
      if (lead.likely.empty() || &lead.likely.cell() != lead.home)
        lead.home->PrefetchRow(lead.home->size());
    };
    ForEachRow(
        put.ids, rows, find_home, [&](Lead & lead) __attribute__((always_inline)) {
          if (!MoveInPlace(put, lead, tally)) PutRow(put, lead, tally);
        });
  });
  changes_ += rows.size();
  if (tally.added != 0) size_ += tally.added;
  if (tally.data_bytes != 0) data_bytes_ += tally.data_bytes;
  CountTiles();
  NoteDeadline(tally.earliest_deadline);
}

template <typename Condition>
bool Population::RemoveIf(IdTable::Hold& hold, Filler& filler, Condition condition) {
  if (!hold.found()) return false;
  {
    Cell& cell = hold.location().cell();
    const std::lock_guard writing(cell.lock());
    const Slot slot = hold.FindSlot();
    if (!condition(cell, slot)) return false;
    owned_.Pass(hold.key(), cell.Get(kOwner.in_cell, slot), kNobody);
    if (StoredData::MayBeIn(cell)) data_bytes_ += StoredData::Set(cell, slot, {});
    Vacate(cell, slot, filler);
  }
  hold.Erase();
  return true;
}

void Population::Apply(const Remove& remove, RowRange rows, Edit& edit) {
  int64_t removed = 0;
  IdList logged;
  ForEachRow(remove.ids, rows, [&](size_t row, uint64_t hash) {
    const Id id = remove.ids[row];
    Owner owner = kNobody;
    const auto allowed = [&](const Cell& cell, Slot slot) {
      owner = cell.Get(kOwner.in_cell, slot);
      if (owner == kNobody || owner == edit.author || remove.force) return true;
      edit.outcome.refused.Add(id);
      return false;
    };
    Filler filler;
    if (IdTable::Hold hold(ids_, id, hash); !RemoveIf(hold, filler, allowed)) return;
    RepairHint(filler);
    ++removed;
    if (logs_removals_) logged.Add(id);
    if (remove.report_removed) edit.outcome.removed.Add(id);
    if (owner != kNobody && owner != edit.author) edit.lost[owner].Add(id);
  });
  LogRemoved(logged);
  changes_ += removed;
  size_ -= removed;
}

void Population::HandOver(const IdColumn& ids, RowRange rows, std::optional<Owner> to, Edit& edit) {
  ForEachRow(ids, rows, [&](size_t row, uint64_t hash) {
    const IdTable::Hold hold(ids_, ids[row], hash);
    if (!hold.found()) return edit.outcome.absent.Add(ids[row]);
    Cell& cell = hold.location().cell();
    const std::lock_guard writing(cell.lock());
    const Slot slot = hold.FindSlot();
    if (!to || cell.Get(kOwner.in_cell, slot) != edit.author)
      return edit.outcome.refused.Add(ids[row]);
    cell.Set(kOwner.in_cell, slot, *to);
    owned_.Pass(hold.key(), edit.author, *to);
    cell.Mark(slot);
    if (*to != kNobody && *to != edit.author) edit.gained[*to].Add(ids[row]);
  });
}

void Population::Apply(const Group& group, RowRange rows, std::optional<Owner> to, Edit& edit) {
  const std::shared_lock passing(gate_);
  if (const auto* put = std::get_if<Put>(&group)) return Apply(*put, rows, edit);
  if (const auto* remove = std::get_if<Remove>(&group)) return Apply(*remove, rows, edit);
  HandOver(IdsOf(group), rows, to, edit);
}

std::optional<Owner> Population::OwnerOf(Id id) const {
  const IdTable::Hold hold(ids_, id, IdTable::Hash(id));
  if (!hold.found()) return std::nullopt;
  const Cell& cell = hold.location().cell();
  const std::shared_lock reading(cell.lock());
  return cell.Get(kOwner.in_cell, hold.FindSlot());
}

void Population::Expire(IdTable::Handle handle, absl::Time now) {
  IdList logged;
  const auto expired = [&](const Cell& cell, Slot slot) {
    if (logs_removals_) logged.Add(ids_.IdOf(cell.key(slot)));
    const auto deadline = cell.Get<double>(kDeadline.in_cell, slot);
    return deadline != 0 && deadline <= Seconds(now);
  };
  Filler filler;
  if (IdTable::Hold hold(ids_, handle); !RemoveIf(hold, filler, expired)) return;
  RepairHint(filler);
  LogRemoved(logged);
  ++changes_;
  --size_;
}

void Population::Restore(const EntityTable& table, RowRange rows) {
  const IdColumn ids = table.ids.AsColumn(rows.first, rows.last);
  const ColumnSet attributes = table.filled(kAttributes);
  NoteColumns(table.filled());
  ForEachRow(ids, {0, rows.size()}, [&](size_t index, uint64_t hash) {
    const size_t row = rows.first + index;
    Filler filler;
    const auto replaced = [](const Cell&, Slot) { return true; };
    if (IdTable::Hold old(ids_, ids[index], hash); RemoveIf(old, filler, replaced)) --size_;
    RepairHint(filler);

    IdTable::Hold hold(ids_, ids[index], hash);
    const Footprint placed = space().Place(table.position(row));
    Cell& cell = grid_.HomeOf(placed);
    const std::lock_guard writing(cell.lock());
    const Slot slot = cell.Add(hold.Insert(ids[index]), placed);
    hold.Set({cell, slot});
    for (const Column& column : attributes) cell.Set(column.in_cell, slot, table[column][row]);
    if (!table.data.empty()) data_bytes_ += StoredData::Set(cell, slot, table.data[row]);
    const auto deadline = cell.Get<double>(kDeadline.in_cell, slot);
    if (deadline != 0) NoteDeadline(deadline);
    owned_.Pass(cell.key(slot), kNobody, cell.Get(kOwner.in_cell, slot));
  });
  changes_ += rows.size();
  size_ += static_cast<int64_t>(rows.size());
  CountTiles();
}

void Population::NoteColumns(ColumnSet columns) {
  columns = (columns & kOptionalColumns) | (columns.Has(kLifetime) ? kEndOfLifetime : ColumnSet());
  ColumnSet known = optional_columns();
  while (!(columns - known).empty() &&
         !optional_columns_.compare_exchange_weak(known, known | columns)) {
  }
}

void Population::LogRemoved(const IdList& ids) {
  if (ids.empty()) return;
  const std::lock_guard lock(removed_mutex_);
  if (removed_ && removed_->size() > size() + kMostRows) removed_.reset();
  for (size_t row = 0; removed_ && row < ids.size(); ++row) removed_->Add(ids[row]);
}

std::optional<IdList> Population::TakeRemoved() {
  const std::lock_guard lock(removed_mutex_);
  return std::exchange(removed_, IdList());
}

size_t Population::Rehome(Cell& from) {
  // From the end, which leaves no holes to fill.
  const Slot size = from.size();
  const Slot first = size - std::min<Slot>(size, kMostRows);
  for (Slot slot = first; slot < size; ++slot) ids_.Prefetch(ids_.HandleOf(from.key(slot)).hash);
  // A few more than a new cell usually gets, which saves growing it step by step.
  const double share = std::min(1.1 * grid_.room_ratio(), 1.0);
  const auto likely = static_cast<uint32_t>((size - first) * share);
  for (Slot slot = first; slot < size; ++slot) {
    const Footprint placed = from.footprint(slot);
    Cell& to = grid_.HomeOf(placed);
    if (to.size() == 0) to.Reserve(likely);
    ids_.Relocate(ids_.HandleOf(from.key(slot)), {to, to.AddFrom(from, slot, placed)});
  }
  from.Truncate(first);
  return size - first;
}

bool Population::Get(Id id, const Columns& columns, EntityTable& table) const {
  const IdTable::Hold hold(ids_, id, IdTable::Hash(id));
  if (!hold.found()) return false;
  const Cell* cell = &hold.location().cell();
  const std::shared_lock reading(cell->lock());
  const Hit hit = hold.FindSlot();
  AppendEntities({&cell, 1}, {&hit, 1}, ids_, columns, table);
  return true;
}

Shape Population::PositionOf(const IdTable::Hold& hold) {
  const Cell& cell = hold.location().cell();
  const std::shared_lock reading(cell.lock());
  return cell.position(hold.FindSlot());
}

absl::Time Population::earliest_deadline() const {
  return absl::UnixEpoch() + absl::Seconds(earliest_deadline_.load());
}

void Population::NoteDeadline(double deadline) {
  double known = earliest_deadline_.load();
  while (deadline < known && !earliest_deadline_.compare_exchange_weak(known, deadline)) {
  }
}

void Population::Vacate(Cell& cell, Slot slot, Filler& filler) {
  cell.Remove(slot);
  if (cell.size() > kMostToSearch && slot < cell.size()) {
    filler = {{cell, slot}, ids_.HandleOf(cell.key(slot))};
  }
}

void Population::RepairHint(const Filler& filler) {
  if (filler.location.empty()) return;
  IdTable::Hold hold(ids_, filler.handle);
  if (hold.found() && &hold.location().cell() == &filler.location.cell()) hold.Set(filler.location);
}

}  // namespace nearfield::server
