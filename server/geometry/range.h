// What a query, a view or Neighbors looks for. Every range has:
//
//   center                  where distances are measured from
//   Place(surface, anchor)  which stands it on the entity with that middle, if any, and wraps it
//   Bounds(surface)         a box in the grid that covers all that it holds
//   Holds(surface, entity)  the exact test, which index/scan.cc makes a vector at a time
//   MayTouch(surface, box)  if it is thin: false only if it misses that box of the grid
//   Widened(leave)          where a view's member may stay
//   Check(use, require)     which calls require(name, value, interval) for each of its numbers

#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <variant>

#include "server/geometry/cone.h"
#include "server/geometry/polygon.h"
#include "server/geometry/range_use.h"
#include "server/geometry/segment.h"
#include "server/geometry/shape.h"
#include "server/geometry/space.h"

namespace nearfield::server {

struct BoxRange {
  Box box;
  Point center = box.Center();

  // To be stood on an entity.
  static BoxRange Reaching(Point half_size) { return {Box().GrownBy(half_size), {}}; }

  template <typename Surface>
  void Place(const Surface& surface, const std::optional<Point>& anchor) {
    if (anchor) {
      box = {box.min + *anchor, box.max + *anchor};
      center = *anchor;
    } else if constexpr (Surface::kCurved) {
      center = surface.Middle(surface.Fold(box));
    } else {
      center = surface.Wrap(center);
    }
  }

  Box Bounds(const auto& surface) const { return surface.InGrid(box); }

  bool Holds(const auto& surface, const Shape& entity) const {
    return surface.Touches(box, entity);
  }

  BoxRange Widened(double margin) const {
    if (margin == 0) return *this;
    // The ends of a box across the antimeridian must not pass each other as it grows.
    const Box unfolded = box.min.x > box.max.x ? Earth().Fold(box) : box;
    Box grown = unfolded.GrownBy(margin);
    if (unfolded.min.x > unfolded.max.x && grown.min.x <= grown.max.x) grown.max.x += 360;
    return {grown, center};
  }

  void Check(const RangeUse& use, auto require) const {
    require("leave_margin", use.leave, {0, kMaxDistance, "from 0 to 4e15"});
    if (use.on_entity) {
      require("half_width", box.max.x, kDistances);
      require("half_height", box.max.y, kDistances);
      return require("half_depth", box.max.z, kDistances);
    }
    require("min_x", box.min.x, kEdges);
    require("min_y", box.min.y, kEdges);
    require("min_z", box.min.z, kEdges);
    require("max_x", box.max.x, kEdges);
    require("max_y", box.max.y, kEdges);
    require("max_z", box.max.z, kEdges);
    if (use.space == SpaceKind::kEarth) {
      // An edge may lie past a pole, but a box that lies there whole is a mistake.
      require("min_x", box.min.x, {-kInfinity, kMaxCoordinate, kLongitudes.rule});
      require("max_x", box.max.x, {-kMaxCoordinate, kInfinity, kLongitudes.rule});
      require("min_y", box.min.y, {-kInfinity, 90, kLatitudes.rule});
      require("max_y", box.max.y, {-90, kInfinity, kLatitudes.rule});
    } else {
      require("the box is inverted: max_x", box.max.x, {box.min.x, kInfinity, "at least min_x"});
    }
    require("the box is inverted: max_y", box.max.y, {box.min.y, kInfinity, "at least min_y"});
    require("the box is inverted: max_z", box.max.z, {box.min.z, kInfinity, "at least min_z"});
    if (!use.measured) return;
    require("distances are measured from the middle of the box, whose x", center.x, kCoordinates);
    require("distances are measured from the middle of the box, whose y", center.y, kCoordinates);
    require("distances are measured from the middle of the box, whose z", center.z, kCoordinates);
  }
};

// In a volume, a sphere. Holds exactly what has a reported distance of at most `radius`.
struct Circle {
  Point center;
  double radius = 0;
  double squared_limit = 0;  // Once it is placed, so that a scan need not wait for this.

  void Place(const auto& surface, const std::optional<Point>& anchor) {
    center = anchor ? *anchor : surface.Wrap(center);
    squared_limit = SquaredLimit();
  }

  [[gnu::always_inline]] Box Bounds(const auto& surface) const {
    return Reach(surface, Box::At(surface.InGrid(center)), radius);
  }

  bool Holds(const auto& surface, const Shape& entity) const {
    // Whether an outline holds a point takes less to tell than how far it is.
    if (entity.outline != nullptr && radius == 0 && !surface.kCurved)
      return entity.outline->Holds(center);
    return surface.From(center).DistanceTo(entity) <= radius;
  }

  Circle Widened(double leave_radius) const { return {center, std::max(radius, leave_radius)}; }

  void Check(const RangeUse& use, auto require) const {
    require("x", center.x, CoordinatesOf(use.space, 0));
    require("y", center.y, CoordinatesOf(use.space, 1));
    require("z", center.z, kCoordinates);
    require("radius", radius, kDistances);
    use.CheckLeaveRadius(radius, kInfinity, require);
  }

  // The greatest SquaredLength() that it holds, so that a scan need take no roots. It is finite.
  [[gnu::always_inline]] double SquaredLimit() const {
    // The root of the next double after 0 takes a long time.
    if (radius == 0) return 0;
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

using Range = std::variant<Circle, BoxRange, Nearest, Segment, Cone, Polygon>;

template <typename Typed>
inline constexpr bool kIsOnlyFlat = requires {
  requires !Typed::kOnEarth;
};

template <typename Typed>
inline constexpr bool kIsThin = requires(Typed range) {
  range.MayTouch(Plane(), Box());
};

// Calls visit(range, surface) with each as its own type. The range has been checked for that space.
template <typename AnyRange, typename Visitor>
[[gnu::always_inline]] inline auto VisitIn(const Space& space, AnyRange& range, Visitor visit) {
  using Result = decltype(visit(std::get<Circle>(range), Plane()));
  // The commonest two are spared the jumps.
  if (space.is_open_plane()) {
    if (auto* circle = std::get_if<Circle>(&range)) return visit(*circle, Plane());
    if (auto* box = std::get_if<BoxRange>(&range)) return visit(*box, Plane());
  }
  return space.Visit([&]<typename Surface>(const Surface& surface) {
    return std::visit(
        [&]<typename Typed>(Typed& typed) -> Result {
          if constexpr (Surface::kCurved && kIsOnlyFlat<Typed>) {
            std::abort();
          } else {
            return visit(typed, surface);
          }
        },
        range);
  });
}

// By which the first k are kept: a function of an entity that the range, which is placed, holds.
auto RankIn(const auto& range, const auto& surface) {
  return [origin = surface.From(range.center)](const Shape& entity) {
    return origin.DistanceTo(entity);
  };
}

// What it does not hold comes last.
auto RankIn(const Segment& segment, const auto& surface) {
  return [&](const Shape& entity) { return segment.Fraction(surface, entity).value_or(2); };
}

// No more than that, for anything within a shape of the grid.
auto LeastRankIn(const auto& range, const auto& surface) {
  return [&, center = surface.InGrid(range.center)](const Shape& bounds) {
    return AtLeastAway(surface, center, bounds);
  };
}

auto LeastRankIn(const Segment& segment, const auto& surface) {
  return [&](const Shape& bounds) {
    if (surface.kWraps) return 0.0;
    const double margin = kWideMargin * (bounds.LargestPart() + bounds.radius + segment.radius +
                                         segment.center.LargestPart());
    return segment.Fraction(surface, {bounds.GrownBy(margin), bounds.radius}).value_or(2);
  };
}

}  // namespace nearfield::server
