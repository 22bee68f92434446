// A range: what touches an outline, which in a volume reaches from one height to another. range.h
// says what its members mean.

#pragma once

#include <algorithm>
#include <optional>

#include "server/geometry/outline.h"
#include "server/geometry/range_use.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

struct Polygon {
  const Outline* outline = nullptr;  // Borrowed.
  double min_z = 0;
  double max_z = 0;
  // Once placed. Entities are moved back by the shift, which leaves the outline as it is.
  Point shift;
  Point center;

  template <typename Surface>
  void Place(const Surface& surface, const std::optional<Point>& anchor) {
    shift = anchor.value_or(Point());
    if constexpr (Surface::kCurved) {
      center = surface.Middle(surface.Fold(box()));
    } else {
      center = surface.Wrap(box().Center());
    }
  }

  // Covers it, in the coordinates of entities.
  Box LooseBox() const {
    const Box bounds = box();
    const double margin = kRoundingMargin * (shift.LargestPart() + outline->bounds().LargestPart());
    return bounds.GrownBy(margin);
  }

  Box Bounds(const auto& surface) const {
    return Box(surface.InGrid(LooseBox())).GrownBy(surface.slack());
  }

  template <typename Surface>
  bool MayTouch(const Surface& surface, const Box& cells) const {
    if constexpr (Surface::kCurved) {
      return Holds(surface, surface.DegreesOf(cells));
    } else {
      return GoesRound(cells, surface.seams().period()) ||
             Holds(surface, cells.GrownBy(surface.slack()));
    }
  }

  template <typename Surface>
  bool Holds(const Surface& surface, const Shape& entity) const {
    if constexpr (Surface::kCurved) {
      return surface.Touches(*outline, shift, entity);
    } else if constexpr (Surface::kWraps) {
      return HoldsAnyImage(surface.seams().period(), entity);
    } else {
      return HoldsMoved(entity, Point() - shift);
    }
  }

  Polygon Widened(double /*leave*/) const { return *this; }

  void Check(const RangeUse& use, auto require) const {
    require("min_z", min_z, {-kInfinity, kMaxCoordinate, "at most 1e15"});
    require("max_z", max_z, {-kMaxCoordinate, kInfinity, "at least -1e15"});
    require("max_z", max_z, {min_z, kInfinity, "at least min_z"});
    const Point size = outline->bounds().Size();
    constexpr const char* kRule = "at most that of the world, which wraps";
    require("the polygon's width in x", size.x, {0, use.period.x, kRule});
    require("the polygon's width in y", size.y, {0, use.period.y, kRule});
    if (!use.measured) return;
    require("distances are measured from the middle of the polygon, whose z", (min_z + max_z) / 2,
            kCoordinates);
  }

 private:
  Box box() const {
    Box bounds = outline->bounds();
    bounds.min.z = min_z;
    bounds.max.z = max_z;
    return bounds.MovedBy(shift);
  }

  bool HoldsMoved(const Shape& entity, Point by) const {
    const Box moved = entity.MovedBy(by);
    const double above = std::max({moved.min.z - max_z, min_z - moved.max.z, 0.0});
    if (above > entity.radius) return false;
    if (entity.outline != nullptr) return outline->Touches(*entity.outline, by);
    if (entity.radius == 0) return outline->Touches(moved);
    const Measure beside = outline->MeasureFrom({moved.min.x, moved.min.y});
    return (above == 0 ? beside.distance : (beside.offset + Point{0, 0, above}).Length()) <=
           entity.radius;
  }

  bool HoldsAnyImage(Point period, const Shape& entity) const {
    Polygon plain = *this;
    if (max_z - min_z >= period.z && period.z != kInfinity) {
      plain.min_z = -kInfinity;
      plain.max_z = period.z = kInfinity;
    }
    return AnyImage(period, entity, box(), entity.radius,
                    [&](Point turns) { return plain.HoldsMoved(entity, turns - shift); });
  }
};

}  // namespace nearfield::server
