// Points, boxes and circles in a world's space.
//
//   Point player{3, 4};
//   Point drone{3, 4, 20};  // In a volume.
//   Box wall{{0, 0}, {10, 1}};
//   Circle earshot{player, 25};
//
// Plain values.

#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

namespace nearfield {

enum class Space {
  kPlane,
  kVolume,  // z is up, and a circle is a sphere.
  kEarth,   // x is longitude and y latitude, in degrees. Radii and distances are in metres.
};

struct Point {
  double x = 0;
  double y = 0;
  // Needed in a volume, and refused elsewhere.
  std::optional<double> z;

  bool operator==(const Point&) const = default;
};

// Axis-aligned, edges included. On the Earth, one whose min.x is above its max.x crosses the
// antimeridian.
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

// `auto [x, y] = point` names the two coordinates that every space has.
template <size_t kAxis, typename P>
requires std::is_same_v<std::remove_cvref_t<P>, Point>
constexpr auto&& get(P&& point) {  // NOLINT(readability-identifier-naming)
  return kAxis == 0 ? std::forward<P>(point).x : std::forward<P>(point).y;
}

}  // namespace nearfield

template <>
struct std::tuple_size<nearfield::Point> : integral_constant<size_t, 2> {};
template <size_t kAxis>
struct std::tuple_element<kAxis, nearfield::Point> : type_identity<double> {};
