#include "server/index/nearest_tree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace nearfield::server {
namespace {

constexpr size_t kMostInLeaf = 12;

}  // namespace

struct NearestTree::Item {
  Shape in_grid;
  Entry entry;

  // Along the three axes, and by size.
  double operator[](int way) const {
    return way < 3 ? (in_grid.min[way] + in_grid.max[way]) / 2 : in_grid.radius;
  }
};

NearestTree::NearestTree(std::span<const Member> members, absl::FunctionRef<Shape(Member)> position,
                         const Space& space)
    : nodes_(2 * std::bit_ceil(members.size() / kMostInLeaf + 1)), alike_(nodes_.size()) {
  std::vector<Item> items;
  items.reserve(members.size());
  for (uint32_t order = 0; order < members.size(); ++order)
    items.push_back({space.Place(position(members[order])).in_grid, {order, members[order]}});
  Build(1, items, position);
  entries_.resize(items.size());
  std::ranges::transform(items, entries_.begin(), &Item::entry);
}

void NearestTree::Build(size_t node, std::span<Item> items,
                        absl::FunctionRef<Shape(Member)> position) {
  const Item first = items[0];
  Node all = {first.in_grid, first.in_grid.radius, first.entry};
  std::array<double, 4> low = {first[0], first[1], first[2], first[3]};
  std::array<double, 4> high = low;
  for (const Item& item : items) {
    all.box = all.box.Including(item.in_grid.min).Including(item.in_grid.max);
    if (item.entry.order < all.earliest.order) all.earliest = item.entry;
    for (int way = 0; way < 4; ++way) {
      low[way] = std::min(low[way], item[way]);
      high[way] = std::max(high[way], item[way]);
    }
  }
  all.radius = high[3];
  nodes_[node] = all;

  const Shape shape = position(first.entry.member);
  alike_[node] = low == high && std::ranges::all_of(items, [&](const Item& item) {
                   return position(item.entry.member) == shape;
                 });
  const auto order = [](const Item& item) { return item.entry.order; };
  if (alike_[node] && !std::ranges::is_sorted(items, {}, order))
    std::ranges::sort(items, {}, order);
  if (alike_[node] || items.size() <= kMostInLeaf) return;

  const int widest =
      std::ranges::max(std::array{0, 1, 2, 3}, {}, [&](int way) { return high[way] - low[way]; });
  const size_t half = items.size() / 2;
  std::ranges::nth_element(items, items.begin() + half, {},
                           [&](const Item& item) { return std::pair(item[widest], order(item)); });
  Build(2 * node, items.first(half), position);
  Build(2 * node + 1, items.subspan(half), position);
}

class NearestTree::Search {
 public:
  Search(const NearestTree& tree, const Question& question, std::vector<Ranked>& heap)
      : tree_(tree), question_(question), heap_(heap) {}

  bool gave_up() const { return steps_ > question_.most_steps; }

  // What none of a node's members comes before.
  Ranked Best(size_t node) const {
    const auto& [box, radius, earliest] = tree_.nodes_[node];
    return {tree_.alike_[node] ? question_.rank(earliest.member)
                               : std::max(question_.least_rank({box, radius}), 0.0),
            earliest.order};
  }

  void Visit(size_t node, std::span<const Entry> entries, const Ranked& best) {
    if (!Counts(best)) return;
    if (tree_.alike_[node]) {
      for (const auto& [order, member] : entries) {
        if (!Counts({best.rank, order})) return;
        if (question_.wants(member)) Keep({best.rank, order, member});
      }
    } else if (entries.size() <= kMostInLeaf) {
      for (const auto& [order, member] : entries) {
        if (!question_.wants(member)) continue;
        if (const Ranked ranked = {question_.rank(member), order, member}; Counts(ranked))
          Keep(ranked);
      }
    } else {
      const size_t half = entries.size() / 2;
      const std::array bests = {Best(2 * node), Best(2 * node + 1)};
      const size_t better = bests[1] < bests[0] ? 1 : 0;
      for (const size_t child : {better, 1 - better})
        Visit(2 * node + child, child == 0 ? entries.first(half) : entries.subspan(half),
              bests[child]);
    }
  }

 private:
  bool Counts(const Ranked& ranked) {
    ++steps_;
    if (gave_up()) return false;
    return heap_.size() < question_.k ? ranked.rank <= question_.limit : ranked < heap_.front();
  }

  void Keep(const Ranked& ranked) {
    if (heap_.size() == question_.k) {
      std::ranges::pop_heap(heap_);
      heap_.pop_back();
    }
    heap_.push_back(ranked);
    std::ranges::push_heap(heap_);
  }

  const NearestTree& tree_;
  const Question& question_;
  std::vector<Ranked>& heap_;  // With the last on top.
  size_t steps_ = 0;
};

bool NearestTree::Find(const Question& question, std::vector<Ranked>& first) const {
  first.clear();
  Search search(*this, question, first);
  search.Visit(1, entries_, search.Best(1));
  std::ranges::sort_heap(first);
  return !search.gave_up();
}

}  // namespace nearfield::server
