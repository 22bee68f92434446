// What a world lies in. Each kind is a policy, which hot loops take as a template argument. It has:
//
//   Wrap(point)            the place where that position is stored
//   Middle(box)            of an entity
//   From(center)           which gives DistanceTo(entity) and MeasureTo(entity)
//   Touches(box, entity)   the exact test of a range that is a box
//   Place(shape, placed)   how the grid holds an entity
//   InGrid(...)            a point, a range that is a box, or a distance, in the grid's terms
//   seams()                of the grid
//   slack()                more than the part of a distance's rounding that is not in proportion
//   kDiameter              more than any distance
//
//   const Space space = Earth();
//   space.Visit([&](const auto& surface) { for (...) surface.From(center).DistanceTo(...); });
//
// Immutable.

#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <variant>

#include "server/geometry/earth.h"
#include "server/geometry/flat.h"
#include "server/geometry/seams.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

enum class SpaceKind { kPlane, kVolume, kEarth };

// The legal values of a position's coordinate.
inline const Interval& CoordinatesOf(SpaceKind kind, int axis) {
  return kind != SpaceKind::kEarth ? kCoordinates : axis == 0 ? kLongitudes : kLatitudes;
}

// One of those policies. It has their commonest methods, for code that is not hot.
class Space {
 public:
  template <typename Surface>
  Space(const Surface& surface)  // NOLINT(google-explicit-constructor)
      : surface_(surface),
        kind_(Surface::kCurved            ? SpaceKind::kEarth
              : Surface::kDimensions == 3 ? SpaceKind::kVolume
                                          : SpaceKind::kPlane) {}

  template <typename Visitor>
  [[gnu::always_inline]] auto Visit(Visitor visit) const {
    return std::visit(visit, surface_);
  }

  SpaceKind kind() const { return kind_; }
  bool is_open_plane() const { return std::holds_alternative<Plane>(surface_); }
  int dimensions() const { return kind_ == SpaceKind::kVolume ? 3 : 2; }
  int grid_axes() const { return kind_ == SpaceKind::kPlane ? 2 : 3; }
  double diameter() const { return kind_ == SpaceKind::kEarth ? Earth::kDiameter : kMaxDistance; }

  std::optional<Seams> seams() const {
    return Visit([]<typename Surface>(const Surface& surface) -> std::optional<Seams> {
      if constexpr (Surface::kWraps) return surface.seams();
      return std::nullopt;
    });
  }

  // The side of a square, or in a volume of a cube, that has this much room.
  double SideOf(double room) const { return dimensions() == 3 ? std::cbrt(room) : std::sqrt(room); }

  // The radius of a circle that has this much room.
  double RadiusOf(double room) const {
    return SideOf(room / (std::numbers::pi * (dimensions() == 3 ? 4.0 / 3 : 1)));
  }

  Point Middle(const Box& entity) const {
    return kind_ == SpaceKind::kEarth ? Earth().Middle(entity) : entity.Center();
  }

  Point InGrid(Point point) const {
    return kind_ == SpaceKind::kEarth ? Earth().InGrid(point) : point;
  }

  Footprint Place(const Shape& shape) const {
    Footprint placed;
    Visit([&](const auto& surface) { surface.Place(shape, placed); });
    return placed;
  }

 private:
  std::variant<Plane, WrappingPlane, Volume, WrappingVolume, Earth> surface_;
  SpaceKind kind_;
};

// In the grid, it covers at least what a circle of `radius` holds, for any center in `centers`.
[[gnu::always_inline]] inline Box Reach(const auto& surface, const Box& centers, double radius) {
  return centers.GrownBy(surface.InGrid(radius) * (1 + kRoundingMargin) + surface.slack());
}

// No entity within `bounds` is nearer to `center`. Both are in the grid. It may be negative.
template <typename Surface>
double AtLeastAway(const Surface& surface, Point center, const Shape& bounds) {
  const Point way = surface.seams().Shortest(bounds.Center() - center);
  double gap = Box::At(way).GrownBy(bounds.Size() * 0.5).WayFrom({}).Length() - surface.slack() -
               kRoundingMargin * (bounds.LargestPart() + center.LargestPart() + bounds.radius);
  if (Surface::kCurved)
    gap = 2 * Earth::kRadius * std::asin(std::min(gap / (2 * Earth::kRadius), 1.0));
  return gap - bounds.radius;
}

}  // namespace nearfield::server
