#include "server/geometry/paths.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <type_traits>

namespace nearfield::server {
namespace {

Point PeriodOfPaths(const Space& space) {
  if (space.kind() == SpaceKind::kEarth) return {360, kInfinity, kInfinity};
  return space.seams() ? space.seams()->period() : NoSeams().period();
}

// With its end where it would be if the world went on past its seams.
Path Unrolled(Path path, Point period) {
  for (int axis = 0; axis < 3; ++axis) {
    const double way = path.to[axis] - path.from[axis];
    if (std::abs(way) > period[axis] / 2) path.to[axis] -= std::copysign(period[axis], way);
  }
  return path;
}

// Calls touches(image, bounds) for the images of an unrolled path that may reach `bounds`. Those
// are made finite, and on an axis where they go all the way round, to hold everything.
bool AnyImageOfPath(const Path& path, Point period, Box bounds, auto touches) {
  for (int axis = 0; axis < 3; ++axis) {
    if (period[axis] != kInfinity && !(bounds.Size()[axis] < period[axis])) {
      bounds.min[axis] = -kInfinity;
      bounds.max[axis] = period[axis] = kInfinity;
    }
    bounds.min[axis] = std::clamp(bounds.min[axis], -kMaxDistance, kMaxDistance);
    bounds.max[axis] = std::clamp(bounds.max[axis], -kMaxDistance, kMaxDistance);
  }
  return AnyImage(
      period, Box::At(path.from).Including(path.to), bounds, path.radius, [&](Point turns) {
        return touches(Segment{path.from + turns, path.to + turns, path.radius}, bounds);
      });
}

bool TouchesBetweenHeights(const Segment& path, const Polygon& polygon, double low, double high) {
  double first = 0;
  double last = 1;
  if (const double rise = path.end.z - path.center.z; rise != 0) {
    first = std::max(first, ((rise > 0 ? low : high) - path.center.z) / rise);
    last = std::min(last, ((rise > 0 ? high : low) - path.center.z) / rise);
  } else if (path.center.z < low || path.center.z > high) {
    return false;
  }
  const auto flat = [&](double fraction) {
    const Point point = path.At(fraction) - polygon.shift;
    return Point{point.x, point.y};
  };
  return first <= last && Segment{flat(first), flat(last), path.radius}.Holds(
                              Plane(), Shape(polygon.outline->bounds(), 0, polygon.outline));
}

bool TouchesPolygon(const Path& path, Point period, const Polygon& polygon) {
  Box bounds = polygon.outline->bounds();
  bounds.min.z = polygon.min_z;
  bounds.max.z = polygon.max_z;
  // Height goes round by itself, since a polygon that is as wide as the world still has an outside.
  const auto touches = [&](const Segment& level, const Box& prism) {
    const auto image_touches = [&](Point turns) {
      const Segment image = {level.center + turns, level.end + turns, path.radius};
      return TouchesBetweenHeights(image, polygon, prism.min.z, prism.max.z);
    };
    const Box way = Box::At(level.center).Including(level.end);
    return AnyImage({period.x, period.y, kInfinity}, way, prism, path.radius, image_touches);
  };
  return AnyImageOfPath(path, {kInfinity, kInfinity, period.z}, bounds.MovedBy(polygon.shift),
                        touches);
}

bool ArcTouches(const Path& path, Circle circle) {
  const Earth earth;
  circle.radius += path.radius;
  if (circle.Holds(earth, Box::At(path.from)) || circle.Holds(earth, Box::At(path.to))) return true;
  const Point from = earth.InGrid(path.from);
  const Point to = earth.InGrid(path.to);
  const Point center = earth.InGrid(circle.center);
  const Point pole = from.Cross(to - from).Unit();
  const bool beside =
      from.Cross(center - from).Dot(pole) > 0 && center.Cross(to - center).Dot(pole) > 0;
  const double sine = std::min(std::abs(center.Dot(pole)) / Earth::kRadius, 1.0);
  return beside && Earth::kRadius * std::asin(sine) <= circle.radius;
}

// Halves an unrolled path for as long as a part of it may touch.
bool TouchesOnTheWay(const Path& path, const Space& space, const Range& range, int halvings) {
  const Point middle = (path.from + path.to) * 0.5;
  const auto holds = [&](double radius) {
    return VisitIn(space, range, [&](const auto& typed, const auto& surface) {
      return typed.Holds(surface, Shape(Box::At(surface.Wrap(middle)), radius));
    });
  };
  const Path first_half = {path.from, middle, path.radius};
  if (!holds(first_half.Cover(space).radius)) return false;
  return holds(path.radius) ||
         (halvings > 0 &&
          (TouchesOnTheWay(first_half, space, range, halvings - 1) ||
           TouchesOnTheWay({middle, path.to, path.radius}, space, range, halvings - 1)));
}

}  // namespace

Shape Path::Cover(const Space& space) const {
  const Path unrolled = Unrolled(*this, PeriodOfPaths(space));
  const double unit =
      space.kind() == SpaceKind::kEarth ? Earth::kRadius * std::numbers::pi / 180 : 1;
  const double reach = (unrolled.to - from).Length() + kRoundingMargin * to.LargestPart();
  return {Box::At(to), std::min((reach * unit + radius) * (1 + kWideMargin), kRadii.max)};
}

bool Path::Touches(const Space& space, const Range& range) const {
  const Point period = PeriodOfPaths(space);
  const Path path = Unrolled(*this, period);
  const bool on_earth = space.kind() == SpaceKind::kEarth;
  if (const auto* circle = std::get_if<Circle>(&range)) {
    if (on_earth) return ArcTouches(*this, *circle);
    const Shape ball(Box::At(circle->center), std::min(circle->radius, kMaxDistance));
    return space.Visit([&](const auto& surface) {
      return Segment{path.from, path.to, radius}.Holds(surface, ball);
    });
  }
  const auto* polygon = std::get_if<Polygon>(&range);
  if (radius > 0 && (on_earth || (polygon != nullptr && space.kind() == SpaceKind::kVolume)))
    return Path{from, to}.Touches(space, range) || TouchesOnTheWay(path, space, range, 11);
  if (polygon != nullptr) return TouchesPolygon(path, period, *polygon);
  Box box = std::get<BoxRange>(range).box;
  if (on_earth && box.min.x > box.max.x) box.max.x += 360;
  return AnyImageOfPath(path, period, box, [](const Segment& image, const Box& bounds) {
    return image.Holds(Volume(), bounds);
  });
}

}  // namespace nearfield::server
