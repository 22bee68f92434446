// Polygons with holes, read by the even-odd rule, with their edges counted in. They lie in x and y.
//
//   const SharedOutline outline = Outline::Make({{1}, {5}, square});
//   outline->Holds({3, 4});
//
// A tree of boxes round runs of consecutive edges lets a test look at about the logarithm of them.
// A coarse picture of it settles most points at a glance.
//
// Immutable, and shared by counting.

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

struct Vertex {
  double x;
  double y;

  operator Point() const { return {x, y}; }  // NOLINT(google-explicit-constructor)
  friend bool operator==(const Vertex&, const Vertex&) = default;
};

// Each ring ends with its first point.
struct Rings {
  std::vector<uint32_t> ring_counts;   // For each part.
  std::vector<uint32_t> point_counts;  // For each ring.
  std::vector<Vertex> points;

  friend bool operator==(const Rings&, const Rings&) = default;
};

class SharedOutline;

class Outline {
 public:
  // So that one fits in a message of 4 MiB.
  static constexpr size_t kMostPoints = 200'000;

  static SharedOutline Make(Rings rings);

  const Rings& rings() const { return rings_; }
  const Box& bounds() const { return bounds_; }

  // At least what it takes in a message, and about what it takes here.
  size_t wire_bytes() const {
    return 8 + 3 * (rings_.ring_counts.size() + rings_.point_counts.size()) +
           sizeof(Vertex) * rings_.points.size();
  }
  size_t bytes() const { return 704 + 2 * wire_bytes(); }

  // These three are exact.
  bool Holds(const Point& point) const;
  bool Touches(const Box& box) const;
  bool Touches(const Outline& other, Point shift_of_other) const;

  // In a plane. The distance is 0 exactly if it holds the point.
  Measure MeasureFrom(const Point& point) const;

  // Calls visit(from, to) with each edge that is within boxes whose bound(box) is at most `limit`,
  // about in the order of that. `visit` may lower the limit.
  using Bound = absl::FunctionRef<double(const Box&)>;
  using VisitEdge = absl::FunctionRef<void(const Point&, const Point&)>;
  void Search(Bound bound, const double& limit, VisitEdge visit) const {
    SearchIn(height_, 0, bound, limit, visit);
  }

  // Whether test(from, to) holds for an edge within boxes that are all near(box).
  bool AnyEdge(absl::FunctionRef<bool(const Box&)> near,
               absl::FunctionRef<bool(const Point&, const Point&)> test) const;

 private:
  friend class SharedOutline;

  // A leaf has up to eight edges of one ring, and any other node eight nodes.
  static constexpr size_t kFanOut = 8;

  struct Node {
    Vertex min = {kInfinity, kInfinity};
    Vertex max = {-kInfinity, -kInfinity};
    // The heights of its first point, and of the first point of that one's ring.
    double first_y = 0;
    double ring_start_y = 0;

    // Whether the edges before it cross the height `y` an odd number of times. A whole ring does
    // not, and a part of one does if its ends are on opposite sides.
    bool OddBefore(double y) const { return (ring_start_y > y) != (first_y > y); }
  };

  struct Leaf {
    uint32_t first_point;
    uint32_t point_count;
  };

  // Its bounds are cut into this many strips each way.
  static constexpr int kStrips = 32;

  // A bit for each square in a row of them.
  struct Strip {
    uint32_t clear = 0;   // No edge passes through it,
    uint32_t inside = 0;  // and it is inside.
  };

  enum class Crossings { kEven, kOdd, kOnEdge };

  explicit Outline(Rings rings);

  // Those in `level` of a node in the level above. At least an empty one follows them.
  std::span<const Node> ChildrenIn(int level, size_t node) const {
    const size_t first = level_starts_[level] + node * kFanOut;
    return {&nodes_[first], std::min(kFanOut, level_starts_[level + 1] - 1 - first)};
  }

  std::span<const Vertex> PointsOf(Leaf leaf) const {
    return std::span(rings_.points).subspan(leaf.first_point, leaf.point_count);
  }

  // It never decreases as either coordinate grows.
  std::pair<int, int> SquareOf(Vertex vertex) const {
    const auto strip = [](double offset) {
      return static_cast<int>(std::clamp(offset, 0.0, kStrips - 1.0));
    };
    return {strip((vertex.x - bounds_.min.x) * strips_per_unit_.x),
            strip((vertex.y - bounds_.min.y) * strips_per_unit_.y)};
  }

  void BuildTree();
  void FillStrips();
  Crossings CrossingsIn(int level, size_t node, const Point& point) const;
  Crossings CrossingsInLeaf(size_t leaf, const Point& point) const;
  void SearchIn(int level, size_t node, Bound bound, const double& limit, VisitEdge visit) const;
  bool HoldsARingOf(const Outline& other, Point shift_of_other) const;

  Box bounds_;
  Vertex strips_per_unit_ = {};
  std::array<Strip, kStrips> strips_;
  const Rings rings_;
  // The levels from the leaves up, each with an empty node after it. The root is not among them.
  std::vector<Node> nodes_;
  std::array<uint32_t, 8> level_starts_ = {};
  int height_ = 0;
  std::vector<Leaf> leaves_;
  mutable std::atomic<size_t> shares_ = 0;
};

// Either may be null.
inline bool AreAlike(const Outline* a, const Outline* b) {
  return a == b || (a != nullptr && b != nullptr && a->rings() == b->rings());
}

// Keeps an outline alive. Unlike a std::shared_ptr, it can be kept in a column as one word.
class SharedOutline {
 public:
  SharedOutline() = default;
  explicit SharedOutline(const Outline* outline) : outline_(outline) {
    if (outline_ != nullptr) outline_->shares_.fetch_add(1, std::memory_order_relaxed);
  }
  SharedOutline(const SharedOutline& other) : SharedOutline(other.outline_) {}
  SharedOutline(SharedOutline&& other) noexcept : outline_(other.Release()) {}
  SharedOutline& operator=(SharedOutline other) noexcept {
    std::swap(outline_, other.outline_);
    return *this;
  }
  ~SharedOutline();

  // The caller then has its share, and later gives that to Adopt.
  const Outline* Release() { return std::exchange(outline_, nullptr); }
  static SharedOutline Adopt(const Outline* released) {
    SharedOutline adopted;
    adopted.outline_ = released;
    return adopted;
  }

  const Outline* get() const { return outline_; }
  const Outline* operator->() const { return outline_; }

 private:
  const Outline* outline_ = nullptr;
};

}  // namespace nearfield::server
