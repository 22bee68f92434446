#include "server/world/neighbors.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "server/world/checks.h"

namespace nearfield::server {
namespace {

constexpr size_t kMostInGroup = 128;
constexpr size_t kMostInPage = 1 << 18;

}  // namespace

absl::Status NeighborsRequest::Check() const {
  if (radius) return CheckValue("radius", *radius, kDistanceRange);
  return k > 0 ? absl::OkStatus() : Invalid("give a radius, k or both");
}

Snapshot::Contents NeighborsRequest::Needs() const {
  Columns needed = columns;
  needed.tags |= !subject_filter.PassesEverything() || !neighbor_filter.PassesEverything();
  needed.owner = owner.has_value();
  return {.columns = needed, .sorted = k > 0 || order != Order::kNone, .indexed = true};
}

NeighborsRun::NeighborsRun(std::shared_ptr<const Snapshot> snapshot,
                           const NeighborsRequest& request, size_t max_bytes)
    : snapshot_(std::move(snapshot)),
      request_(request),
      max_bytes_(max_bytes),
      lists_(snapshot_->size()) {
  ChooseSubjects();
  ChooseCandidates();
  cover_.Find(snapshot_->grid(), Region(Box::Everything()));
}

void NeighborsRun::ChooseSubjects() {
  subjects_.resize(snapshot_->size());
  std::iota(subjects_.begin(), subjects_.end(), 0);
  const EntityTable& table = snapshot_->table();
  if (const TagFilter& filter = request_.subject_filter; !filter.PassesEverything()) {
    std::erase_if(subjects_, [&](Row row) { return !filter.Passes(table.tags[row]); });
  }
  if (request_.owner) {
    std::erase_if(subjects_, [&](Row row) { return table.owners[row] != *request_.owner; });
  }
  if (subjects_.size() == table.size()) return;
  is_subject_.resize(table.size());
  for (const Row row : subjects_) is_subject_[row] = 1;
}

bool NeighborsRun::IsCandidate(Row row) const {
  const TagFilter& filter = request_.neighbor_filter;
  return filter.PassesEverything() || filter.Passes(snapshot_->table().tags[row]);
}

void NeighborsRun::ChooseCandidates() {
  const EntityTable& table = snapshot_->table();
  size_t count = table.size();
  if (!request_.neighbor_filter.PassesEverything()) {
    // A grid of their own, coarser as they are rarer, so that nobody wades through the rest.
    count = 0;
    for (Row row = 0; row < table.size(); ++row) count += IsCandidate(row) ? 1 : 0;
    const double rarity = static_cast<double>(table.size() + 1) / static_cast<double>(count + 1);
    candidates_.emplace(
        std::min(snapshot_->grid().cell_size() * std::sqrt(rarity), Grid::kMaxCellSize));
    for (Row row = 0; row < table.size(); ++row) {
      if (IsCandidate(row)) candidates_->HomeOf(table.position(row)).Add(row, table.position(row));
    }
  }
  finder_.emplace(
      candidates_ ? *candidates_ : snapshot_->grid(), count, snapshot_->space(),
      NeighborFinder::Rule{request_.radius.value_or(kInfinity), request_.k, request_.order});
}

absl::Status NeighborsRun::Advance(Budget& budget) {
  while (!done() && !budget.spent()) {
    TakeGroup();
    if (group_.empty()) continue;
    finder_->Find(group_, budget,
                  [&](Row subject, std::span<const Row> neighbors) { Keep(subject, neighbors); });
    if (pair_count_ * sizeof(Row) > max_bytes_) {
      return AnswerTooLarge("at least " + Size(pair_count_ * sizeof(Row)), max_bytes_,
                            "ask for a smaller radius, the nearest k or fewer subjects");
    }
  }
  return absl::OkStatus();
}

void NeighborsRun::TakeGroup() {
  const Cell& cell = *cover_.cells()[next_cell_];
  // The boxes of one coarse cell can lie far apart, and would make each other's block large.
  const double widest = 2 * snapshot_->grid().cell_size();
  for (; next_slot_ < cell.size(); ++next_slot_) {
    const auto row = static_cast<Row>(cell.key(next_slot_));
    if (!IsSubject(row)) continue;
    const Point center = cell.position(next_slot_).Center();
    if (group_.size() == kMostInGroup) return;
    if (cell.holds_boxes() && !group_.empty() &&
        std::max(std::abs(center.x - group_[0].center.x), std::abs(center.y - group_[0].center.y)) >
            widest) {
      return;
    }
    group_.push_back({row, center, IsCandidate(row)});
  }
  ++next_cell_;
  next_slot_ = 0;
}

void NeighborsRun::Keep(Row subject, std::span<const Row> neighbors) {
  pair_count_ += neighbors.size();
  if (pair_count_ * sizeof(Row) > max_bytes_) return;
  if (pages_.empty() || pages_.back().size() + neighbors.size() > pages_.back().capacity()) {
    const size_t usual = std::min(subjects_.size() * 32, kMostInPage);
    pages_.emplace_back().reserve(std::max(usual, neighbors.size()));
  }
  Buffer<Row>& page = pages_.back();
  lists_[subject] = {page.data() + page.size(), static_cast<uint32_t>(neighbors.size())};
  Append(page, neighbors.data(), neighbors.size());
}

Buffer<Row> NeighborsRun::InvolvedRows() const {
  if (subjects_.size() == snapshot_->size()) return subjects_;
  std::vector<uint8_t> involved = is_subject_;
  uint8_t* const marks = involved.data();
  for (const Buffer<Row>& page : pages_) {
    for (const Row row : page) marks[row] = 1;
  }
  Buffer<Row> rows;
  for (Row row = 0; row < involved.size(); ++row) {
    if (involved[row] != 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace nearfield::server
