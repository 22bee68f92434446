// Finds the first k where the grid cannot: in a crowd that is far denser than the rest of the
// world, or all on one spot. It is a tree of boxes, each with half of its parent's members.
//
// Immutable.

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/geometry/space.h"

namespace nearfield::server {

class NearestTree {
 public:
  // A row or a slot.
  using Member = uint32_t;

  struct Question {
    size_t k;
    double limit;  // The greatest rank that counts.
    absl::FunctionRef<double(Member)> rank;
    // No more than the rank of anything within that shape of the grid.
    absl::FunctionRef<double(const Shape&)> least_rank;
    absl::FunctionRef<bool(Member)> wants;
    size_t most_steps = std::numeric_limits<size_t>::max();
  };

  struct Ranked {
    double rank;
    uint32_t order;
    Member member;

    friend auto operator<=>(const Ranked&, const Ranked&) = default;
  };

  // Ties go to the earlier of `members`, of which there is at least one.
  NearestTree(std::span<const Member> members, absl::FunctionRef<Shape(Member)> position,
              const Space& space);

  // Replaces `first` with the first k, in order. Returns false if it ran out of steps.
  bool Find(const Question& question, std::vector<Ranked>& first) const;

  size_t bytes() const {
    return entries_.capacity() * sizeof(Entry) + nodes_.capacity() * sizeof(Node);
  }

 private:
  struct Entry {
    uint32_t order;
    Member member;
  };

  struct Node {
    Box box;            // Of its members, less their radii,
    double radius = 0;  // of which this is the greatest.
    Entry earliest = {};
  };

  struct Item;
  class Search;

  void Build(size_t node, std::span<Item> items, absl::FunctionRef<Shape(Member)> position);

  std::vector<Entry> entries_;
  // The children of node n are 2n and 2n + 1.
  std::vector<Node> nodes_;
  // For each node, whether its members are alike. It then has them in order, and has no children.
  std::vector<bool> alike_;
};

}  // namespace nearfield::server
