// A range: what a ball touches on its way from a start to an end. range.h says what its members
// mean.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "server/geometry/exact.h"
#include "server/geometry/range_use.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

// At fraction 0, the point is the start and there is no normal.
struct Touch {
  double fraction = 0;
  Point point;
  Point normal;
};

struct Segment {
  static constexpr bool kOnEarth = false;

  Point center;  // The start.
  Point end;
  double radius = 0;
  uint32_t k = 0;       // How many of the first hits are wanted, or 0 for all.
  double searched = 1;  // Bounds and MayTouch cover only this much of the way.

  void Place(const auto& surface, const std::optional<Point>& anchor) {
    const Point start = anchor ? center + *anchor : center;
    center = surface.Wrap(start);
    end = (anchor ? end + *anchor : end) + (center - start);
  }

  Box Bounds(const auto& surface) const { return BoundsBetween(surface, 0, searched); }

  Box BoundsBetween(const auto& surface, double from, double to) const {
    return Box::At(At(from)).Including(At(to)).GrownBy(ReachTo(to) + surface.slack());
  }

  bool MayTouch(const auto& surface, const Box& box) const {
    return MayTouchWith(surface.seams().period(), box.GrownBy(surface.slack()));
  }

  bool Holds(const auto& surface, const Shape& entity) const {
    return Fraction(surface, entity).has_value();
  }

  // That of FirstTouch, which takes longer.
  std::optional<double> Fraction(const auto& surface, const Shape& entity) const {
    if (!surface.kWraps && entity.outline == nullptr)
      return FirstFraction(center, end, radius, entity);
    const std::optional<Touch> touch = FirstTouch(surface, entity);
    return touch ? std::optional(touch->fraction) : std::nullopt;
  }

  std::optional<Touch> FirstTouch(const auto& surface, const Shape& entity) const {
    if (!surface.kWraps) return FirstTouchOfImage(entity);
    std::optional<Touch> touch = FirstTouchOfAnyImage(surface.seams().period(), entity);
    if (touch) touch->point = surface.Wrap(touch->point);
    return touch;
  }

  Segment Widened(double leave_radius) const {
    return {center, end, std::max(radius, leave_radius)};
  }

  void Check(const RangeUse& use, auto require) const {
    require("x", center.x, kCoordinates);
    require("y", center.y, kCoordinates);
    require("z", center.z, kCoordinates);
    require("end_x", end.x, kCoordinates);
    require("end_y", end.y, kCoordinates);
    require("end_z", end.z, kCoordinates);
    require("radius", radius, kRadii);
    use.CheckLeaveRadius(radius, kRadii.max, require);
    constexpr const char* kRule = "at most that of the world, which wraps";
    require("the segment's length in x", std::abs(end.x - center.x), {0, use.period.x, kRule});
    require("the segment's length in y", std::abs(end.y - center.y), {0, use.period.y, kRule});
    require("the segment's length in z", std::abs(end.z - center.z), {0, use.period.z, kRule});
  }

  Point At(double fraction) const {
    return fraction == 1 ? end : center + (end - center) * fraction;
  }

  // The radius, and more than a test in doubles can be out by on that much of the way.
  double ReachTo(double fraction) const {
    return radius + kWideMargin * (radius + center.LargestPart() + At(fraction).LargestPart());
  }

 private:
  bool MayTouchWith(Point period, const Box& box) const;
  std::optional<Touch> FirstTouchOfImage(const Shape& entity) const;
  std::optional<Touch> FirstTouchOfAnyImage(Point period, const Shape& entity) const;
};

}  // namespace nearfield::server
