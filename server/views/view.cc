#include "server/views/view.h"

#include <algorithm>
#include <array>
#include <bit>

#include "server/columns/row_order.h"

namespace nearfield::server {
namespace {

// In the units of WorkBudget.
constexpr size_t kMemberCost = 15;
constexpr size_t kUnchangedMemberCost = 2;

// 0, where a table lacks the column.
Word WordAt(const Buffer<Word>& values, size_t row) { return values.empty() ? 0 : values[row]; }

// Tells how a row of one table differs from a row of another.
class Comparison {
 public:
  Comparison(const EntityTable& old, const EntityTable& next, const Columns& columns)
      : old_(old), next_(next), columns_(columns) {
    const ColumnSet reals = columns.numbers() - kTags - kOutline;
    for (const Column& column : old.filled(reals) | next.filled(reals)) {
      pairs_[size_++] = {&old.ValuesOf(column), &next.ValuesOf(column)};
    }
  }

  // In the columns of doubles.
  bool Differ(size_t old_row, size_t next_row) const {
    return std::any_of(pairs_.begin(), pairs_.begin() + size_, [&](const Pair& pair) {
      return std::bit_cast<double>(WordAt(*pair.old, old_row)) !=
             std::bit_cast<double>(WordAt(*pair.next, next_row));
    });
  }

  // In the others, as for ViewDiff::changes.
  uint8_t Changed(size_t old_row, size_t next_row, bool all = false) const {
    uint8_t changes = 0;
    if (columns_.data && (all || old_.data[old_row] != next_.data[next_row]))
      changes |= ViewDiff::kDataChanged;
    if (columns_.tags && (all || old_[kTags][old_row] != next_[kTags][next_row]))
      changes |= ViewDiff::kTagsChanged;
    if (columns_.outline && (all || !AreAlike(old_.outline(old_row), next_.outline(next_row))))
      changes |= ViewDiff::kOutlineChanged;
    return changes;
  }

 private:
  struct Pair {
    const Buffer<Word>* old;
    const Buffer<Word>* next;
  };

  const EntityTable& old_;
  const EntityTable& next_;
  const Columns& columns_;
  std::array<Pair, kStored.size()> pairs_;
  size_t size_ = 0;
};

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
  if (round.patches.empty()) return true;
  const EntityTable& next = round.changes->table();
  const Columns kept = KeptColumns(round);
  // Only numbers can be changed in place, and only in the columns that it has.
  const Comparison in_kept(members_, next, kept);
  const ColumnSet missing = next.filled(kept.numbers() - kOutline) - members_.filled();
  for (const auto& [member, row] : round.patches) {
    if ((in_kept.Changed(member, row) & ~ViewDiff::kTagsChanged) != 0) return false;
    if (!missing.empty() && next.position(row) != Shape(Box::At(next.position(row).min)))
      return false;
  }

  const Comparison in_sent(members_, next, round.columns);
  const ColumnSet numbers = members_.filled() - kOutline;
  for (const auto& [member, row] : round.patches) {
    const uint8_t changes = in_sent.Changed(member, row);
    if (spec_.moves && (changes != 0 || in_sent.Differ(member, row))) diff.AddMove(member, changes);
    for (const Column& column : numbers)
      members_[column][member] = WordAt(next.ValuesOf(column), row);
  }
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
  round.patches.clear();
  if (center_gone_) return true;
  budget.Spend(size() * kUnchangedMemberCost);
  for (Row member = 0; member < size(); ++member) {
    const std::optional<Row> row = changes.Find(members_.ids[member]);
    if (!row) continue;
    if (*row == Changes::kGone || spec_.k > 0) return false;
    round.patches.emplace_back(member, *row);
  }

  size_t inside = 0;
  const EntityTable& next = changes.table();
  const auto all_stay = [&](auto range, const auto& surface) {
    auto wider = range.Widened(spec_.leave);
    range.Place(surface, anchor_);
    wider.Place(surface, anchor_);
    return std::ranges::all_of(round.patches, [&](const std::pair<Row, Row>& patch) {
      const Shape position = next.position(patch.second);
      const bool is_inside = range.Holds(surface, position);
      inside += is_inside ? 1 : 0;
      return (is_inside || wider.Holds(surface, position)) && spec_.Admits(next, patch.second);
    });
  };
  if (!round.patches.empty() && !VisitIn(round.space, spec_.range, all_stay)) return false;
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
  Compare(next, round.columns, diff);
  for (size_t row = 0; row < diff.left.size(); ++row) {
    diff.gone.push_back(round.reading.Has(diff.left[row]) ? 0 : 1);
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

void View::Compare(const EntityTable& next, const Columns& columns, ViewDiff& diff) const {
  const Comparison comparison(members_, next, columns);
  const bool all = held_back_moves_;
  const bool has_reals = !(columns.numbers() - kTags - kOutline).empty();
  // Integers are compared far sooner as they are than as ids of either kind.
  const auto merge = [&](const auto& old_ids, const auto& new_ids) {
    size_t old = 0;
    for (Row row = 0; row < new_ids.size(); ++row) {
      for (; old < old_ids.size() && old_ids[old] < new_ids[row]; ++old)
        diff.left.Add(members_.ids[old]);
      if (old == old_ids.size() || old_ids[old] != new_ids[row]) {
        diff.entered.push_back(row);
        continue;
      }
      const uint8_t changes = comparison.Changed(old, row, all);
      const bool differs = all ? has_reals : comparison.Differ(old, row);
      if (spec_.moves && (changes != 0 || differs)) diff.AddMove(row, changes);
      ++old;
    }
    for (; old < old_ids.size(); ++old) diff.left.Add(members_.ids[old]);
  };
  if (members_.ids.strings.empty() && next.ids.strings.empty())
    return merge(members_.ids.integers, next.ids.integers);
  merge(members_.ids.strings, next.ids.strings);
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
