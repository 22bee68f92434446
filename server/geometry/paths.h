// The way that a point or a ball takes from one place to the next: straight, and the shortest way
// round. On the Earth it follows a great circle past a circle, and is straight in degrees past a
// box or a polygon, as their edges are.

#pragma once

#include "server/geometry/range.h"
#include "server/geometry/shape.h"
#include "server/geometry/space.h"

namespace nearfield::server {

struct Path {
  Point from;
  Point to;
  double radius = 0;

  // A ball that covers all of it.
  Shape Cover(const Space& space) const;

  // `range` has been placed, and is a circle, a box or a polygon. Where the Earth or a height makes
  // a ball's case hard, it is tried at places a 4,096th of the way apart.
  bool Touches(const Space& space, const Range& range) const;
};

}  // namespace nearfield::server
