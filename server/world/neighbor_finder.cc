#include "server/world/neighbor_finder.h"

#include <algorithm>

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

void NeighborFinder::Find(std::span<Subject> subjects, Budget& budget) {
  if (subjects.empty()) return;
  return rule_.k > 0 ? FindNearest(subjects, budget) : FindWithin(subjects, budget);
}

void NeighborFinder::FindNearest(std::span<Subject> subjects, Budget& budget) {
  for (NearestRadius radius(rule_.k, rule_.radius, candidates_.spacing); !subjects.empty();) {
    const Block& block = Gather(CentersOf(subjects), subjects.size(), radius.value(), budget);
    size_t unfinished = 0;
    for (const Subject& subject : subjects) {
      const size_t found = WriteNearest(block, subject, radius.value());
      const size_t others = candidates_.count - (subject.is_candidate ? 1 : 0);
      if (found >= std::min<size_t>(rule_.k, others) || radius.at_limit()) {
        lists_.Keep(subject.row, found);
      } else {
        subjects[unfinished++] = subject;
      }
    }
    subjects = subjects.first(unfinished);
    radius.Widen(block.size());
  }
}

void NeighborFinder::FindWithin(std::span<const Subject> subjects, Budget& budget) {
  const Box centers = CentersOf(subjects);
  const Block& block = Gather(centers, subjects.size(), rule_.radius, budget);
  const Point size = centers.Size();
  if (subjects.size() < kFewestToSplit || std::max(size.x, size.y) < rule_.radius) {
    return ListEach(block, subjects);
  }
  // Each quarter of a group that is wide beside the radius can reach only about half of its block.
  const Point middle = centers.Center();
  std::array<Subject*, 4> ends;
  for (size_t quarter = 0; quarter < ends.size(); ++quarter) {
    if (quarters_[quarter].size() < subjects.size()) quarters_[quarter].resize(subjects.size());
    ends[quarter] = quarters_[quarter].data();
  }
  for (const Subject& subject : subjects) {
    *ends[size_t{subject.center.x > middle.x} + 2 * size_t{subject.center.y > middle.y}]++ =
        subject;
  }
  for (size_t quarter = 0; quarter < ends.size(); ++quarter) {
    const std::span<const Subject> some(quarters_[quarter].data(), ends[quarter]);
    if (some.empty()) continue;
    const Region reach = space_.Reach(CentersOf(some), rule_.radius);
    // Several pieces would be gathered one after the other, which loses the block's order.
    if (reach.size() == 1) part_.Gather(block, *reach.begin());
    ListEach(reach.size() == 1 ? part_ : block, some);
  }
}

void NeighborFinder::ListEach(const Block& block, std::span<const Subject> subjects) {
  for (const Subject& subject : subjects) {
    const size_t found = rule_.order == Order::kDistance
                             ? WriteNearest(block, subject, rule_.radius)
                             : block.Within(space_, {subject.center, rule_.radius}, subject.row,
                                            Emit::kKeys, lists_.Room(RoomToScan(block.size())));
    lists_.Keep(subject.row, found);
  }
}

const Block& NeighborFinder::Gather(const Box& centers, size_t subjects, double radius,
                                    Budget& budget) {
  const Region reach = space_.Reach(centers, radius);
  cover_.Find(candidates_.grid, reach);
  gathered_.Gather(cover_, reach);
  const size_t test_cost = rule_.k > 0 || rule_.order == Order::kDistance ? 16 : 1;
  budget.Spend(200 + cover_.entity_count() + gathered_.size() * (12 + subjects * test_cost) / 4);
  if (rule_.order != Order::kId || rule_.k > 0) return gathered_;

  // With the block in order, so is every list that is picked from it.
  order_.resize(gathered_.size());
  for (Slot slot = 0; slot < order_.size(); ++slot) order_[slot] = gathered_.key(slot) << 32 | slot;
  SortWords(order_);
  sorted_.Rearrange(gathered_, order_);
  return sorted_;
}

// Into the lists' room. Returns how many it wrote.
size_t NeighborFinder::WriteNearest(const Block& block, const Subject& subject, double radius) {
  Row* const out = lists_.Room(RoomToScan(block.size()));
  const size_t within =
      block.Within(space_, {subject.center, radius}, subject.row, Emit::kHits, out);
  const size_t kept = chooser_.KeepNearest(
      std::span(out, within), rule_.k == 0 ? within : rule_.k,
      [&](Slot slot) {
        return space_.Offset(subject.center, block.position(slot)).SquaredLength();
      },
      [&](Slot a, Slot b) { return block.key(a) < block.key(b); });
  for (Row& slot : std::span(out, kept)) slot = static_cast<Row>(block.key(slot));
  if (rule_.order == Order::kId) std::sort(out, out + kept);
  return kept;
}

}  // namespace nearfield::server
