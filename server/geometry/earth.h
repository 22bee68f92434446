// The Earth as a sphere: x is longitude and y latitude, in degrees, and distances are in metres.
// space.h says what its members mean.
//
// The grid holds the sphere in a volume, so the poles and the antimeridian are ordinary places
// there, and a circle is the part of it inside a ball. A box whose west is above its east crosses
// the antimeridian.

#pragma once

#include <cmath>
#include <numbers>

#include "server/geometry/angles.h"
#include "server/geometry/seams.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

inline constexpr Interval kLongitudes = {-180, 360, "a longitude, from -180 to 360"};
inline constexpr Interval kLatitudes = {
    -90, 90, "a latitude, from -90 to 90; are longitude and latitude swapped?"};

class Earth {
 public:
  static constexpr double kRadius = 6'371'008.8;

  static constexpr int kDimensions = 2;
  static constexpr int kGridAxes = 3;
  static constexpr bool kWraps = false;
  static constexpr bool kCurved = true;
  static constexpr bool kHoldsOutlines = true;
  static constexpr double kDiameter = 3.2 * kRadius;

  class Origin {
   public:
    explicit Origin(Point center)
        : center_(center),
          longitude_(DirectionOf(center.x)),
          latitude_(DirectionOf(center.y)),
          in_grid_(OnSphere(longitude_, latitude_)) {}

    double DistanceTo(const Shape& to) const;
    Measure MeasureTo(const Shape& to) const;

    // To an outline that is moved by `shift`, in degrees.
    double DistanceTo(const Outline& to, Point shift) const;

   private:
    struct Nearest;

    Point NearestOf(const Box& to) const;
    Point NearestOf(const Outline& to, Point shift) const;
    Point NearestOfShape(const Shape& to) const {
      return to.outline != nullptr ? NearestOf(*to.outline, {}) : NearestOf(to);
    }
    void SearchEdge(Point from, Point to, Nearest& nearest) const;
    double ArcTo(Point in_grid) const;

    Point center_;
    Direction longitude_;
    Direction latitude_;
    Point in_grid_;
  };

  NoSeams seams() const { return {}; }
  double slack() const { return 1e-6; }

  Point Wrap(Point point) const {
    return {std::abs(point.x) <= 180 ? point.x : std::remainder(point.x, 360), point.y};
  }

  // The same box with longitudes within ±180 and latitudes within ±90.
  Box Fold(const Box& box) const;

  Point Middle(const Box& box) const;
  Origin From(Point center) const { return Origin(center); }
  bool Touches(const Box& range, const Shape& entity) const;
  // The same for a range that is an outline, moved by `shift`.
  bool Touches(const Outline& range, Point shift, const Shape& entity) const;

  // Covers the part of the sphere that is in a box of the grid.
  Box DegreesOf(const Box& in_grid) const;

  [[gnu::always_inline]] void Place(const Shape& shape, Footprint& placed) const {
    if (!shape.IsPoint()) return PlaceBox(shape, placed);
    PlacePoint(Wrap(shape.min), shape.radius, placed);
  }

  [[gnu::always_inline]] Point InGrid(Point point) const {
    const auto [longitude, latitude] = DirectionsOf(point.x, point.y);
    return OnSphere(longitude, latitude);
  }
  Box InGrid(const Box& range) const;
  double InGrid(double distance) const;

 private:
  [[gnu::always_inline]] void PlacePoint(Point degrees, double radius, Footprint& placed) const {
    placed.degrees = Box::At(degrees);
    placed.in_grid = {Box::At(InGrid(degrees)), radius};
  }
  void PlaceBox(const Shape& shape, Footprint& placed) const;

  static Point OnSphere(Direction longitude, Direction latitude) {
    const double from_axis = kRadius * latitude.cosine;
    return {from_axis * longitude.cosine, from_axis * longitude.sine, kRadius * latitude.sine};
  }
};

}  // namespace nearfield::server
