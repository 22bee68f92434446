#include "server/pairs/nearest_tree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace nearfield::server {
namespace {

constexpr size_t kMostInLeaf = 12;

}  // namespace

NearestTree::NearestTree(const Candidates& candidates, uint32_t k)
    : candidates_(candidates), k_(k) {
  // Ties go to the lower id, so of those with one shape, only the first k and the asker can count.
  using Numbers =
      std::tuple<double, double, double, double, double, double, double, const Outline*>;
  absl::flat_hash_map<Numbers, size_t> alike;
  for (Row row = 0; row < candidates.table().size(); ++row) {
    const Shape shape = candidates.table().position(row);
    const Numbers numbers = {shape.min.x, shape.min.y, shape.min.z,  shape.max.x,
                             shape.max.y, shape.max.z, shape.radius, shape.outline};
    if (!candidates.Has(row) || alike[numbers]++ > k) continue;
    items_.push_back({candidates.grid().space().Place(shape).in_grid.GrownBy(shape.radius), row});
  }
  nodes_.resize(2 * std::bit_ceil(items_.size() / kMostInLeaf + 1));
  Build(1, items_);
}

void NearestTree::Build(size_t node, std::span<Item> items) {
  Box bounds = items[0].bounds;
  Box middles = Box::At(bounds.Center());
  for (const Item& item : items) {
    bounds = bounds.Including(item.bounds.min).Including(item.bounds.max);
    middles = middles.Including(item.bounds.Center());
  }
  nodes_[node] = bounds;
  if (items.size() <= kMostInLeaf) return;
  const int widest =
      std::ranges::max({0, 1, 2}, {}, [&](int axis) { return middles.Size()[axis]; });
  const size_t half = items.size() / 2;
  std::ranges::nth_element(items, items.begin() + half, {},
                           [&](const Item& item) { return item.bounds.Center()[widest]; });
  Build(2 * node, items.first(half));
  Build(2 * node + 1, items.subspan(half));
}

template <typename Surface>
class NearestTree::Search {
 public:
  Search(NearestTree& tree, const Surface& surface, Point center, Row self, double max_distance)
      : tree_(tree),
        surface_(surface),
        origin_(surface.From(center)),
        in_grid_(surface.InGrid(center)),
        self_(self),
        limit_(max_distance) {}

  void Visit(size_t node, std::span<const Item> items) {
    if (items.size() <= kMostInLeaf) {
      for (const Item& item : items) Consider(item.row);
      return;
    }
    const size_t half = items.size() / 2;
    const std::array<double, 2> bounds = {AtLeastAway(tree_.nodes_[2 * node]),
                                          AtLeastAway(tree_.nodes_[2 * node + 1])};
    const size_t nearer = bounds[1] < bounds[0] ? 1 : 0;
    for (const size_t child : {nearer, 1 - nearer}) {
      if (bounds[child] <= limit_)
        Visit(2 * node + child, child == 0 ? items.first(half) : items.subspan(half));
    }
  }

 private:
  double AtLeastAway(const Box& box) const {
    const Point way = surface_.seams().Shortest(box.Center() - in_grid_);
    const Point half = box.Size() * 0.5;
    const double gap = Box{way - half, way + half}.WayFrom({}).Length();
    return gap - kRoundingMargin * (box.LargestPart() + in_grid_.LargestPart()) - surface_.slack();
  }

  void Consider(Row row) {
    auto& nearest = tree_.nearest_;
    const std::pair found = {origin_.DistanceTo(tree_.candidates_.table().position(row)), row};
    if (row == self_ || found.first > limit_) return;
    nearest.push_back(found);
    std::ranges::push_heap(nearest);
    if (nearest.size() > tree_.k_) {
      std::ranges::pop_heap(nearest);
      nearest.pop_back();
    }
    if (nearest.size() == tree_.k_) limit_ = nearest.front().first;
  }

  NearestTree& tree_;
  const Surface& surface_;
  const typename Surface::Origin origin_;
  const Point in_grid_;
  const Row self_;
  double limit_;
};

size_t NearestTree::Find(Point center, Row self, double max_distance, Row* out) {
  nearest_.clear();
  candidates_.grid().space().Visit([&]<typename Surface>(const Surface& surface) {
    Search<Surface>(*this, surface, center, self, max_distance).Visit(1, items_);
  });
  std::ranges::sort_heap(nearest_);
  for (const auto& [distance, row] : nearest_) *out++ = row;
  return nearest_.size();
}

}  // namespace nearfield::server
