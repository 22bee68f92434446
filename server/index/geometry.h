// Points, boxes and circles in doubles, and the limits that keep their arithmetic finite.

#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace nearfield::server {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// No entity or query center lies further than this from the origin on either axis.
inline constexpr double kMaxCoordinate = 1e15;

// A circle this wide holds every entity, wherever its center is.
inline constexpr double kMaxDistance = 4 * kMaxCoordinate;

// A position, or the offset from one position to another.
struct Point {
  double x = 0;
  double y = 0;

  double SquaredLength() const { return x * x + y * y; }

  // Of an offset, the distance that is reported. It alone decides what is within a radius, and
  // what is nearer: two squares that differ can have the same root.
  double Length() const { return std::sqrt(SquaredLength()); }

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

  Box GrownBy(Point margin) const {
    return {{min.x - margin.x, min.y - margin.y}, {max.x + margin.x, max.y + margin.y}};
  }

  Box Including(Point point) const {
    return {{std::min(min.x, point.x), std::min(min.y, point.y)},
            {std::max(max.x, point.x), std::max(max.y, point.y)}};
  }

  friend bool operator==(const Box&, const Box&) = default;
};

// Holds what has an offset from `center` whose Length() is at most `radius`.
struct Circle {
  Point center;
  double radius = 0;

  // The greatest SquaredLength() that it holds, so that a scan need take no roots. It is finite.
  double SquaredLimit() const {
    const double reach = std::min(radius, kMaxDistance);
    const auto square = std::bit_cast<uint64_t>(reach * reach);
    const auto holds = [&](uint64_t bits) {
      return std::sqrt(std::bit_cast<double>(bits)) <= reach;
    };
    // It is the rounded square or the next double; or the one before, if the square underflowed.
    return std::bit_cast<double>(square - 1 + uint64_t{holds(square)} +
                                 uint64_t{holds(square + 1)});
  }
};

}  // namespace nearfield::server
