#include "server/world/neighbor_finder.h"

#include <algorithm>
#include <functional>

#include "server/index/scan.h"
#include "server/world/row_order.h"

namespace nearfield::server {
namespace {

constexpr size_t kFewestToSplit = 20;

Box CentersOf(std::span<const Subject> subjects) {
  Box centers = Box::At(subjects.front().center);
  for (const Subject& subject : subjects) centers = centers.Including(subject.center);
  return centers;
}

}  // namespace

NeighborFinder::NeighborFinder(const Grid& grid, size_t candidates, const Space& space,
                               const Rule& rule)
    : grid_(grid), candidates_(candidates), space_(space), rule_(rule) {
  box_block_.HoldBoxes();
}

void NeighborFinder::Find(Buffer<Subject>& subjects, Budget& budget, Report report) {
  if (rule_.k == 0) {
    Gather(subjects, rule_.radius, budget);
    FindWithin(subjects, report);
    subjects.clear();
    return;
  }
  for (NearestRadius radius(rule_.k, rule_.radius, grid_.cell_size()); !subjects.empty();
       radius.Widen(block_->size())) {
    Gather(subjects, radius.value(), budget);
    std::erase_if(subjects, [&](const Subject& subject) {
      const std::span<const Row> nearest = Nearest(subject, radius.value());
      const size_t others = candidates_ - (subject.is_candidate ? 1 : 0);
      if (nearest.size() < std::min<size_t>(rule_.k, others) && !radius.at_limit()) return false;
      report(subject.row, nearest);
      return true;
    });
  }
}

void NeighborFinder::FindWithin(std::span<const Subject> subjects, Report report) {
  const auto report_each = [&](std::span<const Subject> some) {
    for (const Subject& subject : some) {
      report(subject.row, rule_.order == Order::kDistance ? Nearest(subject, rule_.radius)
                                                          : Within(subject, rule_.radius));
    }
  };
  const Box centers = CentersOf(subjects);
  if (block_->holds_boxes() || subjects.size() < kFewestToSplit ||
      centers.Size().x < rule_.radius) {
    return report_each(subjects);
  }
  // Each quarter of a group that is wide beside the radius can reach only about half of its block.
  const Point middle = centers.Center();
  std::array<size_t, 4> sizes = {};
  for (Buffer<Subject>& quarter : quarters_) quarter.resize(subjects.size());
  for (const Subject& subject : subjects) {
    const size_t quarter =
        (subject.center.x > middle.x ? 1 : 0) + (subject.center.y > middle.y ? 2 : 0);
    quarters_[quarter][sizes[quarter]++] = subject;
  }
  const Cell* const whole = block_;
  for (size_t quarter = 0; quarter < quarters_.size(); ++quarter) {
    const std::span<const Subject> some(quarters_[quarter].data(), sizes[quarter]);
    if (some.empty()) continue;
    const Region reach = space_.Reach(CentersOf(some), rule_.radius);
    // Several pieces would be gathered one after the other, which loses the block's order.
    block_ = reach.size() == 1 ? &part_ : whole;
    if (block_ == &part_) GatherPoints({&whole, 1}, reach, part_);
    report_each(some);
  }
}

void NeighborFinder::Gather(std::span<const Subject> subjects, double radius, Budget& budget) {
  const Region reach = space_.Reach(CentersOf(subjects), radius);
  cover_.Find(grid_, reach);
  const Cells cells = cover_.cells();
  // With the block in order, so is every list that is picked from it.
  const bool sorts = rule_.order == Order::kId && rule_.k == 0;
  const bool boxes = std::ranges::any_of(cells, &Cell::holds_boxes);
  Cell& block = boxes ? box_block_ : point_block_;
  block_ = &block;
  if (!boxes && !sorts) {
    GatherPoints(cells, reach, block);
  } else {
    hits_.clear();
    ScanRegion(cells, reach, {}, Emit::kHits, hits_);
    if (sorts) SortHits(cells);
    block.Refill(hits_.size(), [&](Cell::Rows rows) {
      for (size_t i = 0; i < hits_.size(); ++i)
        rows.Set(i, KeyOf(hits_[i], cells), PositionOf(hits_[i], cells));
      return hits_.size();
    });
  }
  neighbors_.resize(block.size() + Cell::kLanes);
  const size_t test_cost = rule_.k > 0 || rule_.order == Order::kDistance ? 16 : 1;
  budget.Spend(200 + cover_.entity_count() + block.size() * (12 + subjects.size() * test_cost) / 4);
}

void NeighborFinder::SortHits(Cells cells) {
  scratch_.resize(hits_.size());
  for (size_t i = 0; i < hits_.size(); ++i) scratch_[i] = KeyOf(hits_[i], cells) << 32 | i;
  SortWords(scratch_);
  for (uint64_t& word : scratch_) word = hits_[static_cast<uint32_t>(word)];
  hits_.swap(scratch_);
}

std::span<const Row> NeighborFinder::Within(const Subject& subject, double radius) {
  return {neighbors_.data(),
          ScanNeighbors(*block_, space_, {subject.center, radius}, subject.row, neighbors_.data())};
}

std::span<const Row> NeighborFinder::Nearest(const Subject& subject, double radius) {
  if (block_->size() == 0) return {};
  const Cells block = {&block_, 1};
  hits_.clear();
  ScanCircle(block, space_, {subject.center, radius}, {}, Emit::kHits, hits_);
  std::erase_if(hits_, [&](Hit hit) { return KeyOf(hit, block) == subject.row; });
  chooser_.KeepNearest(block, space_, subject.center, rule_.k == 0 ? hits_.size() : rule_.k,
                       std::less<>(), hits_);
  const std::span<Row> nearest(neighbors_.data(), hits_.size());
  for (size_t i = 0; i < hits_.size(); ++i) nearest[i] = static_cast<Row>(KeyOf(hits_[i], block));
  if (rule_.order == Order::kId) std::sort(nearest.begin(), nearest.end());
  return nearest;
}

}  // namespace nearfield::server
