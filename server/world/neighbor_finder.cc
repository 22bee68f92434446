#include "server/world/neighbor_finder.h"

#include <algorithm>
#include <functional>

#include "server/index/scan.h"
#include "server/world/row_order.h"

namespace nearfield::server {

NeighborFinder::NeighborFinder(const Grid& grid, size_t candidates, const Space& space,
                               const Rule& rule)
    : grid_(grid), candidates_(candidates), space_(space), rule_(rule) {
  box_block_.HoldBoxes();
}

void NeighborFinder::Find(Buffer<Subject>& subjects, Budget& budget, Report report) {
  if (rule_.k == 0) {
    Gather(subjects, rule_.radius, budget);
    for (const Subject& subject : subjects) {
      report(subject.row, rule_.order == Order::kDistance ? Nearest(subject, rule_.radius)
                                                          : Within(subject, rule_.radius));
    }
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

void NeighborFinder::Gather(std::span<const Subject> subjects, double radius, Budget& budget) {
  Box centers = Box::At(subjects.front().center);
  for (const Subject& subject : subjects) centers = centers.Including(subject.center);
  const Region reach = space_.Reach(centers, radius);
  cover_.Find(grid_, reach);
  const Cells cells = cover_.cells();
  hits_.clear();
  ScanRegion(cells, reach, {}, Emit::kHits, hits_);

  const bool boxes = std::any_of(cells.begin(), cells.end(), std::mem_fn(&Cell::holds_boxes));
  Cell& block = boxes ? box_block_ : point_block_;
  block_ = &block;
  if (rule_.order == Order::kId && rule_.k == 0) {
    // With the block in order, so is every list that is picked from it.
    scratch_.resize(hits_.size());
    for (size_t i = 0; i < hits_.size(); ++i) scratch_[i] = KeyOf(hits_[i], cells) << 32 | i;
    SortWords(scratch_);
    for (uint64_t& word : scratch_) word = hits_[static_cast<uint32_t>(word)];
    hits_.swap(scratch_);
  }
  block.Assign(
      hits_.size(), [&](size_t i) { return KeyOf(hits_[i], cells); },
      [&](size_t i) { return PositionOf(hits_[i], cells); });

  neighbors_.resize(block.size() + Cell::kLanes);
  const size_t test_cost = rule_.k > 0 || rule_.order == Order::kDistance ? 16 : 1;
  budget.Spend(200 + cover_.entity_count() + block.size() * (12 + subjects.size() * test_cost) / 4);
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
