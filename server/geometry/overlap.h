// Whether two entities touch, or nearly.

#pragma once

#include "server/geometry/space.h"

namespace nearfield::server {

bool Overlap(const Earth& earth, const Shape& a, const Shape& b, double margin);

// In a plane, where `a` is an outline.
bool OverlapsOutline(const Shape& a, const Shape& b, double margin);

// The gap between two balls is the distance between their middles, less the sum of their radii.
template <int kAxes, typename Edges>
bool Overlap(const Flat<kAxes, Edges>& surface, const Shape& a, const Shape& b, double margin) {
  if (a.outline != nullptr) return OverlapsOutline(a, b, margin);
  if (b.outline != nullptr) return OverlapsOutline(b, a, margin);
  const Point gap = surface.seams().Shortest(Box{b.min - a.max, b.max - a.min}.WayFrom({}));
  const double radii = a.radius + b.radius;
  return radii + margin == 0 ? gap == Point() : gap.Length() - radii <= margin;
}

}  // namespace nearfield::server
