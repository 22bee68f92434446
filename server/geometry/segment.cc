#include "server/geometry/segment.h"

#include <algorithm>
#include <cmath>

#include "server/geometry/exact.h"
#include "server/geometry/outline.h"

namespace nearfield::server {
namespace {

// In doubles: the fraction of `way` at which it enters the box, or infinity.
double Entry(const Point& start, const Point& way, const Box& box) {
  double first = 0;
  double last = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double low = box.min[axis] - start[axis];
    const double high = box.max[axis] - start[axis];
    if (way[axis] == 0) {
      if (low > 0 || high < 0) return kInfinity;
      continue;
    }
    first = std::max(first, (way[axis] > 0 ? low : high) / way[axis]);
    last = std::min(last, (way[axis] > 0 ? high : low) / way[axis]);
  }
  return first <= last ? first : kInfinity;
}

// `entity` is not an outline.
std::optional<Touch> TouchOf(const Segment& segment, const Shape& entity) {
  const std::optional<double> fraction =
      FirstFraction(segment.center, segment.end, segment.radius, entity);
  if (!fraction) return std::nullopt;
  if (*fraction == 0) return Touch{0, segment.center};
  const Point way = segment.end - segment.center;
  const Point place = segment.center + way * *fraction;
  Point nearest = place + entity.WayFrom(place);
  Point normal = segment.radius + entity.radius > 0 ? (place - nearest).Unit() : Point();
  // A thin line meets the face that it reaches last.
  const Point gap = entity.WayFrom(segment.center);
  for (int axis = 0; axis < 3 && normal == Point() && !entity.IsPoint(); ++axis) {
    if (gap[axis] == 0 || gap[axis] / way[axis] < *fraction) continue;
    normal[axis] = way[axis] > 0 ? -1 : 1;
    nearest[axis] = way[axis] > 0 ? entity.min[axis] : entity.max[axis];
  }
  if (normal == Point()) normal = (Point() - way).Unit();
  return Touch{*fraction, nearest + normal * entity.radius, normal};
}

// The side of an edge, between its ends. Whether they touch at all is exact.
std::optional<Touch> TouchOfSide(const Segment& segment, const Point& from, const Point& to) {
  const auto is_near = [&](const Point& point) {
    return segment.radius > 0 && FirstFraction(from, to, segment.radius, Box::At(point));
  };
  if (is_near(segment.center)) return Touch{0, segment.center};
  const Point way = segment.end - segment.center;
  const Point along = to - from;
  const int side = Side(from, to, segment.center);
  const Point normal = Point{-along.y, along.x}.Unit() * side;
  const double closing = -way.Dot(normal);
  const double fraction =
      closing > 0 ? ((segment.center - from).Dot(normal) - segment.radius) / closing : kInfinity;
  const Point point =
      segment.center + way * std::clamp(fraction, 0.0, 1.0) - normal * segment.radius;
  // A segment that is in line with the edge, or ends beyond it, meets an end of it first.
  const bool between = (point - from).Dot(along) >= 0 && (point - to).Dot(along) <= 0;
  const bool touches =
      side != 0 && (Crosses(segment.center, segment.end, from, to) || is_near(segment.end) ||
                    (segment.radius > 0 && between && fraction <= 1 &&
                     (FirstFraction(segment.center, segment.end, segment.radius, Box::At(from)) ||
                      FirstFraction(segment.center, segment.end, segment.radius, Box::At(to)))));
  if (!touches) return std::nullopt;
  // If it comes in round an end, that touch must win.
  if (segment.radius > 0 && !between)
    return Touch{std::nextafter(1, 2), segment.end - normal * segment.radius, normal};
  return Touch{std::clamp(fraction, 0.0, 1.0), point, normal};
}

std::optional<Touch> TouchOf(const Segment& segment, const Outline& outline) {
  if (outline.Holds(segment.center)) return Touch{0, segment.center};
  const Point way = segment.end - segment.center;
  const double reach = segment.ReachTo(1) + kWideMargin * outline.bounds().LargestPart();
  std::optional<Touch> first;
  double limit = 1;
  const auto keep = [&](const std::optional<Touch>& touch) {
    if (!touch || (first && first->fraction <= touch->fraction)) return;
    first = touch;
    limit = std::min(touch->fraction, 1.0);
  };
  outline.Search(
      [&](const Box& box) { return Entry(segment.center, way, box.GrownBy(reach)); }, limit,
      [&](const Point& from, const Point& to) {
        if (Entry(segment.center, way, Box::At(from).Including(to).GrownBy(reach)) > limit) return;
        keep(TouchOfSide(segment, from, to));
        for (const Point& end : {from, to}) keep(TouchOf(segment, Box::At(end)));
      });
  if (first) first->fraction = limit;
  return first;
}

}  // namespace

bool Segment::MayTouchWith(Point period, const Box& box) const {
  const Point last = At(searched);
  const Box grown = box.GrownBy(ReachTo(searched));
  return GoesRound(grown, period) ||
         AnyImage(period, grown, Box::At(center).Including(last), 0, [&](Point shift) {
           return Entry(center, last - center, grown.MovedBy(shift)) <= 1;
         });
}

std::optional<Touch> Segment::FirstTouchOfImage(const Shape& entity) const {
  return entity.outline != nullptr ? TouchOf(*this, *entity.outline) : TouchOf(*this, entity);
}

std::optional<Touch> Segment::FirstTouchOfAnyImage(Point period, const Shape& entity) const {
  std::optional<Touch> first;
  AnyImage(period, entity, Box::At(center).Including(end), radius + entity.radius,
           [&](Point shift) {
             const std::optional<Touch> touch =
                 TouchOf(*this, Shape(entity.MovedBy(shift), entity.radius));
             if (touch && (!first || touch->fraction < first->fraction)) first = touch;
             return false;
           });
  return first;
}

}  // namespace nearfield::server
