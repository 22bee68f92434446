// How a range is asked for, which decides what its numbers may be.

#pragma once

#include "server/geometry/space.h"

namespace nearfield::server {

struct RangeUse {
  SpaceKind space = SpaceKind::kPlane;
  bool on_entity = false;
  bool measured = false;  // Distances from its center are wanted.
  double leave = 0;       // For Widened.
  Point period = NoSeams().period();

  void CheckLeaveRadius(double radius, double most, auto require) const {
    if (leave != 0) require("leave_radius", leave, {radius, most, "at least the radius, or 0"});
  }
};

// Whether a box of cells is so wide that it has no use telling its images apart.
inline bool GoesRound(const Box& box, Point period) {
  const Point size = box.Size();
  return size.x >= period.x || size.y >= period.y || size.z >= period.z;
}

// More than any test of a range rounds by, in proportion to its numbers.
inline constexpr double kWideMargin = 0x1p-40;

}  // namespace nearfield::server
