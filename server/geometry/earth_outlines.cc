// Outlines on the Earth, whose edges are straight in longitude and latitude.

#include <algorithm>
#include <cmath>

#include "server/geometry/earth.h"
#include "server/geometry/outline.h"

namespace nearfield::server {
namespace {

constexpr Point kTurn = {360, kInfinity, kInfinity};

// A piece of an edge that spans no more than this is nearly straight.
constexpr double kStraightDegrees = 2;

}  // namespace

// The best so far, in the grid.
struct Earth::Origin::Nearest {
  Point point;
  double distance = kInfinity;
};

void Earth::Origin::SearchEdge(Point from, Point to, Nearest& nearest) const {
  if (ArcTo(NearestOf(Earth().Fold(Box::At(from).Including(to)))) > nearest.distance) return;
  if ((to - from).LargestPart() > kStraightDegrees) {
    const Point middle = (from + to) * 0.5;
    const auto gap = [&](Point end) { return (Earth().InGrid(end) - in_grid_).SquaredLength(); };
    if (gap(to) < gap(from)) std::swap(from, to);
    SearchEdge(from, middle, nearest);
    return SearchEdge(middle, to, nearest);
  }
  const auto consider = [&](Point degrees) {
    const Point point = Earth().InGrid(Point{degrees.x, std::clamp(degrees.y, -90.0, 90.0)});
    if (const double distance = ArcTo(point); distance < nearest.distance)
      nearest = {point, distance};
    return point;
  };
  // The chord tells about where the nearest point is. The chord of the part round that tells
  // better.
  while (true) {
    const Point start = consider(from);
    const Point chord = consider(to) - start;
    const double length = chord.Length();
    if (length < 1e-4) return;
    const double fraction = std::clamp((in_grid_ - start).Dot(chord) / (length * length), 0.0, 1.0);
    const Point way = to - from;
    consider(from + way * fraction);
    if (length < nearest.distance / 100) return;
    to = from + way * std::min(fraction + 0.125, 1.0);
    from = from + way * std::max(fraction - 0.125, 0.0);
  }
}

Point Earth::Origin::NearestOf(const Outline& to, Point shift) const {
  if (Earth().Touches(to, shift, Box::At(center_))) return in_grid_;
  Nearest nearest;
  to.Search(
      [&](const Box& box) { return ArcTo(NearestOf(Earth().Fold(box.MovedBy(shift)))); },
      nearest.distance,
      [&](const Point& from, const Point& end) { SearchEdge(from + shift, end + shift, nearest); });
  return nearest.point;
}

double Earth::Origin::DistanceTo(const Outline& to, Point shift) const {
  return ArcTo(NearestOf(to, shift));
}

bool Earth::Touches(const Outline& range, Point shift, const Shape& entity) const {
  if (entity.radius > 0) return From(entity.min).DistanceTo(range, shift) <= entity.radius;
  const Box bounds = range.bounds().MovedBy(shift);
  const auto reaches = [&](double pole) {
    return entity.min.y <= pole && entity.max.y >= pole && bounds.min.y <= pole &&
           bounds.max.y >= pole;
  };
  if (reaches(90) || reaches(-90)) return true;
  if (entity.outline != nullptr) {
    return AnyImage(kTurn, entity.outline->bounds(), bounds, 0,
                    [&](Point turn) { return range.Touches(*entity.outline, turn - shift); });
  }
  const auto touches = [&](const Box& box) {
    return AnyImage(kTurn, box, bounds, 0,
                    [&](Point turn) { return range.Touches(box.MovedBy(turn - shift)); });
  };
  if (entity.min.x <= entity.max.x) return touches(entity);
  return touches({entity.min, {180, entity.max.y}}) || touches({{-180, entity.min.y}, entity.max});
}

// It only chooses cells, so it may use the C library, with a margin.
Box Earth::DegreesOf(const Box& in_grid) const {
  const Point center = in_grid.Center();
  const double sine = (in_grid.Size().Length() / 2 + 1) / center.Length();
  if (!(sine < 0.9)) return {{-180, -90}, {180, 90}};
  const double latitude = std::atan2(center.z, std::hypot(center.x, center.y));
  const double across = sine / std::cos(latitude);
  const Point middle = {std::atan2(center.y, center.x), latitude};
  const Box radians =
      Box::At(middle).GrownBy(Point{across < 0.99 ? std::asin(across) : 4, std::asin(sine)});
  return Fold({radians.min * (1 / kRadiansInDegree), radians.max * (1 / kRadiansInDegree)});
}

}  // namespace nearfield::server
