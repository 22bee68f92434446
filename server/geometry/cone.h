// A range: the entities whose middle is within a radius of an apex, and within an angle of a
// direction. range.h says what its members mean.

#pragma once

#include <algorithm>
#include <optional>

#include "server/geometry/angles.h"
#include "server/geometry/range_use.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

struct Cone {
  static constexpr bool kOnEarth = false;

  Point center;  // The apex.
  Point toward;  // Once placed, of length 1.
  double radius = 0;
  double degrees = 0;   // From edge to edge.
  Direction edge = {};  // Of half that angle, once placed.

  void Place(const auto& surface, const std::optional<Point>& anchor) {
    center = surface.Wrap(anchor ? center + *anchor : center);
    toward = toward.Unit();
    edge = DirectionOf(degrees / 2);
  }

  Box Bounds(const auto& surface) const { return Reach(surface, Box::At(center), radius); }

  bool MayTouch(const auto& surface, const Box& box) const {
    const Point period = surface.seams().period();
    const double size = box.Size().Length() / 2 + surface.slack();
    return GoesRound(box, period) ||
           AnyImage(period, box, Box::At(center), radius, [&](Point shift) {
             const Point way = box.Center() + shift - center;
             const double margin =
                 size + kWideMargin * (size + box.LargestPart() + center.LargestPart());
             if (way.Length() > radius + margin) return false;
             return degrees >= 180 || (way.Dot(toward) >= -margin && BeyondEdge(way) <= margin);
           });
  }

  // The direction of an edge is seldom a number that doubles have, so what is within rounding of it
  // counts as on it.
  bool Holds(const auto& surface, const Shape& entity) const {
    const Measure measure = surface.From(center).MeasureTo(Box::At(entity.Center()));
    const Point way = measure.offset.Unit();
    return measure.distance <= radius && BeyondEdge(way) <= kRoundingMargin / 2 &&
           (degrees > 90 || way.Dot(toward) >= 0);
  }

  Cone Widened(double leave_radius) const {
    return {center, toward, std::max(radius, leave_radius), degrees};
  }

  void Check(const RangeUse& use, auto require) const {
    require("x", center.x, kCoordinates);
    require("y", center.y, kCoordinates);
    require("z", center.z, kCoordinates);
    require("toward_x", toward.x, kFiniteNumbers);
    require("toward_y", toward.y, kFiniteNumbers);
    require("toward_z", toward.z, kFiniteNumbers);
    require("the cone has no direction: the length of toward", toward.LargestPart(),
            {5e-324, kInfinity, "above 0"});
    require("radius", radius, kDistances);
    require("angle_degrees", degrees, {0, 360, "from 0 to 360"});
    use.CheckLeaveRadius(radius, kInfinity, require);
  }

 private:
  // The length of `way`, times the sine of the angle by which it is outside.
  double BeyondEdge(Point way) const {
    return way.Cross(toward).Length() * edge.cosine - way.Dot(toward) * edge.sine;
  }
};

}  // namespace nearfield::server
