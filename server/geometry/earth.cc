#include "server/geometry/earth.h"

#include <algorithm>
#include <cmath>

namespace nearfield::server {
namespace {

// Of a folded box. -180 and 180 are one meridian.
bool HoldsLongitude(const Box& box, double longitude) {
  return ArcHolds(box.min.x, box.max.x, longitude) ||
         (std::abs(longitude) == 180 && ArcHolds(box.min.x, box.max.x, -longitude));
}

double DegreesEast(double from, double to) { return to < from ? to - from + 360 : to - from; }

struct Extremes {
  double least;
  double most;

  static Extremes Of(double a, double b) { return {std::min(a, b), std::max(a, b)}; }

  // Of the product with a factor that is never negative.
  Extremes Times(Extremes factor) const {
    return {least * (least < 0 ? factor.most : factor.least),
            most * (most > 0 ? factor.most : factor.least)};
  }
};

}  // namespace

double Earth::Origin::DistanceTo(const Shape& to) const {
  return std::max(ArcTo(NearestOfShape(to)) - to.radius, 0.0);
}

Measure Earth::Origin::MeasureTo(const Shape& to) const {
  const Point nearest = NearestOfShape(to);
  const double distance = ArcTo(nearest) - to.radius;
  if (distance <= 0) return {};
  const Point east = {-longitude_.sine, longitude_.cosine};
  const Point north = {-latitude_.sine * longitude_.cosine, -latitude_.sine * longitude_.sine,
                       latitude_.cosine};
  const Point way = {east.Dot(nearest - in_grid_), north.Dot(nearest - in_grid_)};
  const double length = way.Length();
  // Every direction leads to the opposite point.
  return {length == 0 ? Point{0, distance} : way * (distance / length), distance};
}

// Unlike the arcsine of the chord, this loses no digits near the opposite point.
double Earth::Origin::ArcTo(Point in_grid) const {
  return 2 * kRadius * AngleOf((in_grid + in_grid_).Length(), (in_grid - in_grid_).Length());
}

Point Earth::Origin::NearestOf(const Box& to) const {
  if (to.IsPoint()) return Earth().InGrid(to.min);
  if (HoldsLongitude(to, center_.x)) {
    return OnSphere(longitude_, DirectionOf(std::clamp(center_.y, to.min.y, to.max.y)));
  }
  // It is on the nearer of the two meridians: where a great circle from the center meets that at a
  // right angle, or else at a corner.
  const bool westward = DegreesEast(to.max.x, center_.x) < DegreesEast(center_.x, to.min.x);
  const Direction edge = DirectionOf(westward ? to.max.x : to.min.x);
  const Direction south = DirectionOf(to.min.y);
  const Direction north = DirectionOf(to.max.y);
  const Point foot = {
      latitude_.cosine * (edge.cosine * longitude_.cosine + edge.sine * longitude_.sine),
      latitude_.sine};
  if (foot.x > 0 && foot.y * south.cosine > foot.x * south.sine &&
      foot.y * north.cosine < foot.x * north.sine) {
    return OnSphere(edge, {foot.x / foot.Length(), foot.y / foot.Length()});
  }
  return std::min(OnSphere(edge, south), OnSphere(edge, north), [&](Point a, Point b) {
    return (a - in_grid_).SquaredLength() < (b - in_grid_).SquaredLength();
  });
}

Box Earth::Fold(const Box& box) const {
  const double west = box.min.x == -kInfinity ? -180 : box.min.x;
  const double east = box.max.x == kInfinity ? 180 : box.max.x;
  const double south = std::clamp(box.min.y, -90.0, 90.0);
  const double north = std::clamp(box.max.y, -90.0, 90.0);
  if (east - west >= 360) return {{-180, south}, {180, north}};
  return {Wrap({west, south}), Wrap({east, north})};
}

Point Earth::Middle(const Box& box) const {
  const Point center = box.Center();
  return box.min.x <= box.max.x ? center : Wrap({center.x + 180, center.y});
}

bool Earth::Touches(const Box& range, const Shape& entity) const {
  const Box box = Fold(range);
  if (entity.outline != nullptr) return Touches(*entity.outline, {}, box);
  if (entity.radius > 0) return From(entity.min).DistanceTo(box) <= entity.radius;
  if (entity.max.y < box.min.y || entity.min.y > box.max.y) return false;
  const bool share_a_pole =
      std::min(box.max.y, entity.max.y) == 90 || std::max(box.min.y, entity.min.y) == -90;
  return share_a_pole || HoldsLongitude(box, entity.min.x) || HoldsLongitude(entity, box.min.x);
}

void Earth::PlaceBox(const Shape& shape, Footprint& placed) const {
  const Box degrees = Fold(shape);
  if (degrees.IsPoint()) return PlacePoint(degrees.min, shape.radius, placed);
  placed = {{InGrid(degrees), 0, shape.outline}, degrees};
}

Box Earth::InGrid(const Box& range) const {
  const Box box = Fold(range);
  const Direction west = DirectionOf(box.min.x);
  const Direction east = DirectionOf(box.max.x);
  const Direction south = DirectionOf(box.min.y);
  const Direction north = DirectionOf(box.max.y);
  // Between its edges, a sine or cosine goes further only at a right angle.
  const auto along = [&](double Direction::*part, double least_at, double most_at) {
    const Extremes edges = Extremes::Of(west.*part, east.*part);
    return Extremes{HoldsLongitude(box, least_at) ? -1 : edges.least,
                    HoldsLongitude(box, most_at) ? 1 : edges.most};
  };
  Extremes from_axis = Extremes::Of(south.cosine, north.cosine);
  if (box.min.y < 0 && box.max.y > 0) from_axis.most = 1;
  const Extremes x = along(&Direction::cosine, 180, 0).Times(from_axis);
  const Extremes y = along(&Direction::sine, -90, 90).Times(from_axis);
  return Box{Point{x.least, y.least, south.sine} * kRadius,
             Point{x.most, y.most, north.sine} * kRadius}
      .GrownBy(slack());
}

// The chord of that arc.
double Earth::InGrid(double distance) const {
  const double half_angle = std::min(distance / (2 * kRadius * kRadiansInDegree), 90.0);
  return 2 * kRadius * DirectionOf(half_angle).sine;
}

}  // namespace nearfield::server
