// Where an entity is on its way from one place to another, as a game's screen would show it. It
// goes straight and the shortest way round, and on the Earth a point or a ball goes along a great
// circle. It keeps the radius that it set out with.

#pragma once

#include <algorithm>

#include "server/geometry/shape.h"
#include "server/geometry/space.h"

namespace nearfield::server {

// There is no shape halfway from or to an outline, or between a ball and a box.
inline bool CanGlide(const Shape& from, const Shape& to) {
  return from.outline == nullptr && to.outline == nullptr && (from.radius == 0 || to.IsPoint());
}

// The result has yet to be placed.
Shape Between(const Earth& earth, const Shape& from, const Box& to, double fraction);

[[gnu::always_inline]] inline Shape Between(const auto& surface, const Shape& from, const Box& to,
                                            double fraction) {
  const Point low = from.min + surface.seams().Shortest(to.min - from.min) * fraction;
  if (from.IsPoint() && to.IsPoint()) return {Box::At(low), from.radius};
  const Point high = from.max + (to.max - from.max) * fraction;
  // Rounding must not turn it inside out.
  return {{low, {std::max(low.x, high.x), std::max(low.y, high.y), std::max(low.z, high.z)}},
          0,
          from.outline};
}

// No part of it goes further than about this.
double ReachBetween(const Space& space, const Box& from, const Box& to);

}  // namespace nearfield::server
