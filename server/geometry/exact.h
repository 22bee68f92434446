// Questions about straight lines, answered as exact arithmetic would. Doubles settle all but those
// that are within rounding of an edge, and rational numbers settle the rest.

#pragma once

#include <cmath>
#include <optional>

#include "server/geometry/shape.h"

namespace nearfield::server {

int ExactSide(const Point& from, const Point& to, const Point& point);

// In x and y: 1 if `point` is left of the line from `from` to `to`, -1 if right, and 0 if on it.
inline int Side(const Point& from, const Point& to, const Point& point) {
  const double left = (to.x - from.x) * (point.y - from.y);
  const double right = (to.y - from.y) * (point.x - from.x);
  if (std::abs(left - right) <= kRoundingMargin * (std::abs(left) + std::abs(right)) + 1e-300) {
    return ExactSide(from, to, point);
  }
  return left > right ? 1 : -1;
}

// Whether the segment from `from` to `to` has a point in common with a box, or with another segment
// in a plane.
bool Crosses(const Point& from, const Point& to, const Box& box);
bool Crosses(const Point& from, const Point& to, const Point& other_from, const Point& other_to);

// If a ball of `radius` touches `entity` on its way from `from` to `to`, the fraction of the way at
// which it first does. Only that number is rounded. `entity` is not an outline.
std::optional<double> FirstFraction(const Point& from, const Point& to, double radius,
                                    const Shape& entity);

}  // namespace nearfield::server
