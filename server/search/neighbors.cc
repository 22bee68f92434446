#include "server/search/neighbors.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {

Range NeighborsRequest::range() const {
  const Circle circle = {{}, radius.value_or(kInfinity)};
  return k > 0 ? Range(Nearest{circle, k}) : circle;
}

absl::Status NeighborsRequest::Check() const {
  if (radius) return CheckRange(Circle{{}, *radius}, {.on_entity = true});
  return k > 0 ? absl::OkStatus() : Invalid("give a radius, k or both");
}

Snapshot::Contents NeighborsRequest::Needs() const {
  Columns needed = columns;
  AddTested(subject_filter, needed);
  AddTested(neighbor_filter, needed);
  needed.owner |= owner.has_value();
  return {.columns = needed, .sorted = k > 0 || order != Order::kNone, .indexed = true};
}

NeighborsRun::NeighborsRun(std::shared_ptr<const Snapshot> snapshot,
                           const NeighborsRequest& request, size_t max_bytes)
    : snapshot_(std::move(snapshot)),
      request_(request),
      max_bytes_(max_bytes),
      lists_(snapshot_->size(), max_bytes / sizeof(Row)) {
  ChooseSubjects();
  ChooseCandidates();
  snapshot_->scales().Note(request.range(), subjects_.size(), snapshot_->size());
  cover_.Find(snapshot_->grid(), Box::Everything());
}

void NeighborsRun::ChooseSubjects() {
  subjects_.resize(snapshot_->size());
  std::iota(subjects_.begin(), subjects_.end(), 0);
  const EntityTable& table = snapshot_->table();
  if (const Filter& filter = request_.subject_filter; !filter.PassesEverything()) {
    std::erase_if(subjects_, [&](Row row) { return !table.Passes(filter, row); });
  }
  if (request_.owner) {
    std::erase_if(subjects_, [&](Row row) { return table[kOwner][row] != *request_.owner; });
  }
  if (subjects_.size() == table.size()) return;
  is_subject_.resize(table.size());
  for (const Row row : subjects_) is_subject_[row] = 1;
}

void NeighborsRun::ChooseCandidates() {
  const EntityTable& table = snapshot_->table();
  size_t count = table.size();
  double sparseness = 1;
  const Filter& filter = request_.neighbor_filter;
  if (!filter.PassesEverything()) {
    // A grid of their own, coarser as they are rarer, so that nobody wades through the rest.
    Buffer<Row> rows;
    for (Row row = 0; row < table.size(); ++row) {
      if (table.Passes(filter, row)) rows.push_back(row);
    }
    count = rows.size();
    const Space& space = snapshot_->space();
    sparseness =
        space.SideOf(static_cast<double>(table.size() + 1) / static_cast<double>(count + 1));
    candidates_.emplace(std::min(snapshot_->grid().cell_size() * sparseness, Grid::kMaxCellSize),
                        space);
    for (const Row row : rows) {
      const Footprint placed = space.Place(table.position(row));
      candidates_->HomeOf(placed).Add(row, placed);
    }
  }
  const NeighborFinder::Candidates candidates = {
      table, candidates_ ? *candidates_ : snapshot_->grid(), filter, count,
      snapshot_->scales().spacing() * sparseness};
  const NeighborFinder::Rule rule = {request_.radius.value_or(kInfinity), request_.k,
                                     request_.order};
  finder_.emplace(candidates, rule, lists_);
}

absl::Status NeighborsRun::Advance(WorkBudget& budget) {
  while (!done() && !budget.spent()) {
    finder_->Find(TakeGroup(), budget);
    if (lists_.overflowed()) {
      return AnswerTooLarge("at least " + Size(pair_count() * sizeof(Row)), max_bytes_,
                            "ask for a smaller radius, the nearest k or fewer subjects");
    }
  }
  return absl::OkStatus();
}

std::span<Subject> NeighborsRun::TakeGroup() {
  const Cell& cell = *cover_.cells()[next_cell_];
  const Space& space = snapshot_->space();
  const Extent extent = cell.form().extent();
  // The entities of one coarse cell can lie far apart, and would make each other's block large.
  const double widest = 2 * snapshot_->grid().cell_size();
  const auto is_far = [&](Point center) {
    return (center - group_[0].center).LargestPart() > widest;
  };
  size_t count = 0;
  Slot slot = next_slot_;
  for (const Slot size = cell.size(); slot < size && count < kMostInGroup; ++slot) {
    const auto row = static_cast<Row>(cell.key(slot));
    if (!IsSubject(row)) continue;
    const Point center = extent == Extent::kBox ? space.InGrid(space.Middle(cell.position(slot)))
                                                : cell.corner(slot);
    if (extent != Extent::kPoint && count > 0 && is_far(center)) break;
    group_[count++] = {center, row};
  }
  next_slot_ = slot == cell.size() ? 0 : slot;
  if (slot == cell.size()) ++next_cell_;
  return {group_.data(), count};
}

Buffer<Row> NeighborsRun::InvolvedRows() const {
  if (subjects_.size() == snapshot_->size()) return subjects_;
  std::vector<uint8_t> involved = is_subject_;
  uint8_t* const marks = involved.data();
  for (const Row subject : subjects_) {
    for (const Row row : lists_.Of(subject)) marks[row] = 1;
  }
  Buffer<Row> rows;
  for (Row row = 0; row < involved.size(); ++row) {
    if (involved[row] != 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace nearfield::server
