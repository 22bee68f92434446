#include "server/geometry/overlap.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "server/geometry/outline.h"

namespace nearfield::server {
namespace {

// Two shapes with straight edges that do not touch are nearest at a corner of one of them.
template <typename Near, typename Test>
bool AnyCorner(const Shape& shape, Near near, Test test) {
  if (shape.outline != nullptr) return shape.outline->AnyEdge(near, test);
  const std::array<Point, 4> corners = {
      shape.min, {shape.min.x, shape.max.y}, {shape.max.x, shape.min.y}, shape.max};
  return std::ranges::any_of(corners, [&](const Point& corner) { return test(corner, corner); });
}

template <typename Surface>
bool HasCornerNear(const Surface& surface, const Shape& a, const Shape& b, double margin) {
  const Box reach = Reach(Plane(), b, margin);
  return AnyCorner(
      a, [&](const Box& box) { return box.Touches(reach); },
      [&](const Point& corner, const Point& /*next*/) {
        return surface.From(corner).DistanceTo(b) <= margin;
      });
}

// A part of an edge on the Earth, which bends away from its chord by no more than `sag`.
struct Arc {
  Arc(Point from_degrees, Point to_degrees)
      : from(from_degrees),
        to(to_degrees),
        start(Earth().InGrid(from)),
        chord(Earth().InGrid(to) - start) {
    const double turn = (std::abs(to.x - from.x) + std::abs(to.y - from.y)) * kRadiansInDegree;
    sag = Earth::kRadius * turn * turn / 8;
  }

  Point from, to;
  Point start, chord;
  double sag;
};

double DistanceBetweenChords(const Arc& a, const Arc& b) {
  const auto fraction = [](double part, double whole) {
    return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
  };
  const auto nearest = [&](const Arc& arc, Point point) {
    return arc.start +
           arc.chord * fraction((point - arc.start).Dot(arc.chord), arc.chord.SquaredLength());
  };
  const Point across = a.chord.Cross(b.chord);
  const Point on_b =
      nearest(b, a.start + a.chord * fraction((b.start - a.start).Cross(b.chord).Dot(across),
                                              across.SquaredLength()));
  return (nearest(a, on_b) - on_b).Length();
}

// The more bent of the two is halved until their chords settle it, or are as good as the arcs.
bool ComeWithin(const Arc& a, const Arc& b, double chord) {
  if (a.sag < b.sag) return ComeWithin(b, a, chord);
  const double miss = DistanceBetweenChords(a, b) - chord;
  const double doubt = a.sag + b.sag;
  if (std::abs(miss) > doubt || doubt < std::clamp(chord / 1000, 1e-3, 1.0)) return miss <= 0;
  const Point middle = (a.from + a.to) * 0.5;
  return ComeWithin({a.from, middle}, b, chord) || ComeWithin({middle, a.to}, b, chord);
}

// Of the edges that may come within `margin` of a box in the grid.
template <typename Test>
bool AnyArc(const Shape& shape, const Box& other, double margin, Test test) {
  const Box reach = Reach(Earth(), other, margin);
  if (shape.outline != nullptr) {
    return shape.outline->AnyEdge(
        [&](const Box& box) { return Earth().InGrid(box).Touches(reach); },
        [&](const Point& from, const Point& to) { return test(Arc(from, to)); });
  }
  const Point low = shape.min;
  const Point high = {shape.max.x + (shape.max.x < low.x ? 360 : 0), shape.max.y};
  return test(Arc(low, {high.x, low.y})) || test(Arc(low, {low.x, high.y})) ||
         test(Arc(high, {high.x, low.y})) || test(Arc(high, {low.x, high.y}));
}

bool HaveArcsNear(const Shape& a, const Shape& b, double margin) {
  const double chord = Earth().InGrid(margin);
  return AnyArc(a, Earth().InGrid(b), margin, [&](const Arc& one) {
    return AnyArc(b, Earth().InGrid(Box::At(one.from).Including(one.to)), margin,
                  [&](const Arc& other) { return ComeWithin(one, other, chord); });
  });
}

}  // namespace

bool OverlapsOutline(const Shape& a, const Shape& b, double margin) {
  if (b.IsPoint() && b.radius + margin > 0)
    return a.outline->MeasureFrom(b.min).distance - b.radius <= margin;
  if (b.outline != nullptr ? a.outline->Touches(*b.outline, {}) : a.outline->Touches(b))
    return true;
  return margin > 0 &&
         (HasCornerNear(Plane(), a, b, margin) || HasCornerNear(Plane(), b, a, margin));
}

bool Overlap(const Earth& earth, const Shape& a, const Shape& b, double margin) {
  if (b.IsPoint() && !a.IsPoint()) return Overlap(earth, b, a, margin);
  const double radii = a.radius + b.radius;
  if (a.IsPoint() && radii + margin > 0)
    return earth.From(a.min).DistanceTo({b, 0, b.outline}) - radii <= margin;
  if (a.outline != nullptr ? earth.Touches(*a.outline, {}, b) : earth.Touches(a, b)) return true;
  if (margin == 0) return false;
  if (a.outline != nullptr || b.outline != nullptr) return HaveArcsNear(a, b, margin);
  return HasCornerNear(earth, a, b, margin) || HasCornerNear(earth, b, a, margin);
}

}  // namespace nearfield::server
