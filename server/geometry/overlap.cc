#include "server/geometry/overlap.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "server/geometry/outline.h"

namespace nearfield::server {
namespace {

// Two shapes with straight edges that do not touch are nearest at a corner of one of them.
template <typename Near, typename Test>
bool AnyCorner(const Shape& shape, Near near, Test test) {
  if (shape.outline != nullptr) return shape.outline->AnyEdge(near, test);
  const std::array<Point, 4> corners = {
      shape.min, {shape.min.x, shape.max.y}, {shape.max.x, shape.min.y}, shape.max};
  return std::ranges::any_of(corners, [&](const Point& corner) { return test(corner, corner); });
}

bool HasCornerNear(const Shape& a, const Shape& b, double margin) {
  const Box reach = Reach(Plane(), b, margin);
  return AnyCorner(
      a, [&](const Box& box) { return box.Touches(reach); },
      [&](const Point& corner, const Point& /*next*/) {
        return Plane().From(corner).DistanceTo(b) <= margin;
      });
}

// On the Earth an edge bends, so it is halved until its pieces are small beside the margin.
bool PassesNear(const Point& from, const Point& to, const Shape& other, double margin) {
  const Point middle = (from + to) * 0.5;
  const double distance = Earth().From(Earth().Wrap(middle)).DistanceTo(other);
  if (distance <= margin) return true;
  const double half = (to - from).Length() / 2 * kRadiansInDegree * Earth::kRadius;
  return distance - half <= margin && half > std::max(margin / 25, 1e-3) &&
         (PassesNear(from, middle, other, margin) || PassesNear(middle, to, other, margin));
}

bool HasEdgeNearOnEarth(const Shape& a, const Shape& b, double margin) {
  const Box reach = Reach(Earth(), Earth().InGrid(b), margin);
  return AnyCorner(
      a, [&](const Box& box) { return Earth().InGrid(box).Touches(reach); },
      [&](const Point& from, const Point& to) {
        return PassesNear(from, from, b, margin) || (from != to && PassesNear(from, to, b, margin));
      });
}

}  // namespace

bool OverlapsOutline(const Shape& a, const Shape& b, double margin) {
  if (b.IsPoint() && b.radius + margin > 0)
    return a.outline->MeasureFrom(b.min).distance - b.radius <= margin;
  if (b.outline != nullptr ? a.outline->Touches(*b.outline, {}) : a.outline->Touches(b))
    return true;
  return margin > 0 && (HasCornerNear(a, b, margin) || HasCornerNear(b, a, margin));
}

bool Overlap(const Earth& earth, const Shape& a, const Shape& b, double margin) {
  if (b.IsPoint() && !a.IsPoint()) return Overlap(earth, b, a, margin);
  const double radii = a.radius + b.radius;
  if (a.IsPoint() && radii + margin > 0)
    return earth.From(a.min).DistanceTo({b, 0, b.outline}) - radii <= margin;
  if (a.outline != nullptr ? earth.Touches(*a.outline, {}, b) : earth.Touches(a, b)) return true;
  return margin > 0 && (HasEdgeNearOnEarth(a, b, margin) || HasEdgeNearOnEarth(b, a, margin));
}

}  // namespace nearfield::server
