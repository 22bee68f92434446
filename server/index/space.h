// The surface that a world lies on. Each kind is a policy with the same few methods, which hot
// loops take as a template argument.
//
//   const Space space = Torus({{0, 0}, {100, 100}});
//   space.Wrap({-1, 50});                        // {99, 50}
//   space.Offset({1, 50}, Box::At({99, 50}));    // {-2, 0}
//   space.Visit([&](const auto& surface) { for (...) surface.Wrap(...); });
//
// Immutable.

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <variant>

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

// Several times the relative error of the few operations between a position and its distance.
inline constexpr double kRoundingMargin = 0x1p-48;

class Plane {
 public:
  static constexpr bool kWraps = false;

  // The distance once round on each axis, where it wraps.
  Point period() const { return {}; }

  // More than the rounding error in a distance, leaving aside what is in proportion to it. The
  // square of a smaller offset can underflow to 0, which even a radius of 0 holds.
  double slack() const { return 1e-150; }

  // The place where `point` is stored.
  Point Wrap(Point point) const { return point; }

  // The shortest way from `from` to the nearest point of `to`. Both are already wrapped.
  Point Offset(Point from, const Box& to) const {
    return {std::clamp(from.x, to.min.x, to.max.x) - from.x,
            std::clamp(from.y, to.min.y, to.max.y) - from.y};
  }

  // Makes `region` exactly the stored positions that `box` covers.
  void Split(const Box& box, Region& region) const {
    region.Clear();
    region.Add(box);
  }
};

// Its opposite edges are joined, and positions are stored within [min, max).
class Torus {
 public:
  static constexpr bool kWraps = true;

  explicit Torus(const Box& bounds);

  Point period() const { return period_; }
  double slack() const { return slack_; }
  Point Wrap(Point point) const;

  Point Offset(Point from, const Box& to) const {
    const Point direct = Plane().Offset(from, to);
    return {Shortest(direct.x, period_.x), Shortest(direct.y, period_.y)};
  }

  void Split(const Box& box, Region& region) const;

 private:
  static double Shortest(double offset, double period) {
    if (offset > period / 2) return offset - period;
    return offset < -period / 2 ? offset + period : offset;
  }

  Box bounds_;
  Point period_;
  double slack_;
};

// One of those. It has their commonest methods, for code that is not hot.
class Space {
 public:
  Space(const auto& surface) : surface_(surface) {}  // NOLINT(google-explicit-constructor)

  template <typename Visitor>
  [[gnu::always_inline]] auto Visit(Visitor visit) const {
    return std::visit(visit, surface_);
  }

  Point Wrap(Point point) const {
    return Visit([&](const auto& surface) { return surface.Wrap(point); });
  }
  Point Offset(Point from, const Box& to) const {
    return Visit([&](const auto& surface) { return surface.Offset(from, to); });
  }

 private:
  std::variant<Plane, Torus> surface_;
};

// Covers at least what a circle of `radius` holds, for any center in `centers`.
Box Reach(const auto& surface, const Box& centers, double radius) {
  const double reach = radius * (1 + kRoundingMargin) + surface.slack();
  return centers.GrownBy({reach, reach});
}

}  // namespace nearfield::server
