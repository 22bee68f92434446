// What a query, a view or Neighbors looks for. Every range has:
//
//   center                  where distances are measured from
//   MoveBy(offset)          which stands it on an entity
//   Bounds(surface)         a box that covers all that it holds
//   Holds(surface, entity)  the exact test, which scan.cc makes a vector at a time
//   Rank(surface, entity)   by which the first k are kept
//   Widened(leave)          where a view's member may stay
//   Check(use, require)     which calls require(name, value, interval) for each of its numbers

#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <variant>

#include "server/index/geometry.h"
#include "server/index/space.h"

namespace nearfield::server {

// How a range is asked for, which decides what its numbers may be.
struct RangeUse {
  bool on_entity = false;
  bool measured = false;  // Distances from its center are wanted.
  double leave = 0;       // For Widened.
};

struct BoxRange {
  Box box;
  Point center = box.Center();

  // To be stood on an entity.
  static BoxRange Reaching(Point half_size) { return {Box().GrownBy(half_size), {}}; }

  void MoveBy(Point offset) {
    box = {box.min + offset, box.max + offset};
    center = center + offset;
  }

  Box Bounds(const auto& /*surface*/) const { return box; }

  bool Holds(const auto& surface, const Box& entity) const {
    Region region;
    surface.Split(box, region);
    return std::ranges::any_of(region, [&](const Box& piece) { return piece.Touches(entity); });
  }

  double Rank(const auto& surface, const Box& entity) const {
    return surface.Offset(center, entity).Length();
  }

  BoxRange Widened(double margin) const { return {box.GrownBy({margin, margin}), center}; }

  void Check(const RangeUse& use, auto require) const {
    require("leave_margin", use.leave, {0, kMaxDistance, "from 0 to 4e15"});
    if (use.on_entity) {
      require("half_width", box.max.x, kDistances);
      return require("half_height", box.max.y, kDistances);
    }
    require("min_x", box.min.x, kEdges);
    require("min_y", box.min.y, kEdges);
    require("max_x", box.max.x, kEdges);
    require("max_y", box.max.y, kEdges);
    require("the box is inverted: max_x", box.max.x, {box.min.x, kInfinity, "at least min_x"});
    require("the box is inverted: max_y", box.max.y, {box.min.y, kInfinity, "at least min_y"});
    if (!use.measured) return;
    require("distances are measured from the middle of the box, whose x", center.x, kCoordinates);
    require("distances are measured from the middle of the box, whose y", center.y, kCoordinates);
  }
};

// Holds exactly what has a reported distance of at most `radius`.
struct Circle {
  Point center;
  double radius = 0;

  void MoveBy(Point offset) { center = center + offset; }

  Box Bounds(const auto& surface) const { return Reach(surface, Box::At(center), radius); }

  bool Holds(const auto& surface, const Box& entity) const {
    return Rank(surface, entity) <= radius;
  }

  double Rank(const auto& surface, const Box& entity) const {
    return surface.Offset(center, entity).Length();
  }

  Circle Widened(double leave_radius) const { return {center, std::max(radius, leave_radius)}; }

  void Check(const RangeUse& use, auto require) const {
    require("x", center.x, kCoordinates);
    require("y", center.y, kCoordinates);
    require("radius", radius, kDistances);
    if (use.leave == 0) return;
    require("leave_radius", use.leave, {radius, kInfinity, "at least the radius, or 0"});
  }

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

// The first `k` of a circle. A search looks no further than it must.
struct Nearest : Circle {
  uint32_t k = 0;

  void Check(const RangeUse& use, auto require) const {
    Circle{center}.Check(use, require);
    require("k", k, {1, kInfinity, "at least 1"});
    require("max_distance", radius, kDistances);
  }
};

using Range = std::variant<Circle, BoxRange, Nearest>;

// Stands a range on the entity whose middle is `anchor`, if any, and wraps its center.
void PlaceRange(auto& range, const auto& surface, const std::optional<Point>& anchor) {
  if (anchor) range.MoveBy(*anchor);
  range.center = surface.Wrap(range.center);
}

// Calls visit(range, surface) with each as its own type.
template <typename AnyRange, typename Visitor>
[[gnu::always_inline]] inline auto VisitIn(const Space& space, AnyRange& range, Visitor visit) {
  return space.Visit([&](const auto& surface) {
    return std::visit([&](auto& typed) { return visit(typed, surface); }, range);
  });
}

}  // namespace nearfield::server
