#include "tests/server/geometry/rational.h"

#include <algorithm>
#include <optional>

namespace nearfield::server::rational {
namespace {

Number GapAlong(const Number& min, const Number& max, const Number& other_min,
                const Number& other_max) {
  return std::max<Number>({Number(min - other_max), Number(other_min - max), Number(0)});
}

Number ToBox(const Vector& min, const Vector& max, const Figure& box) {
  Number sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Number gap = GapAlong(min[axis], max[axis], box.min[axis], box.max[axis]);
    sum += gap * gap;
  }
  return sum;
}

// The nearest place is an end, or is level with a face, or nearest to some faces' planes together.
Number SegmentToBox(const Edge& segment, const Figure& box) {
  Number least = std::min(ToBox(segment.first, segment.first, box),
                          ToBox(segment.second, segment.second, box));
  for (int choice = box.min == box.max ? 26 : 1; choice < 27 && least > 0; ++choice) {
    Number along = 0;
    Number squared = 0;
    for (int axis = 0, rest = choice; axis < 3; ++axis, rest /= 3) {
      if (rest % 3 == 0) continue;
      const Number way = segment.second[axis] - segment.first[axis];
      along += way * ((rest % 3 == 1 ? box.min : box.max)[axis] - segment.first[axis]);
      squared += way * way;
    }
    if (along <= 0 || along >= squared) continue;
    const Vector place = Along(segment, along / squared);
    least = std::min(least, ToBox(place, place, box));
  }
  return least;
}

Vector Flattened(const Vector& vector) { return {vector[0], vector[1], 0}; }

Number EdgeToEdge(const Edge& a, const Edge& b) {
  const auto cross = [](const Vector& u0, const Vector& u1, const Vector& v0,
                        const Vector& v1) -> Number {
    return (u1[0] - u0[0]) * (v1[1] - v0[1]) - (u1[1] - u0[1]) * (v1[0] - v0[0]);
  };
  if (const Number both = cross(a.first, a.second, b.first, b.second); both != 0) {
    const Number s = cross(a.first, b.first, b.first, b.second) / both;
    const Number t = cross(a.first, b.first, a.first, a.second) / both;
    if (s >= 0 && s <= 1 && t >= 0 && t <= 1) return 0;
  }
  const auto to_point = [](const Edge& edge, const Vector& point) {
    return SegmentToBox(edge, {point, point});
  };
  return std::min(
      {to_point(a, b.first), to_point(a, b.second), to_point(b, a.first), to_point(b, a.second)});
}

// By a ray upward. A point on an edge may count as either.
bool IsInside(const Vector& point, const Figure& figure) {
  bool inside = false;
  for (const auto& [from, to] : figure.edges) {
    if ((from[0] <= point[0]) == (to[0] <= point[0])) continue;
    inside ^= from[1] + (to[1] - from[1]) * (point[0] - from[0]) / (to[0] - from[0]) > point[1];
  }
  return inside;
}

}  // namespace

Vector Exactly(Point point) { return {point.x, point.y, point.z}; }

Vector Sum(const Vector& a, const Vector& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

Vector Along(const Edge& edge, const Number& fraction) {
  Vector place;
  for (int axis = 0; axis < 3; ++axis)
    place[axis] = edge.first[axis] + fraction * (edge.second[axis] - edge.first[axis]);
  return place;
}

Figure Figure::Of(const Box& box, const Rings& rings, const Vector& shift) {
  Figure figure = {Sum(Exactly(box.min), shift), Sum(Exactly(box.max), shift)};
  const auto at = [&](size_t index) { return Flattened(Sum(Exactly(rings.points[index]), shift)); };
  size_t start = 0;
  for (const size_t count : rings.point_counts) {
    for (size_t i = start; i + 1 < start + count; ++i) figure.edges.emplace_back(at(i), at(i + 1));
    start += count;
  }
  return figure;
}

Number SquaredGap(const Edge& segment, const Figure& figure) {
  if (figure.edges.empty()) return SegmentToBox(segment, figure);
  if (IsInside(segment.first, figure)) return 0;
  std::optional<Number> least;
  for (const Edge& edge : figure.edges) {
    const Number gap = EdgeToEdge(segment, edge);
    if (gap == 0) return 0;
    if (!least || gap < *least) least = gap;
  }
  return *least;
}

Number SquaredGap(const Figure& a, const Figure& b) {
  if (a.edges.empty()) return b.edges.empty() ? ToBox(a.min, a.max, b) : SquaredGap(b, a);
  const Figure flat = {Flattened(b.min), Flattened(b.max), b.edges};
  if (b.edges.empty() && IsInside(b.min, a)) return 0;
  if (std::ranges::any_of(b.edges, [&](const Edge& edge) { return IsInside(edge.first, a); }))
    return 0;
  std::optional<Number> least;
  for (const Edge& edge : a.edges) {
    const Number gap = SquaredGap(edge, flat);
    if (gap == 0) return 0;
    if (!least || gap < *least) least = gap;
  }
  return *least;
}

}  // namespace nearfield::server::rational
