// The joined edges of a world that wraps on some of its axes.
//
//   const Seams seams({{0, 0}, {100, 100}}, /*axes=*/0b11);
//   seams.Wrap({-1, 50});                // {99, 50}
//   seams.Shortest({98, 0});             // {-2, 0}
//   seams.Fold({{95, 0}, {105, 10}});    // {{95, 0}, {5, 10}}
//
// Immutable.

#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

// A bit for each axis, from x.
using Axes = uint8_t;

class Seams {
 public:
  Seams(const Box& bounds, Axes axes);

  // The distance once round on each axis, which is infinite where it does not wrap.
  Point period() const { return period_; }

  // Going round an edge rounds at the magnitude of the bounds, however short the way.
  double slack() const { return slack_; }

  // The place where `point` is stored, which is within [min, max).
  Point Wrap(Point point) const { return Surround(Box::At(point)) ? point : WrapOutlier(point); }

  Point Shortest(Point offset) const {
    return {Shortest(offset.x, period_.x), Shortest(offset.y, period_.y),
            Shortest(offset.z, period_.z)};
  }

  // Whether `box` stays clear of them.
  bool Surround(const Box& box) const {
    return box.min.x >= bounds_.min.x && box.max.x < bounds_.max.x && box.min.y >= bounds_.min.y &&
           box.max.y < bounds_.max.y && box.min.z >= bounds_.min.z && box.max.z < bounds_.max.z;
  }

  // Exactly the stored positions that `box` covers, as an arc on each axis. See ArcHolds.
  Box Fold(const Box& box) const;

  // The same as up to eight plain boxes.
  void ForEachPiece(const Box& box, absl::FunctionRef<void(const Box&)> visit) const;

 private:
  static double Shortest(double offset, double period) {
    if (offset > period / 2) return offset - period;
    return offset < -period / 2 ? offset + period : offset;
  }

  bool Wraps(int axis) const { return period_[axis] != kInfinity; }
  double WrapAlong(int axis, double value) const;
  Point WrapOutlier(Point point) const;

  Box bounds_ = Box::Everything();
  Point period_;
  double slack_ = 0;
};

// What a world that does not wrap has in their place.
struct NoSeams {
  Point period() const { return {kInfinity, kInfinity, kInfinity}; }
  double slack() const { return 0; }
  Point Wrap(Point point) const { return point; }
  Point Shortest(Point offset) const { return offset; }
  const Box& Fold(const Box& box) const { return box; }
};

// Calls visit(shift) until that returns true, and returns whether it did. The shifts are whole
// periods, and move `entity` to each of its images that may be the nearest to a part of `target`,
// within `reach`. On an axis that wraps, neither box is much wider than the period.
bool AnyImage(Point period, const Box& entity, const Box& target, double reach,
              absl::FunctionRef<bool(Point)> visit);

}  // namespace nearfield::server
