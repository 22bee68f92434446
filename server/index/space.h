// The surface that a world lies on, and the only place that knows how a wrapping one joins up.
//
//   Space space = Space::Torus({{0, 0}, {100, 100}});
//   space.Wrap({-1, 50});                        // {99, 50}
//   space.Offset({1, 50}, Box::At({99, 50}));    // {-2, 0}
//
// Immutable.

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "server/index/geometry.h"

namespace nearfield::server {

// Up to four boxes that do not overlap: a box on a torus, cut where it crosses the edges.
class Region {
 public:
  Region() = default;
  explicit Region(const Box& box) { Add(box); }

  void Clear() { size_ = 0; }
  void Add(const Box& piece) { pieces_[size_++] = piece; }

  size_t size() const { return size_; }
  const Box* begin() const { return pieces_.data(); }
  const Box* end() const { return pieces_.data() + size_; }

 private:
  std::array<Box, 4> pieces_;
  size_t size_ = 0;
};

class Space {
 public:
  static Space Plane() { return {}; }
  static Space Torus(const Box& bounds);

  bool wraps() const { return wraps_; }

  // The distance once round a torus on each axis.
  Point period() const { return period_; }

  // More than the rounding error in a distance, leaving aside what is in proportion to it.
  double slack() const { return slack_; }

  // The place where `point` is stored: on a torus, within [min, max).
  Point Wrap(Point point) const { return wraps_ ? WrapAround(point) : point; }

  // The shortest way from `from` to the nearest point of `to`. Both are already wrapped.
  Point Offset(Point from, const Box& to) const {
    const Point direct = {std::clamp(from.x, to.min.x, to.max.x) - from.x,
                          std::clamp(from.y, to.min.y, to.max.y) - from.y};
    if (!wraps_) return direct;
    return {Shortest(direct.x, period_.x), Shortest(direct.y, period_.y)};
  }

  // Makes `region` exactly the stored positions that `box` covers.
  void Split(const Box& box, Region& region) const {
    region.Clear();
    return wraps_ ? SplitAtEdges(box, region) : region.Add(box);
  }

  // Covers at least what a circle of `radius` holds, for any center in `centers`.
  Box Reach(const Box& centers, double radius) const {
    const double reach = radius * (1 + kRoundingMargin) + slack_;
    return centers.GrownBy({reach, reach});
  }

 private:
  // Several times the relative error of the few operations between a position and its distance.
  static constexpr double kRoundingMargin = 0x1p-48;

  Space() = default;

  static double Shortest(double offset, double period) {
    if (offset > period / 2) return offset - period;
    return offset < -period / 2 ? offset + period : offset;
  }

  Point WrapAround(Point point) const;
  void SplitAtEdges(Box box, Region& region) const;

  bool wraps_ = false;
  Box bounds_;
  Point period_;
  // The square of a smaller offset can underflow to 0, which even a radius of 0 holds.
  double slack_ = 1e-150;
};

}  // namespace nearfield::server
