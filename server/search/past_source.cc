#include "server/search/past_source.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "server/geometry/between.h"

namespace nearfield::server {

struct PastSource::Scratch {
  Scratch() {
    for (int space = 0; space < 3; ++space) {
      for (int extent = 0; extent < 3; ++extent)
        cells[space][extent].SetForm({static_cast<SpaceKind>(space), static_cast<Extent>(extent)});
    }
  }

  // By space and extent.
  std::array<std::array<Cell, 3>, 3> cells;
  std::array<const Cell*, 3> occupied;
  std::vector<Id> names;  // The keys of string ids are places here.
  Cover cover;
  Buffer<Hit> hits;
  IdList ids;
  EntityTable present;
};

namespace {

// In the units of WorkBudget.
constexpr size_t kNearCost = 10;
constexpr size_t kLookUpCost = 60;

// Scratch space beyond this is given back.
constexpr size_t kMostBytesToKeep = size_t{2} << 20;

// Whatever a range holds is within this circle. `bounds` are the range's, in the grid.
Circle Enclosing(const Space& space, const Range& range, const Box& bounds) {
  if (const auto* circle = std::get_if<Circle>(&range)) return *circle;
  if (!(bounds.LargestPart() <= kMaxCoordinate)) return {{}, kInfinity};
  if (space.kind() != SpaceKind::kEarth) return {bounds.Center(), bounds.Size().Length() / 2};
  const Point center = std::visit([](const auto& typed) { return typed.center; }, range);
  const double chord =
      (space.InGrid(center) - bounds.Center()).Length() + bounds.Size().Length() / 2;
  if (!(chord < Earth::kRadius)) return {{}, kInfinity};
  // The arc of such a chord is at most this long.
  return {center, chord * std::numbers::pi / 3};
}

// Distances on the Earth may be off by a thousandth.
double WithSlack(const Space& space, double distance, double magnitude) {
  return distance * 1.002 + kWideMargin * magnitude +
         space.Visit([](const auto& surface) { return 4 * surface.slack(); });
}

}  // namespace

PastSource::Scratch& PastSource::ThisThreadsScratch() {
  thread_local Scratch scratch;
  return scratch;
}

PastSource::PastSource(const Population& population, const When& when, WorkBudget& budget)
    : population_(population),
      records_(population.history()->records()),
      when_(when),
      budget_(budget),
      scratch_(ThisThreadsScratch()) {
  const Moment& moment = when.moment;
  if (moment.fraction > 0) {
    const auto found = records_.legs.find({moment.frame, moment.to_frame});
    legs_ = found == records_.legs.end() ? nullptr : &found->second;
    start_ = legs_ != nullptr ? legs_->start() : records_.instants.AtFrame(moment.frame);
    end_ = legs_ != nullptr ? legs_->end() : records_.instants.AtFrame(moment.to_frame);
  } else {
    start_ = end_ = moment.seconds_ago ? when.cut : records_.instants.AtFrame(moment.frame);
  }
}

PastSource::~PastSource() {
  size_t bytes = scratch_.hits.capacity() * sizeof(Hit);
  for (const Cell& cell : kept()) bytes += cell.bytes();
  if (bytes <= kMostBytesToKeep) return;
  std::destroy_at(&scratch_);
  std::construct_at(&scratch_);
}

// Whether it teleported or was removed between the two frames.
bool PastSource::Jumped(MoverNumber mover) const {
  if (records_.movers[mover].has_old_values == 0) return false;
  const auto* jump = records_.values.At(mover, History::Records::kJump, start_, records_.instants);
  return jump != nullptr && Happened(jump->until, end_);
}

std::optional<Shape> PastSource::PlaceAt(Id id, const Cut& cut) {
  const MoverNumber mover = records_.movers.Find(id);
  if (mover == kNoMover || Happened(records_.movers[mover].since, cut))
    return population_.PositionOf(id);
  has_grown_ = true;
  std::optional<Shape> place;
  records_.stays.ForEachPage(cut, cut, [&](Page& page) {
    if (place) return;
    budget_.Spend(kLookUpCost);
    for (const Spot& spot : page.pile.SpotsOf(mover)) {
      if (Holds(page, spot.key(), cut, cut)) place = spot.cell->position(spot.slot);
    }
  });
  return place;
}

std::optional<Shape> PastSource::PlaceOf(Id id) {
  const std::optional<Shape> from = PlaceAt(id, start_);
  const MoverNumber mover = records_.movers.Find(id);
  if (!from || when_.moment.fraction == 0 || mover == kNoMover || Jumped(mover)) return from;
  const std::optional<Shape> to = PlaceAt(id, end_);
  if (!to || !CanGlide(*from, *to)) return from;
  return space().Visit([&]<typename Surface>(const Surface& surface) {
    const Shape between = Between(surface, *from, *to, when_.moment.fraction);
    return Surface::kWraps ? Shape(Box::At(surface.Wrap(between.min)), between.radius) : between;
  });
}

// It takes time in proportion to the entities that moved between the two frames.
Legs& PastSource::FindLegs() {
  if (legs_ != nullptr) return *legs_;
  has_grown_ = true;
  const auto for_each_stay = [&](const Page& page, const Cut& cut, auto visit) {
    budget_.Spend(page.pile.size() * kNearCost);
    for (const Cell* cell : page.pile.cells()) {
      cell->ForEachKey([&](Key key, Slot slot) {
        if (Holds(page, key, cut, cut)) visit(key, Spot{cell, slot});
      });
    }
  };
  Movers& movers = records_.movers;
  std::vector<Spot> ends;
  records_.stays.ForEachPage(end_, end_, [&](const Page& page) {
    for_each_stay(page, end_, [&](Key key, Spot spot) {
      if (Happened(page.From(key), start_)) return;
      movers[MoverIn(key)].scratch = ends.size();
      ends.push_back(spot);
    });
  });

  const Moment& moment = when_.moment;
  legs_ = &records_.legs
               .try_emplace({moment.frame, moment.to_frame}, population_.history()->space(), start_,
                            end_, grid().cell_size() / 8)
               .first->second;
  const auto add = [&](Spot start, const Shape& to) {
    const Shape from = start.cell->position(start.slot);
    legs_->Add(MoverIn(start.key()), start.cell->footprint(start.slot), from,
               CanGlide(from, to) ? to : from);
  };
  // These are still where the later frame left them.
  std::vector<Spot> standing;
  IdList ids;
  const auto add_standing = [&] {
    const EntityTable& present = LookUp(ids, {.position = true, .outline = true});
    for (size_t row = 0; row < present.size(); ++row) add(standing[row], present.position(row));
    standing.clear();
    ids.Truncate(0);
  };
  records_.stays.ForEachPage(start_, start_, [&](const Page& page) {
    if (page.first_to >= end_.end_earlier) return;
    for_each_stay(page, start_, [&](Key key, Spot start) {
      if (!Happened(page.To(key), end_)) return;
      const MoverNumber mover = MoverIn(key);
      if (Jumped(mover)) return add(start, start.cell->position(start.slot));
      if (const uint32_t at = movers[mover].scratch;
          at < ends.size() && MoverIn(ends[at].key()) == mover) {
        return add(start, ends[at].cell->position(ends[at].slot));
      }
      standing.push_back(start);
      ids.Add(movers.IdOf(mover));
      if (standing.size() == Population::kMostRows) add_standing();
    });
  });
  add_standing();
  return *legs_;
}

// It has rows only for those that are there.
const EntityTable& PastSource::LookUp(const IdList& ids, const Columns& columns) const {
  budget_.Spend(ids.size() * kLookUpCost);
  scratch_.present.Truncate(0);
  population_.GetAll(ids.AsColumn(), columns, scratch_.present);
  return scratch_.present;
}

std::optional<Center> PastSource::Pin(Id id) {
  const std::optional<Shape> place = PlaceOf(id);
  if (!place) return std::nullopt;
  pinned_ = id;
  return Center{keys_are_ids() ? id.integer : UINT64_MAX, space().Middle(*place)};
}

Id PastSource::IdOf(Key key) const { return keys_are_ids() ? Id{key} : scratch_.names[key]; }

std::array<Cell, 3>& PastSource::kept() const {
  return scratch_.cells[static_cast<size_t>(space().kind())];
}

void PastSource::Clear() {
  for (Cell& cell : kept()) cell.Clear();
  scratch_.names.clear();
}

[[gnu::always_inline]] inline void PastSource::Keep(Id id, const Footprint& placed) {
  if (id.is_string()) {
    if (id == pinned_) return;
    scratch_.names.push_back(id);
  }
  Cell& cell = kept()[static_cast<size_t>(ExtentOf(placed.in_grid))];
  const Slot slot = cell.Add(id.is_string() ? scratch_.names.size() - 1 : id.integer, placed);
  if (placed.in_grid.outline != nullptr)
    cell.Set(CellColumn::kOutline, slot, placed.in_grid.outline);
}

Cells PastSource::Kept() const {
  size_t count = 0;
  for (const Cell& cell : kept()) {
    if (cell.size() > 0) scratch_.occupied[count++] = &cell;
  }
  return {scratch_.occupied.data(), count};
}

// Of the cells in the scratch cover.
template <typename Visit>
void PastSource::ForEachNear(Circle near, Visit visit) {
  const Cover& cover = scratch_.cover;
  near.radius = WithSlack(space(), near.radius, near.center.LargestPart());
  space().Visit([&](const auto& surface) { near.Place(surface, std::nullopt); });
  scratch_.hits.clear();
  Scan(cover, 0, cover.cells().size(), space(), near, Filter(), Emit::kHits, scratch_.hits);
  budget_.Spend(cover.entity_count() + (cover.cells().size() + scratch_.hits.size()) * kNearCost);
  for (const Hit hit : scratch_.hits) visit(CellOf(hit, cover.cells()), SlotOf(hit));
}

void PastSource::FindIn(Pile& pile, const Region& region) {
  has_grown_ |= pile.Find(region, grid().cell_size(), scratch_.cover);
}

void PastSource::GatherLive(const Region& region, const Circle& near) {
  // No tile can appear while the history is held, so there is no race to lose.
  scratch_.cover.Lock(grid(), region);
  ForEachNear(near, [&](const Cell& cell, Slot slot) {
    const Id id = population_.ids().IdOf(cell.key(slot));
    const MoverNumber mover = records_.movers.Find(id);
    if (mover == kNoMover || Happened(records_.movers[mover].since, start_))
      Keep(id, cell.footprint(slot));
  });
  scratch_.cover.Unlock();
}

void PastSource::GatherLegs(Legs::Lot& lot, const Region& region, Circle near) {
  const double fraction = when_.moment.fraction;
  const double magnitude = std::min(region.bounds.LargestPart(), kMaxDistance);
  const double reach = WithSlack(space(), lot.reach * fraction, magnitude);
  const auto may_touch = [&](const Box& box) { return (*region.may_touch)(box.GrownBy(reach)); };
  Region wider = {region.bounds.GrownBy(reach)};
  if (region.may_touch) wider.may_touch.emplace(may_touch);
  FindIn(lot.pile, wider);
  near.radius += reach;
  space().Visit([&](const auto& surface) {
    Footprint placed;
    ForEachNear(
        near, [&](const Cell& cell, Slot slot) __attribute__((always_inline)) {
          surface.Place(Between(surface, cell.position(slot), Legs::EndOf(cell, slot), fraction),
                        placed);
          Keep(records_.movers.IdOf(MoverIn(cell.key(slot))), placed);
        });
  });
}

void PastSource::Gather(const Region& region, const Circle& near) {
  Clear();
  if (when_.moment.fraction > 0) {
    Legs& legs = FindLegs();
    legs.last_used = when_.now;
    for (auto& [power, lot] : legs.lots()) GatherLegs(lot, region, near);
  }
  records_.stays.ForEachPage(start_, end_, [&](Page& page) {
    FindIn(page.pile, region);
    ForEachNear(near, [&](const Cell& cell, Slot slot) {
      const Key key = cell.key(slot);
      if (Holds(page, key, start_, end_))
        Keep(records_.movers.IdOf(MoverIn(key)), cell.footprint(slot));
    });
  });
  if (!records_.instants.AllMovedSince(start_, population_.size())) GatherLive(region, near);
}

Cover::Result PastSource::Hold(Cover& cover, const Region& region, const Range& placed,
                               size_t /*tile_limit*/) {
  Gather({region.bounds, region.may_touch}, Enclosing(space(), placed, region.bounds));
  cover.Take(Kept());
  return Cover::Result::kLocked;
}

ColumnSet PastSource::OptionalColumns(Cells cells) const {
  return OptionalColumnsOf(cells) | (population_.optional_columns() & (kAttributes - kOutline));
}

size_t PastSource::TextBytes(Cells cells, Hit hit, const Columns& columns) const {
  EntityTable row;
  Append(cells, {&hit, 1}, {.data = columns.data}, row);
  return row.ids.strings.bytes() + row.data.bytes();
}

void PastSource::Append(Cells cells, std::span<const Hit> hits, const Columns& columns,
                        EntityTable& table) const {
  const ColumnSet attributes = columns.numbers() & (kAttributes - kOutline);
  InSlices(hits.size(), [&](RowRange rows) {
    const std::span<const Hit> some = hits.subspan(rows.first, rows.size());
    IdList& ids = scratch_.ids;
    ids.Truncate(0);
    for (const Hit hit : some) ids.Add(IdOf(KeyOf(hit, cells)));
    for (size_t i = 0; i < ids.size(); ++i) table.ids.Add(ids[i]);

    // An attribute is as it is now, unless it has changed since.
    struct Trace {
      std::optional<Row> present;
      std::optional<MoverNumber> changed;
    };
    std::vector<Trace> traces(attributes.empty() && !columns.data ? 0 : ids.size());
    const EntityTable& present = traces.empty() ? scratch_.present : LookUp(ids, columns);
    for (Row i = 0, row = 0; i < traces.size(); ++i) {
      if (row < present.size() && present.ids[row] == ids[i]) traces[i].present = row++;
      const MoverNumber mover = records_.movers.Find(ids[i]);
      if (mover != kNoMover && records_.movers[mover].has_old_values != 0)
        traces[i].changed = mover;
    }
    const auto old_in = [&](const auto& values, const Trace& trace, uint32_t part) {
      return trace.changed ? values.At(*trace.changed, part, start_, records_.instants) : nullptr;
    };
    const auto value_of = [&](const Column& column, size_t i) -> Word {
      const Cell& cell = CellOf(some[i], cells);
      if (!attributes.Has(column))
        return cell.Get(cell.form().AsGiven(column.in_cell), SlotOf(some[i]));
      if (const auto* old = old_in(records_.values, traces[i], column.index)) return old->value;
      return traces[i].present && !present[column].empty() ? present[column][*traces[i].present]
                                                           : 0;
    };
    table.AppendNumbers(some.size(), columns.numbers(),
                        (kStored - kOptionalColumns) | OptionalColumns(cells),
                        [&](const Column& column, Word* out) {
                          for (size_t i = 0; i < some.size(); ++i) out[i] = value_of(column, i);
                        });
    for (size_t i = 0; columns.data && i < some.size(); ++i) {
      const auto* old = old_in(records_.data, traces[i], 0);
      table.data.Add(old != nullptr      ? old->value
                     : traces[i].present ? present.data[*traces[i].present]
                                         : std::string_view());
    }
  });
}

bool PastSource::Get(Id id, const Columns& columns, EntityTable& table) {
  const std::optional<Shape> place = PlaceOf(id);
  if (!place) return false;
  Clear();
  Keep(id, space().Place(*place));
  const Hit only = 0;
  Append(Kept(), {&only, 1}, columns, table);
  return true;
}

void PastSource::GetAll(const Columns& columns, EntityTable& table) {
  Gather({Box::Everything()}, {{}, kInfinity});
  const Cells cells = Kept();
  for (size_t index = 0; index < cells.size(); ++index) {
    scratch_.hits.resize(cells[index]->size());
    std::iota(scratch_.hits.begin(), scratch_.hits.end(), Hit{index} << 32);
    Append(cells, scratch_.hits, columns, table);
  }
}

}  // namespace nearfield::server
