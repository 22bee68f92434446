#include "server/pairs/neighbors.h"

#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {

Range NeighborsRequest::range() const {
  const Circle circle = {{}, radius.value_or(kInfinity)};
  return k > 0 ? Range(Nearest{circle, k}) : circle;
}

absl::Status NeighborsRequest::Check() const {
  if (columns.of_segment()) return Invalid("only a segment has a fraction and a touch");
  if (sums && columns.measures())
    return Invalid("sums come in place of the neighbors, which then have no distance or offset");
  if (radius) return CheckRange(Circle{{}, *radius}, {.on_entity = true});
  return k > 0 ? absl::OkStatus() : Invalid("give a radius, k or both");
}

Snapshot::Contents NeighborsRequest::Needs() const {
  Columns needed = columns;
  AddTested(subject_filter, needed);
  AddTested(neighbor_filter, needed);
  for (const Sum& sum : sums.value_or(std::vector<Sum>())) {
    if (kFields.Has(*sum.of)) needed.fields |= 1 << (sum.of->index - kFirstField);
  }
  needed.owner |= owner.has_value();
  return {.columns = needed, .sorted = k > 0 || order != Order::kNone, .indexed = true};
}

NeighborsRun::NeighborsRun(std::shared_ptr<const Snapshot> snapshot, NeighborsRequest request,
                           size_t max_bytes)
    : snapshot_(std::move(snapshot)),
      request_(std::move(request)),
      max_bytes_(max_bytes),
      subjects_(*snapshot_, request_.subject_filter, request_.owner),
      candidates_(*snapshot_, request_.neighbor_filter),
      lists_(snapshot_->size(), max_bytes / sizeof(Row)),
      finder_(candidates_, {request_.radius.value_or(kInfinity), request_.k, request_.order},
              lists_) {
  snapshot_->scales().Note(request_.range(), subjects().size(), snapshot_->size());
  if (request_.sums) lists_.PassTo(sums_.emplace(*snapshot_, *request_.sums));
}

absl::Status NeighborsRun::Advance(WorkBudget& budget) {
  while (!done() && !budget.spent()) {
    finder_.Find(subjects_.TakeGroup(), budget);
    if (lists_.overflowed()) {
      return AnswerTooLarge("at least " + Size(pair_count() * sizeof(Row)), max_bytes_,
                            "ask for a smaller radius, the nearest k or fewer subjects");
    }
  }
  return absl::OkStatus();
}

Buffer<Row> NeighborsRun::InvolvedRows() const {
  if (subjects().size() == snapshot_->size() || sums_)
    return {subjects().begin(), subjects().end()};
  std::vector<uint8_t> involved(snapshot_->size());
  uint8_t* const marks = involved.data();
  for (const Row subject : subjects()) {
    marks[subject] = 1;
    for (const Row row : lists_.Of(subject)) marks[row] = 1;
  }
  return MarkedRows(involved);
}

}  // namespace nearfield::server
