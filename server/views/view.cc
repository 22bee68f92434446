#include "server/views/view.h"

#include <algorithm>
#include <array>
#include <bit>

namespace nearfield::server {
namespace {

// In the units of WorkBudget.
constexpr size_t kMemberCost = 15;

// Compares rows of two tables in some columns of doubles.
class Comparison {
 public:
  Comparison(const EntityTable& old, const EntityTable& next, ColumnSet columns) {
    for (const Column& column : old.filled(columns) | next.filled(columns)) {
      pairs_[size_++] = {&old.ValuesOf(column), &next.ValuesOf(column)};
    }
  }

  bool Differ(size_t old_row, size_t next_row) const {
    return std::any_of(pairs_.begin(), pairs_.begin() + size_, [&](const Pair& pair) {
      return At(*pair.old, old_row) != At(*pair.next, next_row);
    });
  }

 private:
  struct Pair {
    const Buffer<Word>* old;
    const Buffer<Word>* next;
  };

  static double At(const Buffer<Word>& values, size_t row) {
    return values.empty() ? 0 : std::bit_cast<double>(values[row]);
  }

  std::array<Pair, kStored.size()> pairs_;
  size_t size_ = 0;
};

}  // namespace

Found View::Refresh(RoundContext& round, WorkBudget& budget, ViewDiff& diff) {
  AnswerForm form = {round.columns, Order::kId};
  const bool chooses = spec_.leave != 0 || spec_.k > 0;
  form.columns.position |= chooses;
  form.columns.outline |= chooses;
  const auto search = [&](const Query& query) {
    round.found.Truncate(0);
    return round.reading.Search(query, form, round.max_bytes, budget, round.found);
  };
  // A view that is full may be in a crowd, where this looks at far fewer.
  const bool may_be_full = spec_.leave != 0 && (!synced_ || members_.size() == spec_.k);
  const std::optional<Query> nearest = may_be_full ? spec_.NearestQuery() : std::nullopt;
  Found found = nearest ? search(*nearest) : Found();
  if (!nearest || found.count < spec_.k) found = search(spec_.OuterQuery());
  if (found.result == Found::Result::kOverBudget || found.result == Found::Result::kTooLarge)
    return found;
  budget.Spend((members_.size() + found.count + 10) * kMemberCost);

  const EntityTable& next = chooses ? Choose(round, found.anchor) : round.found;
  Compare(next, round.columns, diff);
  diff.gone.clear();
  for (size_t row = 0; row < diff.left.size(); ++row) {
    diff.gone.push_back(round.reading.Has(diff.left[row]) ? 0 : 1);
  }
  Keep(next);
  held_back_moves_ = !spec_.moves;
  diff.members = &members_;

  const bool center_gone = found.result == Found::Result::kUnknownCenter;
  diff.center_gone = center_gone && !center_gone_;
  diff.center_back = !center_gone && center_gone_;
  center_gone_ = center_gone;
  diff.synced = !std::exchange(synced_, true);
  return found;
}

// Of what the outer query found: what may enter or is a member already, and of those the nearest k.
const EntityTable& View::Choose(RoundContext& round, const std::optional<Point>& anchor) const {
  const EntityTable& found = round.found;
  Buffer<Row>& rows = round.rows;
  rows.clear();
  VisitIn(round.space, spec_.range, [&](auto range, const auto& surface) {
    range.Place(surface, anchor);
    size_t member = 0;
    for (Row row = 0; row < found.size(); ++row) {
      while (member < members_.size() && members_.ids[member] < found.ids[row]) ++member;
      const bool is_member = member < members_.size() && members_.ids[member] == found.ids[row];
      if (is_member || range.Holds(surface, found.position(row))) rows.push_back(row);
    }
    if (spec_.k == 0 || rows.size() <= spec_.k) return;
    const auto rank = RankIn(range, surface);
    std::ranges::nth_element(rows, rows.begin() + spec_.k, {},
                             [&](Row row) { return std::pair(rank(found.position(row)), row); });
    rows.resize(spec_.k);
    std::ranges::sort(rows);
  });
  round.kept.Truncate(0);
  round.kept.AppendRows(found, rows, round.columns);
  return round.kept;
}

void View::Compare(const EntityTable& next, const Columns& columns, ViewDiff& diff) const {
  diff.left.Truncate(0);
  diff.entered.clear();
  diff.moved.clear();
  diff.changes.clear();
  const size_t old_size = members_.size();
  const size_t new_size = next.size();
  const bool all = held_back_moves_;
  const ColumnSet reals = columns.numbers() - kTags - kOutline;
  const Comparison comparison(members_, next, reals);
  size_t old = 0;
  for (Row row = 0; row < new_size; ++row) {
    const Id id = next.ids[row];
    for (; old < old_size && members_.ids[old] < id; ++old) diff.left.Add(members_.ids[old]);
    if (old == old_size || members_.ids[old] != id) {
      diff.entered.push_back(row);
      continue;
    }
    uint8_t changes = 0;
    if (columns.data && (all || members_.data[old] != next.data[row]))
      changes |= ViewDiff::kDataChanged;
    if (columns.tags && (all || members_[kTags][old] != next[kTags][row]))
      changes |= ViewDiff::kTagsChanged;
    if (columns.outline && (all || !AreAlike(members_.outline(old), next.outline(row))))
      changes |= ViewDiff::kOutlineChanged;
    const bool differs = all ? !reals.empty() : comparison.Differ(old, row);
    ++old;
    if (!spec_.moves || (changes == 0 && !differs)) continue;
    diff.moved.push_back(row);
    diff.changes.push_back(changes);
  }
  for (; old < old_size; ++old) diff.left.Add(members_.ids[old]);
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
