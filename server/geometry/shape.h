// Points, boxes and balls in doubles, and the limits that keep their arithmetic finite.

#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

namespace nearfield::server {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// No entity or query center lies further than this from the origin on any axis.
inline constexpr double kMaxCoordinate = 1e15;

// A circle this wide holds every entity, wherever its center is.
inline constexpr double kMaxDistance = 4 * kMaxCoordinate;

// Several times the relative error of the few operations between a position and its distance.
inline constexpr double kRoundingMargin = 0x1p-48;

// The legal values of a number, ends included. NaN is never one.
struct Interval {
  double min;
  double max;
  std::string_view rule;

  bool Holds(double value) const { return value >= min && value <= max; }
};

inline constexpr Interval kCoordinates = {-kMaxCoordinate, kMaxCoordinate, "within ±1e15"};
inline constexpr Interval kFiniteNumbers = {std::numeric_limits<double>::lowest(),
                                            std::numeric_limits<double>::max(), "finite"};
inline constexpr Interval kEdges = {-kInfinity, kInfinity, "a number"};
inline constexpr Interval kDistances = {0, kInfinity, "0 or more"};
inline constexpr Interval kRadii = {0, kMaxCoordinate, "from 0 to 1e15"};
inline constexpr Interval kSeconds = {0, 1e9, "from 0 to 1e9"};

// A position, or the offset from one position to another. Outside a volume, z is 0.
struct Point {
  double x = 0;
  double y = 0;
  double z = 0;

  double operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  double& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }

  double Dot(Point other) const { return x * other.x + y * other.y + z * other.z; }
  Point Cross(Point other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
  double SquaredLength() const { return Dot(*this); }
  double Length() const { return std::sqrt(SquaredLength()); }
  double LargestPart() const { return std::max({std::abs(x), std::abs(y), std::abs(z)}); }

  // With length 1, however short it is, unless it is 0.
  Point Unit() const {
    const double largest = LargestPart();
    if (largest == 0) return {};
    const Point scaled = {x / largest, y / largest, z / largest};
    const double length = scaled.Length();
    return {scaled.x / length, scaled.y / length, scaled.z / length};
  }

  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  friend Point operator*(Point a, double by) { return {a.x * by, a.y * by, a.z * by}; }
  friend bool operator==(const Point&, const Point&) = default;
};

// An axis-aligned box, edges included.
struct Box {
  Point min;
  Point max;

  static Box At(Point point) { return {point, point}; }
  static Box Everything() { return Box().GrownBy(kInfinity); }

  bool IsPoint() const { return min == max; }
  Point Size() const { return max - min; }
  Point Center() const { return (min + max) * 0.5; }
  double LargestPart() const { return std::max(min.LargestPart(), max.LargestPart()); }

  bool Touches(const Box& other) const {
    return other.max.x >= min.x && other.min.x <= max.x && other.max.y >= min.y &&
           other.min.y <= max.y && other.max.z >= min.z && other.min.z <= max.z;
  }

  // From `point` to the nearest part of it.
  Point WayFrom(Point point) const {
    return Point{std::clamp(point.x, min.x, max.x), std::clamp(point.y, min.y, max.y),
                 std::clamp(point.z, min.z, max.z)} -
           point;
  }

  Box MovedBy(Point shift) const { return {min + shift, max + shift}; }
  Box GrownBy(Point margin) const { return {min - margin, max + margin}; }
  Box GrownBy(double margin) const { return GrownBy({margin, margin, margin}); }

  Box Including(Point point) const {
    return {{std::min(min.x, point.x), std::min(min.y, point.y), std::min(min.z, point.z)},
            {std::max(max.x, point.x), std::max(max.y, point.y), std::max(max.z, point.z)}};
  }

  friend bool operator==(const Box&, const Box&) = default;
};

// Whether a stretch of an axis that wraps holds `value`. One with `min` above `max` crosses the
// seam.
inline bool ArcHolds(double min, double max, double value) {
  return min <= max ? value >= min && value <= max : value >= min || value <= max;
}

class Outline;

// The room that an entity takes: a box; a point, which is a box with no extent; a ball, which is a
// point with a radius; or an outline, which is borrowed, and within its box.
struct Shape : Box {
  Shape() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a box is a shape.
  Shape(const Box& box, double ball_radius = 0, const Outline* polygons = nullptr)
      : Box(box), radius(ball_radius), outline(polygons) {}

  friend bool operator==(const Shape&, const Shape&) = default;

  double radius = 0;
  const Outline* outline = nullptr;
};

// An entity as the grid holds it. In a flat space that is its shape. The Earth lies in the grid as
// a sphere in a volume, and there the entity's own degrees are kept too.
struct Footprint {
  Shape in_grid;
  Box degrees;
};

// The way from a center to the nearest part of an entity. The distance alone decides what is within
// a radius, and what is nearer: two squares that differ can have the same root.
struct Measure {
  Point offset;
  double distance = 0;
};

}  // namespace nearfield::server
