// Points, boxes and circles in a world's plane.
//
//   Point player{3, 4};
//   Box wall{{0, 0}, {10, 1}};
//   Circle earshot{player, 25};
//
// Plain values.

#pragma once

namespace nearfield {

struct Point {
  double x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
};

// Axis-aligned, edges included.
struct Box {
  // Not an aggregate, so that `{3, 4}` can only mean a point where either would do.
  constexpr Box() = default;
  constexpr Box(Point low, Point high) : min(low), max(high) {}

  bool operator==(const Box&) const = default;

  Point min;
  Point max;
};

// Edge included.
struct Circle {
  Point center;
  double radius = 0;

  bool operator==(const Circle&) const = default;
};

}  // namespace nearfield
