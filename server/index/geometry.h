// Points and boxes in doubles, and the limits that keep their arithmetic finite.

#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

namespace nearfield::server {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// No entity or query center lies further than this from the origin on either axis.
inline constexpr double kMaxCoordinate = 1e15;

// A circle this wide holds every entity, wherever its center is.
inline constexpr double kMaxDistance = 4 * kMaxCoordinate;

// The legal values of a number, ends included. NaN is never one.
struct Interval {
  double min;
  double max;
  std::string_view rule;

  bool Holds(double value) const { return value >= min && value <= max; }
};

inline constexpr Interval kCoordinates = {-kMaxCoordinate, kMaxCoordinate, "within ±1e15"};
inline constexpr Interval kEdges = {-kInfinity, kInfinity, "a number"};
inline constexpr Interval kDistances = {0, kInfinity, "0 or more"};
inline constexpr Interval kSeconds = {0, 1e9, "from 0 to 1e9"};

// A position, or the offset from one position to another.
struct Point {
  double x = 0;
  double y = 0;

  double SquaredLength() const { return x * x + y * y; }

  // Of an offset, the distance that is reported. It alone decides what is within a radius, and
  // what is nearer: two squares that differ can have the same root.
  double Length() const { return std::sqrt(SquaredLength()); }

  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
  friend bool operator==(const Point&, const Point&) = default;
};

// An axis-aligned box, edges included. An entity that is a point is a box with no extent.
struct Box {
  Point min;
  Point max;

  static Box At(Point point) { return {point, point}; }
  static Box Everything() { return {{-kInfinity, -kInfinity}, {kInfinity, kInfinity}}; }

  bool IsPoint() const { return min == max; }
  Point Size() const { return {max.x - min.x, max.y - min.y}; }
  Point Center() const { return {(min.x + max.x) / 2, (min.y + max.y) / 2}; }

  bool Touches(const Box& other) const {
    return other.max.x >= min.x && other.min.x <= max.x && other.max.y >= min.y &&
           other.min.y <= max.y;
  }

  Box GrownBy(Point margin) const {
    return {{min.x - margin.x, min.y - margin.y}, {max.x + margin.x, max.y + margin.y}};
  }

  Box Including(Point point) const {
    return {{std::min(min.x, point.x), std::min(min.y, point.y)},
            {std::max(max.x, point.x), std::max(max.y, point.y)}};
  }

  friend bool operator==(const Box&, const Box&) = default;
};

}  // namespace nearfield::server
