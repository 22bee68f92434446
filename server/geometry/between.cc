#include "server/geometry/between.h"

#include <cmath>

namespace nearfield::server {
namespace {

double WidthInDegrees(const Box& box) {
  return box.max.x - box.min.x + (box.min.x > box.max.x ? 360 : 0);
}

double DegreesEastward(const Box& from, const Box& to) {
  return std::remainder(to.min.x - from.min.x, 360);
}

// Of the direction (x, y), from -180 to 180.
double DegreesToward(double x, double y) {
  if (x == 0 && y == 0) return 0;
  const double degrees = std::min(AngleOf(std::abs(x), std::abs(y)) / kRadiansInDegree, 90.0);
  return std::copysign(x < 0 ? 180 - degrees : degrees, y);
}

Point AlongGreatCircle(Point from, Point to, double fraction) {
  const Point start = Earth().InGrid(from);
  const Point end = Earth().InGrid(to);
  const double angle = 2 * AngleOf((start + end).Length(), (end - start).Length());
  Point ahead = start.Cross(end - start).Cross(start).Unit();
  // Every direction leads to the opposite point, so it goes north.
  if ((start + end).Length() < Earth().slack())
    ahead = Earth().InGrid(Point{from.x, from.y + 90}).Unit();
  const Direction turn = DirectionOf(fraction * angle / kRadiansInDegree);
  const Point place = start.Unit() * turn.cosine + ahead * turn.sine;
  return {DegreesToward(place.x, place.y),
          DegreesToward(Point{place.x, place.y}.Length(), place.z)};
}

}  // namespace

Shape Between(const Earth& earth, const Shape& from, const Box& to, double fraction) {
  if (Box(from) == to) return from;
  if (from.IsPoint() && to.IsPoint())
    return {Box::At(AlongGreatCircle(from.min, to.min, fraction)), from.radius};
  const auto mix = [&](double start, double end) { return start + (end - start) * fraction; };
  const double west = from.min.x + DegreesEastward(from, to) * fraction;
  const double south = mix(from.min.y, to.min.y);
  return earth.Fold({{west, south},
                     {west + mix(WidthInDegrees(from), WidthInDegrees(to)),
                      std::max(south, mix(from.max.y, to.max.y))}});
}

double ReachBetween(const Space& space, const Box& from, const Box& to) {
  const bool points = from.IsPoint() && to.IsPoint();
  return space.Visit([&]<typename Surface>(const Surface& surface) {
    if (points) return surface.From(from.min).DistanceTo(to);
    const Point low = to.min - from.min;
    const Point high = to.max - from.max;
    if constexpr (!Surface::kCurved) return low.Length() + high.Length();
    return (std::abs(DegreesEastward(from, to)) +
            std::abs(WidthInDegrees(to) - WidthInDegrees(from)) +
            std::max(std::abs(low.y), std::abs(high.y))) *
           kRadiansInDegree * Earth::kRadius;
  });
}

}  // namespace nearfield::server
