// The way of a put through a Population, which is the hottest that an update takes.

#include <array>
#include <bitset>
#include <mutex>
#include <optional>
#include <utility>

#include "server/entities/population.h"
#include "server/entities/population_rows.h"

namespace nearfield::server {

[[gnu::noinline]] void Population::Tally::Remember(const Put& put, size_t row, const Cell& cell,
                                                   Slot slot, const Footprint* next) {
  past->Select(row);
  if (next == nullptr) return;
  const Shape& shape = next->in_grid;
  // The commonest case gets code of its own.
  if (cell.form().code() == 0) {
    const Shape old = Box::At(cell.corner(slot));
    if (old == shape) return;
    past->Move({old});
  } else {
    const Footprint old = cell.footprint(slot);
    if (Shape(old.in_grid, old.in_grid.radius) == Shape(shape, shape.radius) &&
        AreAlike(old.in_grid.outline, shape.outline) &&
        (cell.form().space() != SpaceKind::kEarth || old.degrees == next->degrees)) {
      return;
    }
    past->Move(old);
  }
  if (put.teleport) past->Jump();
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
  if (tally.past) tally.Remember(put, lead.row, cell, slot, &lead.placed);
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
    const bool moves = put.has_position() || builds_on_old;
    if (tally.past) tally.Remember(put, lead.row, from, slot, moves ? &lead.placed : nullptr);
    if (to != &from) {
      if (from.holds_boxes() && !to->holds_boxes()) tally.WriteOutline(from, slot, nullptr);
      Vacate(from, std::exchange(slot, to->AddFrom(from, slot, lead.placed)), filler);
      to->Mark(slot);
    } else if (moves) {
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
    if (tally.past) tally.past->Add(lead.row);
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
  std::optional<History::Recorder> past = Record(edit.frame, edit.now);
  if (past) past->Expect(put.ids, rows);
  const Stamper::Changing changing(stamper_);
  const ColumnSet given = put.numbers.filled();
  NoteColumns(given);
  if (change_log_.detail() == ChangeLog::Detail::kIdsAndStarts) NoteStarts(put, rows);
  Tally tally = {edit, owned_, (given & kAttributes) - kOutline, saved_, past};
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

void Population::NoteStarts(const Put& put, RowRange rows) {
  if (!put.has_position()) return;
  ForEachRow(put.ids, rows, [&](size_t row, uint64_t /*hash*/) {
    const std::optional<Shape> old = put.teleport ? std::nullopt : PositionOf(put.ids[row]);
    change_log_.NoteStart(put.ids[row], old ? std::optional(space().Middle(*old)) : std::nullopt);
  });
}

}  // namespace nearfield::server
