#include "server/views/view.h"

#include <algorithm>

#include "server/columns/row_order.h"

namespace nearfield::server {
namespace {

// In the units of WorkBudget.
constexpr size_t kMemberCost = 15;
constexpr size_t kUnchangedMemberCost = 2;

[[gnu::always_inline]] inline void Prefetch(const void* start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 64)
    __builtin_prefetch(static_cast<const char*>(start) + at);
}

bool Has(const IdList& sorted, Id id) {
  return FindSorted(sorted, {0, sorted.size()}, id).has_value();
}

}  // namespace

Found View::Refresh(RoundContext& round, WorkBudget& budget, ViewDiff& diff) {
  diff.Clear();
  diff.members = &members_;
  Found found = {Found::Result::kAnswered};
  if (!synced_ || (round.world_changed && !Patch(round, budget, diff))) {
    found = AskAgain(round, budget, diff);
    if (found.result == Found::Result::kOverBudget || found.result == Found::Result::kTooLarge)
      return found;
  }
  if (pacing_.owes() || (spec_.is_paced() && !diff.moved.empty())) {
    budget.Spend(size() * kMemberCost);
    pacing_.Apply(spec_, round.space, anchor_, diff);
  }
  return found;
}

void View::PrefetchSelf() const {
  Prefetch(this, sizeof(View) - sizeof(EntityTable) + 256);
  Prefetch(&members_.ids, sizeof(EntityTable) - sizeof(ByColumn<Buffer<Word>>));
}

void View::PrefetchMembers(const Reading& reading) const {
  if (spec_.around) reading.Prefetch(spec_.around->id());
  const size_t bytes = std::min<size_t>(size(), 64) * sizeof(Word);
  if (!members_.ids.integers.empty()) Prefetch(members_.ids.integers.data(), bytes);
  for (const Column& column : members_.filled()) Prefetch(members_[column].data(), bytes);
}

void View::AddCrossings(const Sightings& seen, ViewDiff& diff) const {
  diff.gap = seen.gap;
  const IdList ids = Distinct(seen.ids);
  for (size_t row = 0; row < ids.size(); ++row) {
    if (!Has(members_.ids, ids[row]) && !Has(diff.left, ids[row])) diff.crossed.Add(ids[row]);
  }
}

Columns View::KeptColumns(const RoundContext& round) const {
  Columns columns = round.columns;
  columns.position |= spec_.is_paced();
  columns.outline |= spec_.is_paced();
  return columns;
}

bool View::Patch(RoundContext& round, WorkBudget& budget, ViewDiff& diff) {
  if (!round.changes || !FindPatches(round, budget)) return false;
  Comparison& comparison = round.comparison;
  if (comparison.pairs().empty()) return true;
  const EntityTable& next = round.changes->table();
  const Columns kept = KeptColumns(round);
  // Only numbers can be changed in place, and only in the columns that it has.
  const bool lacks_some = !(next.filled(kept.numbers() - kOutline) - members_.filled()).empty();
  comparison.Run(members_, next, kept);
  for (size_t pair = 0; pair < comparison.pairs().size(); ++pair) {
    if ((comparison.changes(pair) & (ViewDiff::kDataChanged | ViewDiff::kOutlineChanged)) != 0)
      return false;
    if (!lacks_some) continue;
    const Shape position = next.position(comparison.pairs()[pair].next);
    if (!position.IsPoint() || position.radius != 0) return false;
  }
  if (kept != round.columns) comparison.Run(members_, next, round.columns);
  if (spec_.moves) comparison.ListMoves(&Comparison::Rows::old, diff);
  comparison.CopyNumbers(next, members_);
  return true;
}

// Pairs each member that has changed with its row among the changes. Returns false if an entity may
// have come or gone.
bool View::FindPatches(RoundContext& round, WorkBudget& budget) const {
  const Changes& changes = *round.changes;
  if (spec_.around && changes.Find(spec_.around->id())) return false;
  for (size_t row = 0; row < spec_.pinned.size(); ++row) {
    if (changes.Find(spec_.pinned[row])) return false;
  }
  Comparison& comparison = round.comparison;
  comparison.Clear(size());
  if (center_gone_) return true;
  budget.Spend(size() * kUnchangedMemberCost);
  const std::span<const uint64_t> integers = members_.ids.integers;
  for (Row member = 0, count = size(); member < count; ++member) {
    if (!integers.empty() && !changes.MayHave({integers[member]})) continue;
    const std::optional<Row> row = changes.Find(members_.ids[member]);
    if (!row) continue;
    if (*row == Changes::kGone || spec_.k > 0) return false;
    comparison.Pair(member, *row);
  }

  size_t inside = 0;
  const EntityTable& next = changes.table();
  const auto all_stay = [&](auto range, const auto& surface) {
    auto wider = range.Widened(spec_.leave);
    range.Place(surface, anchor_);
    wider.Place(surface, anchor_);
    return std::ranges::all_of(comparison.pairs(), [&](const Comparison::Rows& rows) {
      const Shape position = next.position(rows.next);
      const bool is_inside = range.Holds(surface, position);
      inside += is_inside ? 1 : 0;
      return (is_inside || wider.Holds(surface, position)) && spec_.Admits(next, rows.next);
    });
  };
  if (!comparison.pairs().empty() && !VisitIn(round.space, spec_.range, all_stay)) return false;
  const Found found = changes.index().Search(spec_.QueryAt(anchor_), {.count_only = true},
                                             round.max_bytes, budget, round.found);
  return found.result == Found::Result::kAnswered && found.count == inside;
}

Found View::AskAgain(RoundContext& round, WorkBudget& budget, ViewDiff& diff) {
  AnswerForm form = {KeptColumns(round), Order::kId};
  const bool ranks = spec_.leave != 0 || spec_.k > 0;
  form.columns.position |= ranks;
  form.columns.outline |= ranks;
  const auto search = [&](const Query& query) {
    round.found.Truncate(0);
    return round.reading.Search(query, form, round.max_bytes, budget, round.found);
  };
  // A view that is full may be in a crowd, where this looks at far fewer.
  const bool may_be_full = spec_.leave != 0 && (!synced_ || size() >= spec_.k);
  const std::optional<Query> nearest = may_be_full ? spec_.NearestQuery() : std::nullopt;
  Found found = nearest ? search(*nearest) : Found();
  if (!nearest || found.count < spec_.last_rank()) found = search(spec_.OuterQuery());
  if (found.result == Found::Result::kOverBudget || found.result == Found::Result::kTooLarge)
    return found;
  budget.Spend((size() + found.count + 10 * (1 + spec_.pinned.size())) * kMemberCost);

  const bool center_gone = found.result == Found::Result::kUnknownCenter;
  anchor_ = found.anchor || center_gone ? found.anchor : spec_.AnchorIn(round.reading, round.space);
  const EntityTable& next =
      ranks || !spec_.pinned.empty() ? Choose(round, form.columns) : round.found;
  Compare(next, round, diff);
  for (size_t row = 0; row < diff.left.size(); ++row) {
    diff.gone.push_back(round.may_have_lost && !round.reading.Has(diff.left[row]) ? 1 : 0);
  }
  Keep(next);
  held_back_moves_ = !spec_.moves;

  diff.center_gone = center_gone && !center_gone_;
  diff.center_back = !center_gone && center_gone_;
  center_gone_ = center_gone;
  diff.synced = !std::exchange(synced_, true);
  return found;
}

// Of what the outer query found: what may enter or is a member already, and of those the first by
// rank. Then the pinned.
const EntityTable& View::Choose(RoundContext& round, const Columns& asked) const {
  EntityTable& found = round.found;
  Buffer<Row>& rows = round.rows;
  rows.clear();
  VisitIn(round.space, spec_.range, [&](auto range, const auto& surface) {
    range.Place(surface, anchor_);
    size_t member = 0;
    for (Row row = 0; row < found.size(); ++row) {
      while (member < size() && members_.ids[member] < found.ids[row]) ++member;
      const bool is_member = member < size() && members_.ids[member] == found.ids[row];
      if (is_member || spec_.leave == 0 || range.Holds(surface, found.position(row)))
        rows.push_back(row);
    }
  });
  if (spec_.k > 0 && rows.size() > spec_.k) {
    spec_.KeepFirst(spec_.last_rank(), found, round.space, anchor_, rows);
    const auto is_new = [&](Row row) { return !Has(members_.ids, found.ids[row]); };
    rows.erase(std::remove_if(rows.begin() + spec_.k, rows.end(), is_new), rows.end());
    std::ranges::sort(rows);
  }
  const auto in_range = std::ssize(rows);
  for (size_t row = 0; row < spec_.pinned.size(); ++row) {
    if (round.reading.Get(spec_.pinned[row], asked, found)) rows.push_back(found.size() - 1);
  }
  std::inplace_merge(rows.begin(), rows.begin() + in_range, rows.end(),
                     [&](Row a, Row b) { return found.ids[a] < found.ids[b]; });
  round.kept.Truncate(0);
  round.kept.AppendRows(found, rows, KeptColumns(round));
  return round.kept;
}

void View::Compare(const EntityTable& next, RoundContext& round, ViewDiff& diff) const {
  Comparison& comparison = round.comparison;
  comparison.Clear(next.size());
  // Integers are compared far sooner as they are than as ids of either kind.
  const auto merge = [&](const auto& old_ids, const auto& new_ids) {
    const size_t old_size = old_ids.size();
    Row old = 0;
    for (Row row = 0, new_size = new_ids.size(); row < new_size; ++row) {
      for (; old < old_size && old_ids[old] < new_ids[row]; ++old) diff.left.Add(members_.ids[old]);
      if (old < old_size && old_ids[old] == new_ids[row]) {
        comparison.Pair(old++, row);
      } else {
        diff.entered.push_back(row);
      }
    }
    for (; old < old_size; ++old) diff.left.Add(members_.ids[old]);
  };
  if (members_.ids.strings.empty() && next.ids.strings.empty()) {
    merge(std::span(members_.ids.integers), std::span(next.ids.integers));
  } else {
    merge(members_.ids.strings, next.ids.strings);
  }
  if (!spec_.moves) return;
  comparison.Run(members_, next, round.columns, held_back_moves_);
  comparison.ListMoves(&Comparison::Rows::next, diff);
}

void View::Keep(const EntityTable& next) {
  // Assignment keeps the memory, which suits a view that stays about the same size.
  const size_t bytes = next.Bytes();
  if (most_bytes_ > 4 * bytes + 1024) {
    members_ = {};
    most_bytes_ = 0;
  }
  members_.Assign(next);
  most_bytes_ = std::max(most_bytes_, bytes);
}

}  // namespace nearfield::server
