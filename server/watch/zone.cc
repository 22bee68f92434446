#include "server/watch/zone.h"

#include <numeric>

#include "server/columns/row_order.h"

namespace nearfield::server {

void Zone::Look(Moment& moment, EntityTable& scratch) {
  // To test so many entities takes about as long as a search that finds nothing.
  constexpr size_t kFewToTest = 16;
  const Changes* const changes = inside_ && spec_.k == 0
                                     ? moment.ChangesIfAtMost(kFewToTest + *inside_ / 8, memory_)
                                     : nullptr;
  bool whole = true;
  if (changes != nullptr && !(spec_.around && changes->Find(spec_.around->id()))) {
    if (has_place()) LookAt(*changes, moment.space());
  } else {
    whole = LookAtAll(moment, scratch);
  }
  if (spec_.paths && has_place()) whole &= LookAtPaths(moment, scratch);
  version_ = moment.reading().version();

  if (seen_.ids.size() > 2 * distinct_ + kFewToTest) {
    seen_.ids = Distinct(seen_.ids);
    distinct_ = seen_.ids.size();
  }
  // The list may have just doubled.
  if (!seen_.charge.AtLeast(2 * seen_.ids.bytes()).ok()) {
    Take();
    whole = false;
  }
  seen_.gap |= !whole;
}

Sightings Zone::Take() {
  distinct_ = 0;
  return std::exchange(seen_, {Charge(memory_)});
}

void Zone::LookAt(const Changes& changes, const Space& space) {
  const EntityTable& table = changes.table();
  VisitIn(space, std::as_const(spec_.range), [&](auto range, const auto& surface) {
    range.Place(surface, anchor_);
    for (Row row = 0; row < table.size(); ++row) {
      if (range.Holds(surface, table.position(row)) && spec_.Admits(table, row))
        seen_.ids.Add(table.ids[row]);
    }
  });
}

bool Zone::LookAtAll(const Moment& moment, EntityTable& found) {
  inside_.reset();
  anchor_ = spec_.AnchorIn(moment.reading(), moment.space());
  const bool ranks = spec_.k > 0;
  if (!Search(moment.reading(), spec_.InnerQuery(), {.position = ranks, .outline = ranks}, found))
    return false;
  inside_ = found.size();
  Buffer<Row> rows(found.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (ranks) spec_.KeepFirst(spec_.k, found, moment.space(), anchor_, rows);
  for (const Row row : rows) seen_.ids.Add(found.ids[row]);
  return true;
}

bool Zone::LookAtPaths(Moment& moment, EntityTable& found) {
  const Moment::Paths* const paths = moment.paths(version_, memory_);
  if (paths == nullptr || !Search(paths->covers, spec_.QueryAt(anchor_), {}, found)) return false;
  if (found.size() == 0) return true;
  Range placed = spec_.range;
  VisitIn(moment.space(), placed,
          [&](auto& range, const auto& surface) { range.Place(surface, anchor_); });
  for (Row row = 0; row < found.size(); ++row) {
    const Id id = found.ids[row];
    const bool is_anchor = spec_.around && spec_.around->id() == id;
    if (!is_anchor && paths->by_id.at(id).Touches(moment.space(), placed)) seen_.ids.Add(id);
  }
  return true;
}

bool Zone::Search(const Reading& reading, const Query& query, const Columns& columns,
                  EntityTable& found) const {
  WorkBudget budget = WorkBudget::Unlimited();
  found.Truncate(0);
  return reading.Search(query, {columns}, memory_.room() / 4, budget, found).result !=
         Found::Result::kTooLarge;
}

}  // namespace nearfield::server
