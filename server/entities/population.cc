#include "server/entities/population.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <mutex>
#include <shared_mutex>
#include <utility>
#include <vector>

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
  bool saved;
  double now = Seconds(edit.now);
  int64_t added = 0;
  int64_t data_bytes = 0;
  int64_t outline_bytes = 0;
  size_t data_bytes_written = 0;
  Parts parts_written = 0;
  double earliest_deadline = kInfinity;

  [[gnu::always_inline]] bool IsAnothers(const Cell& cell, Slot slot) const {
    const Owner owner = cell.Get(kOwner.in_cell, slot);
    return owner != kNobody && owner != edit.author;
  }

  void NoteUnsaved(Cell& cell, Slot slot, Parts part) {
    if (!saved) return;
    UnsavedParts::Add(cell, slot, part);
    parts_written |= part;
  }

  template <typename T>
  void Write(const Column& column, Cell& cell, Slot slot, T value) {
    if (cell.Get(column.in_cell, slot) == std::bit_cast<Word>(value)) return;
    cell.Set(column.in_cell, slot, value);
    NoteUnsaved(cell, slot, PartOf(column));
  }

  void WriteData(Cell& cell, Slot slot, std::string_view data) {
    if (saved && StoredData(cell, slot).view() == data) return;
    data_bytes += StoredData::Set(cell, slot, data);
    data_bytes_written += data.size();
    NoteUnsaved(cell, slot, kDataPart);
  }

  void WriteOutline(Cell& cell, Slot slot, const Outline* outline) {
    if (AreAlike(OutlineIn(cell, slot), outline)) return;
    outline_bytes += SetOutline(cell, slot, outline);
    NoteUnsaved(cell, slot, PartOf(kOutline));
  }

  void Claim(Id id, Cell& cell, Slot slot) {
    if (edit.claims != nullptr) return edit.claims->Add(id);
    Write(kOwner, cell, slot, edit.author);
    owned.Pass(cell.key(slot), kNobody, edit.author);
  }

  [[gnu::always_inline]] void WriteAttributes(const Put& put, size_t row, Cell& cell, Slot slot) {
    if (put.own && cell.Get(kOwner.in_cell, slot) == kNobody) Claim(put.ids[row], cell, slot);
    for (const Column& column : attributes) {
      const NumberColumn& values = put.numbers[column];
      // Adding 0 turns -0 into 0.
      Write(column, cell, slot,
            column.legal ? std::bit_cast<Word>(values.Real(row) + 0.0) : values[row]);
    }
    if (cell.holds_boxes() && (put.outline(row) != nullptr || cell.Has(CellColumn::kOutline)) &&
        put.has_position())
      WriteOutline(cell, slot, put.outline(row));
    if (put.data) WriteData(cell, slot, (*put.data)[row]);
    if (cell.Has(kTtl.in_cell) || cell.Has(kLifetime.in_cell)) SetDeadline(cell, slot);
  }

  // Every put restarts the time to live, but only one that gives a lifetime starts that.
  void SetDeadline(Cell& cell, Slot slot) {
    const auto end_of = [&](const Column& duration) {
      const auto seconds = cell.Get<double>(duration.in_cell, slot);
      return seconds > 0 ? now + seconds : 0.0;
    };
    if (attributes.Has(kLifetime)) Write(kEndOfLifetime, cell, slot, end_of(kLifetime));
    const auto fixed = cell.Get<double>(kEndOfLifetime.in_cell, slot);
    const double restarted = end_of(kTtl);
    const double deadline =
        fixed == 0 || restarted == 0 ? fixed + restarted : std::min(fixed, restarted);
    Write(kDeadline, cell, slot, deadline);
    if (deadline != 0) earliest_deadline = std::min(earliest_deadline, deadline);
  }
};

Population::Population(const WorldSettings& settings, bool saved)
    : all_fields_(settings.all_fields()),
      stepped_(settings.stepped()),
      grid_(FirstCellSize(settings), settings.space()),
      ids_(settings.id_type),
      scales_(std::make_shared<Scales>(grid_.cell_size() / kUsualSpacingsInCell, space())),
      saved_(saved) {}

Population::~Population() {
  for (Tile* tile : grid_.AllTiles()) {
    for (Cell& cell : tile->cells) {
      for (Slot slot = 0; cell.has_attributes() && slot < cell.size(); ++slot)
        FreePayload(cell, slot);
    }
  }
}

// They are too large to set up afresh for each slice.
std::span<Population::Lead> Population::ThisThreadsLeads() {
  thread_local std::array<Lead, kBurst> leads;
  return leads;
}

// Calls prepare(lead) for each row of a burst, and then visit(burst), by when the memory that they
// will touch is on its way.
template <typename Prepare, typename Visit>
[[gnu::always_inline]] inline void Population::ForEachBurst(const IdColumn& ids, RowRange rows,
                                                            Prepare prepare, Visit visit) const {
  const std::span<Lead> leads = ThisThreadsLeads();
  // In bursts, since taking a lock waits for every load before it, prefetches included. Each loop
  // is short enough for the CPU to wait for several rows' memory at once.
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
      if (!lead.likely.empty()) __builtin_prefetch(&lead.likely.cell(), 1);
    }
    for (Lead& lead : burst) {
      if (!lead.likely.empty()) lead.likely.cell().PrefetchRow(lead.likely.hint());
      prepare(lead);
    }
    visit(burst);
  }
}

template <typename Visit>
void Population::ForEachRow(const IdColumn& ids, RowRange rows, Visit visit) const {
  ForEachBurst(
      ids, rows, [](Lead&) {},
      [&](std::span<const Lead> burst) {
        for (const Lead& lead : burst) visit(lead.row, lead.hash);
      });
}

// Most moves stay in their cell, which the old position tells with no look-up. An entity that is
// found there cannot leave while the cell is locked, so its stripe is not needed. Returns false if
// there is more to do than that.
template <int kAxes>
[[gnu::always_inline]] inline bool Population::MoveInPlace(const Put& put, bool only_points,
                                                           Lead& lead, Tally& tally) {
  Cell& cell = lead.likely.cell();
  const Slot slot = lead.likely.hint();
  const Lattice& lattice = grid_.lattice();
  Shape& next = lead.placed.in_grid;
  const std::lock_guard writing(cell.lock());
  if (!cell.IsAt(put.ids.integers[lead.row], slot) || tally.IsAnothers(cell, slot) ||
      !lattice.InOneCell<kAxes>(cell.corner(slot), next.min)) {
    return false;
  }
  if (!only_points || cell.form().extent() != Extent::kPoint) {
    if (next.IsPoint() == cell.holds_boxes()) return false;
    if (cell.holds_boxes() && !lattice.InOneCell<kAxes>(cell.high_corner(slot), next.max))
      return false;
    const auto radius = cell.Get<double>(CellColumn::kRadius, slot);
    if (put.has_radius() && next.radius != radius) return false;
    next.radius = radius;
  }
  cell.Move(slot, lead.placed);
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
    if (tally.IsAnothers(from, slot)) return tally.edit.outcome.refused.Add(put.ids[lead.row]);
    if (builds_on_old) {
      lead.placed = space().Place(Reshaped(from.position(slot), put, lead.row, space()));
      Cell* const home = &grid_.HomeOf(lead.placed);
      if (std::exchange(to, home) != home) continue;
    }
    if (to != &from) {
      if (from.holds_boxes() && !to->holds_boxes()) tally.WriteOutline(from, slot, nullptr);
      Vacate(from, std::exchange(slot, to->AddFrom(from, slot, lead.placed)), filler);
      to->Mark(slot);
    } else if (put.has_position() || builds_on_old) {
      to->Move(slot, lead.placed);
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
    home.Mark(slot);
    tally.WriteAttributes(put, lead.row, home, slot);
    hold.Set({home, slot});
    ++tally.added;
  } else {
    tally.edit.outcome.absent.Add(id);
  }
  if (!filler.location.empty()) RepairHint(filler);
}

template <typename Surface>
[[gnu::noinline]] void Population::PutRows(const Put& put, RowRange rows, const Surface& surface,
                                           Tally& tally) {
  constexpr int kAxes = Surface::kGridAxes;
  const bool may_keep_radii = !put.has_radius() && grid_.may_hold_balls();
  const bool only_points = put.numbers[kMaxX].empty() && !put.has_radius();
  const bool may_stay = put.has_position() && !grid_.resizing();
  const auto place = [&](Lead & lead) __attribute__((always_inline)) {
    if (put.has_position())
      surface.Place(put.position<Surface::kDimensions>(lead.row), lead.placed);
  };
  const auto find_home = [&](Lead & lead) __attribute__((always_inline)) {
    lead.home = nullptr;
    // A row that will be skipped, or go among the balls, should leave no empty tile behind.
    if (!put.has_position() ||
        (lead.likely.empty() ? put.update_only || may_keep_radii
                             : may_keep_radii && lead.likely.cell().holds_balls())) {
      return;
    }
    lead.home = only_points ? &grid_.HomeOfPoint<kAxes>(lead.placed.in_grid.min)
                            : &grid_.HomeOf<kAxes>(lead.placed);
    lead.home->PrefetchRow(lead.home->size());
  };
  ForEachBurst(
      put.ids, rows, place, [&](std::span<Lead> burst) __attribute__((always_inline)) {
        std::array<Lead*, kBurst> left;
        size_t count = 0;
        // By their hashes, so that a later row with the same id waits too.
        std::bitset<1024> is_left;
        for (Lead& lead : burst) {
          const size_t bit = (lead.hash >> 20) % is_left.size();
          if (may_stay && !lead.likely.empty() && !is_left[bit] &&
              MoveInPlace<kAxes>(put, only_points, lead, tally))
            continue;
          is_left[bit] = true;
          left[count++] = &lead;
        }
        for (Lead* lead : std::span(left).first(count)) find_home(*lead);
        for (Lead* lead : std::span(left).first(count)) PutRow(put, *lead, tally);
      });
}

void Population::Apply(const Put& put, RowRange rows, Edit& edit) {
  const Stamper::Changing changing(stamper_);
  const ColumnSet given = put.numbers.filled();
  NoteColumns(given);
  if (change_log_.detail() == ChangeLog::Detail::kIdsAndStarts) NoteStarts(put, rows);
  Tally tally = {edit, owned_, (given & kAttributes) - kOutline, saved_};
  space().Visit([&](const auto& surface) { PutRows(put, rows, surface, tally); });
  changes_ += rows.size();
  NoteChanged(put.ids, rows);
  if (tally.added != 0) size_ += tally.added;
  if (tally.data_bytes != 0) data_bytes_ += tally.data_bytes;
  if (tally.outline_bytes != 0) outline_bytes_ += tally.outline_bytes;
  if (saved_ && tally.data_bytes_written != 0) unsaved_data_bytes_ += tally.data_bytes_written;
  NoteParts(tally.parts_written);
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
    FreePayload(cell, slot);
    Vacate(cell, slot, filler);
  }
  hold.Erase();
  return true;
}

void Population::Apply(const Remove& remove, RowRange rows, Edit& edit) {
  const Stamper::Changing changing(stamper_);
  int64_t removed = 0;
  Removals logged;
  ForEachRow(remove.ids, rows, [&](size_t row, uint64_t hash) {
    const Id id = remove.ids[row];
    Owner owner = kNobody;
    const auto allowed = [&](const Cell& cell, Slot slot) {
      owner = cell.Get(kOwner.in_cell, slot);
      const bool may = owner == kNobody || owner == edit.author || remove.force;
      if (!may) edit.outcome.refused.Add(id);
      if (may && saved_) logged.Add(id, PartsHeld(cell, slot));
      return may;
    };
    Filler filler;
    if (IdTable::Hold hold(ids_, id, hash); !RemoveIf(hold, filler, allowed)) return;
    RepairHint(filler);
    ++removed;
    if (remove.report_removed) edit.outcome.removed.Add(id);
    if (owner != kNobody && owner != edit.author) edit.lost[owner].Add(id);
  });
  LogRemoved(logged);
  changes_ += removed;
  if (removed > 0) NoteChanged(remove.ids, rows);
  size_ -= removed;
}

void Population::HandOver(const IdColumn& ids, RowRange rows, std::optional<Owner> to, Edit& edit) {
  Tally tally = {edit, owned_, {}, saved_};
  ForEachRow(ids, rows, [&](size_t row, uint64_t hash) {
    const IdTable::Hold hold(ids_, ids[row], hash);
    if (!hold.found()) return edit.outcome.absent.Add(ids[row]);
    Cell& cell = hold.location().cell();
    const std::lock_guard writing(cell.lock());
    const Slot slot = hold.FindSlot();
    if (!to || cell.Get(kOwner.in_cell, slot) != edit.author)
      return edit.outcome.refused.Add(ids[row]);
    tally.Write(kOwner, cell, slot, *to);
    owned_.Pass(hold.key(), edit.author, *to);
    if (*to != kNobody && *to != edit.author) edit.gained[*to].Add(ids[row]);
  });
  NoteParts(tally.parts_written);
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
  const Stamper::Changing changing(stamper_);
  Removals logged;
  const auto expired = [&](const Cell& cell, Slot slot) {
    logged.Add(ids_.IdOf(cell.key(slot)), PartsHeld(cell, slot));
    const auto deadline = cell.Get<double>(kDeadline.in_cell, slot);
    return deadline != 0 && deadline <= Seconds(now);
  };
  Filler filler;
  if (IdTable::Hold hold(ids_, handle); !RemoveIf(hold, filler, expired)) return;
  RepairHint(filler);
  if (saved_) LogRemoved(logged);
  ++changes_;
  NoteChanged(logged.ids.AsColumn(), {0, 1});
  --size_;
}

void Population::Restore(const EntityTable& table) {
  if (!table[kX].empty()) {
    Put put = {table.ids.AsColumn()};
    for (const Column& column : table.filled(kPosition)) {
      put.numbers[column] = std::span(table[column]);
    }
    // A put with no radius would keep a ball's.
    const bool lacks_radii = !put.has_radius() && grid_.may_hold_balls();
    const std::vector<Word> zeros(lacks_radii ? table.size() : 0);
    if (lacks_radii) put.numbers[kRadius] = std::span(zeros);
    Edit edit;
    InSlices(table.size(), [&](RowRange rows) { Apply(put, rows, edit); });
  }
  if (!table.data.empty() || !table.filled(kAttributes).empty()) RestoreAttributes(table);
}

void Population::RestoreAttributes(const EntityTable& table) {
  const IdColumn ids = table.ids.AsColumn();
  const ColumnSet attributes = table.filled(kAttributes);
  NoteColumns(attributes);
  for (const Column& column : attributes) NoteParts(PartOf(column));
  if (!table.data.empty()) NoteParts(kDataPart);
  int64_t data_bytes = 0;
  ForEachRow(ids, {0, ids.size()}, [&](size_t row, uint64_t hash) {
    const IdTable::Hold hold(ids_, ids[row], hash);
    if (!hold.found()) return;
    Cell& cell = hold.location().cell();
    const Slot slot = hold.FindSlot();
    if (attributes.Has(kOwner)) {
      owned_.Pass(hold.key(), cell.Get(kOwner.in_cell, slot), table[kOwner][row]);
    }
    if (attributes.Has(kDeadline) && table.Real(kDeadline, row) != 0) {
      NoteDeadline(table.Real(kDeadline, row));
    }
    for (const Column& column : attributes - kOutline)
      cell.Set(column.in_cell, slot, table[column][row]);
    if (const Outline* const outline = table.outline(row); attributes.Has(kOutline)) {
      // Positions are loaded first, so an outline that the entity has had since may not fit.
      const bool fits =
          outline != nullptr && cell.holds_boxes() &&
          space().Place(outline->bounds()).in_grid == Shape(Box(cell.footprint(slot).in_grid));
      outline_bytes_ += SetOutline(cell, slot, fits ? outline : nullptr);
    }
    if (!table.data.empty()) data_bytes += StoredData::Set(cell, slot, table.data[row]);
  });
  data_bytes_ += data_bytes;
}

void Population::NoteStarts(const Put& put, RowRange rows) {
  if (!put.has_position()) return;
  ForEachRow(put.ids, rows, [&](size_t row, uint64_t /*hash*/) {
    const std::optional<Shape> old = put.teleport ? std::nullopt : PositionOf(put.ids[row]);
    change_log_.NoteStart(put.ids[row], old ? std::optional(space().Middle(*old)) : std::nullopt);
  });
}

void Population::NoteChanged(const IdColumn& ids, RowRange rows) {
  if (change_log_.detail() != ChangeLog::Detail::kNothing)
    change_log_.Note(ids, rows, changes_, size());
}

void Population::NoteColumns(ColumnSet columns) {
  columns = (columns & kOptionalColumns) | (columns.Has(kLifetime) ? kEndOfLifetime : ColumnSet());
  ColumnSet known = optional_columns();
  while (!(columns - known).empty() &&
         !optional_columns_.compare_exchange_weak(known, known | columns)) {
  }
}

void Population::NoteParts(Parts parts) {
  if ((parts & ~used_parts()) != 0) used_parts_ |= parts;
}

// A longer list would outweigh all that is left.
void Population::LogRemoved(const Removals& removals) {
  removed_.Add(removals, kMostRows + size(), data_bytes());
}

Removals Population::BeginSave() {
  unsaved_data_bytes_ = 0;
  return removed_.Take();
}

size_t Population::Rehome(Cell& from) {
  const Stamper::Changing changing(stamper_);
  // From the end, which leaves no holes to fill.
  const Slot size = from.size();
  const Slot first = size - std::min<Slot>(size, kMostRows);
  for (Slot slot = first; slot < size; ++slot) ids_.Prefetch(ids_.HandleOf(from.key(slot)).hash);
  // A few more than a new cell usually gets, which saves growing it step by step.
  const double share = std::min(1.1 * grid_.room_ratio(), 1.0);
  const auto likely = static_cast<uint32_t>((size - first) * share);
  for (Slot slot = first; slot < size; ++slot) {
    const Footprint placed = from.footprint(slot);
    Cell& to =
        from.form().code() == 0 ? grid_.HomeOfPoint<2>(placed.in_grid.min) : grid_.HomeOf(placed);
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

void Population::GetAll(const IdColumn& ids, const Columns& columns, EntityTable& table) const {
  std::array<const Cell*, kBurst> cells = {};
  std::array<Hit, kBurst> hits;
  const auto append = [&](std::span<const Lead> burst) {
    size_t count = 0;
    for (const Lead& lead : burst) {
      const IdTable::Hold hold(ids_, ids[lead.row], lead.hash);
      if (!hold.found()) continue;
      cells[count] = &hold.location().cell();
      const std::shared_lock reading(cells[count]->lock());
      hits[count] = Hit{count} << 32 | hold.FindSlot();
      ++count;
    }
    // No entity leaves its slot, but a save may reshape a cell.
    std::array<const Cell*, kBurst> locked = cells;
    std::sort(locked.begin(), locked.begin() + count, std::less());
    const std::span distinct(locked.begin(), std::unique(locked.begin(), locked.begin() + count));
    for (const Cell* cell : distinct) cell->lock().lock_shared();
    AppendEntities({cells.data(), count}, {hits.data(), count}, ids_, columns, table);
    for (const Cell* cell : distinct) cell->lock().unlock_shared();
  };
  ForEachBurst(
      ids, {0, ids.size()}, [](Lead&) {}, append);
}

void Population::CopyData(std::span<const Row> rows, Strings& data) const {
  constexpr size_t kAhead = 8;
  constexpr size_t kLineBytes = 64;
  if (data_bytes() == 0) return data.AddEmpty(rows.size());
  const std::shared_lock passing(gate_);
  std::vector<StoredData> all;
  all.reserve(size());
  for (const Tile* tile : grid_.AllTiles()) {
    for (const Cell& cell : tile->cells) {
      for (Slot slot = 0; slot < cell.size(); ++slot) all.emplace_back(cell, slot);
    }
  }
  data.Reserve(rows.size(), data_bytes());
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kAhead < rows.size()) {
      __builtin_prefetch(&all[rows[i + 2 * kAhead]]);
      const std::string_view later = all[rows[i + kAhead]].view().substr(0, 8 * kLineBytes);
      for (size_t at = 0; at < later.size(); at += kLineBytes) __builtin_prefetch(&later[at]);
      if (!later.empty()) __builtin_prefetch(&later.back());
    }
    data.Add(all[rows[i]].view());
  }
}

Shape Population::PositionOf(const IdTable::Hold& hold) {
  const Cell& cell = hold.location().cell();
  const std::shared_lock reading(cell.lock());
  return cell.position(hold.FindSlot());
}

std::optional<Shape> Population::PositionOf(Id id) const {
  const IdTable::Hold hold(ids_, id, IdTable::Hash(id));
  return hold.found() ? std::optional(PositionOf(hold)) : std::nullopt;
}

absl::Time Population::earliest_deadline() const {
  return absl::UnixEpoch() + absl::Seconds(earliest_deadline_.load());
}

void Population::NoteDeadline(double deadline) {
  double known = earliest_deadline_.load();
  while (deadline < known && !earliest_deadline_.compare_exchange_weak(known, deadline)) {
  }
}

void Population::FreePayload(Cell& cell, Slot slot) {
  if (StoredData::MayBeIn(cell)) data_bytes_ += StoredData::Set(cell, slot, {});
  if (cell.Has(CellColumn::kOutline)) outline_bytes_ += SetOutline(cell, slot, nullptr);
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
