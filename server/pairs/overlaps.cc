#include "server/pairs/overlaps.h"

#include <algorithm>
#include <utility>

#include "server/columns/row_order.h"
#include "server/geometry/overlap.h"
#include "server/limits/checks.h"

namespace nearfield::server {

absl::Status OverlapsRequest::Check() const {
  if (columns.measures() || columns.of_segment() || order == Order::kDistance) {
    return Invalid("overlaps have no center to measure from, or to order by distance from");
  }
  return CheckValue("margin", margin, kRadii);
}

Snapshot::Contents OverlapsRequest::Needs() const {
  Columns needed = columns;
  AddTested(first, needed);
  AddTested(second, needed);
  return {.columns = needed, .sorted = order == Order::kId, .indexed = true};
}

OverlapsRun::OverlapsRun(std::shared_ptr<const Snapshot> snapshot, OverlapsRequest request,
                         size_t max_bytes)
    : snapshot_(std::move(snapshot)),
      request_(std::move(request)),
      max_bytes_(max_bytes),
      subjects_(*snapshot_, request_.first),
      candidates_(*snapshot_, request_.second) {
  // Most entities are no wider than they are apart.
  const Circle typical = {{}, request_.margin + snapshot_->scales().spacing()};
  snapshot_->scales().Note(typical, subjects_.rows().size(), snapshot_->size());
}

absl::Status OverlapsRun::Advance(WorkBudget& budget) {
  while (!done() && !budget.spent()) {
    const std::span<const Subject> subjects = subjects_.TakeGroup();
    if (!subjects.empty())
      snapshot_->space().Visit([&](const auto& surface) { FindPairs(surface, subjects, budget); });
    if (overflowed()) {
      return AnswerTooLarge("at least " + Size(pairs_.size() * sizeof(uint64_t)), max_bytes_,
                            "ask for a smaller margin, or filter the sides");
    }
    if (done() && request_.order == Order::kId) SortWords(pairs_);
  }
  return absl::OkStatus();
}

// A block of floats settles most pairs, and the rest are tested exactly.
template <typename Surface>
void OverlapsRun::FindPairs(const Surface& surface, std::span<const Subject> subjects,
                            WorkBudget& budget) {
  const EntityTable& table = snapshot_->table();
  if (group_.size() < subjects.size()) group_.resize(subjects.size());
  Box centers = Box::At(subjects[0].center);
  double radius = 0;
  for (size_t i = 0; i < subjects.size(); ++i) {
    surface.Place(table.position(subjects[i].row), group_[i]);
    const Shape& shape = group_[i].in_grid;
    centers = centers.Including(shape.min).Including(shape.max);
    radius = std::max(radius, shape.radius);
  }
  block_.Gather(candidates_.grid(), centers, radius + request_.margin, cover_);
  near_.resize(block_.size() + Block::kPadding);
  budget.Spend(200 + cover_.entity_count() + block_.size() * (12 + subjects.size()) / 6);

  for (size_t i = 0; i < subjects.size() && !overflowed(); ++i) {
    const Row subject = subjects[i].row;
    const Shape& shape = group_[i].in_grid;
    const auto [count, certain] = block_.Near(shape, shape.radius + request_.margin,
                                              sides_are_alike_ ? subject + 1 : 0, near_.data());
    const bool all_touch = certain && !Surface::kCurved && shape.IsPoint();
    budget.Spend(count * 20);
    for (const Row other : std::span(near_).first(count)) {
      // A pair that either of the two would find is left to the one with the lower row.
      if (other <= subject && subjects_.Has(other) && candidates_.Has(subject)) continue;
      // With no branch, which would be a toss-up.
      const Row swap = (subject ^ other) * Row{table.ids[other] < table.ids[subject]};
      const Row lower = subject ^ swap;
      const Row higher = other ^ swap;
      if (all_touch ||
          Overlap(surface, table.position(lower), table.position(higher), request_.margin)) {
        pairs_.push_back(uint64_t{lower} << 32 | higher);
      }
    }
  }
}

Buffer<Row> OverlapsRun::InvolvedRows() const {
  std::vector<uint8_t> involved(snapshot_->size());
  for (size_t pair = 0; pair < pairs_.size(); ++pair)
    involved[lower(pair)] = involved[higher(pair)] = 1;
  return MarkedRows(involved);
}

}  // namespace nearfield::server
