// Finds the k nearest where the grid cannot: in a crowd that is far denser than the rest of the
// world, or all on one spot. It is a tree of boxes, each half of its parent's entities.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "server/pairs/candidates.h"

namespace nearfield::server {

class NearestTree {
 public:
  // The candidates' rows are in id order. They must outlive it.
  NearestTree(const Candidates& candidates, uint32_t k);

  // Writes the nearest k but for `self`, nearest first, and returns how many they are.
  size_t Find(Point center, Row self, double max_distance, Row* out);

  size_t bytes() const {
    return items_.capacity() * sizeof(Item) + nodes_.capacity() * sizeof(Box);
  }

 private:
  struct Item {
    Box bounds;  // In the grid.
    Row row;
  };

  template <typename Surface>
  class Search;

  // The children of node n are 2n and 2n + 1.
  void Build(size_t node, std::span<Item> items);

  const Candidates& candidates_;
  const uint32_t k_;
  std::vector<Item> items_;
  std::vector<Box> nodes_;
  std::vector<std::pair<double, Row>> nearest_;  // A heap, with the furthest on top.
};

}  // namespace nearfield::server
