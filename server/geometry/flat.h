// Planes and volumes, with seams or without. space.h says what their members mean.

#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "server/geometry/outline.h"
#include "server/geometry/seams.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

template <int kAxisCount, typename Edges>
class Flat {
 public:
  static constexpr int kDimensions = kAxisCount;
  static constexpr int kGridAxes = kAxisCount;
  static constexpr bool kWraps = std::is_same_v<Edges, Seams>;
  static constexpr bool kCurved = false;
  static constexpr bool kHoldsOutlines = kAxisCount == 2 && !kWraps;
  static constexpr double kDiameter = kMaxDistance;

  class Origin {
   public:
    Origin(const Edges& seams, Point center) : seams_(seams), center_(center) {}

    [[gnu::always_inline]] double DistanceTo(const Shape& to) const {
      if (kHoldsOutlines && to.outline != nullptr) return to.outline->MeasureFrom(center_).distance;
      return std::max(Offset(to).Length() - to.radius, 0.0);
    }

    Measure MeasureTo(const Shape& to) const {
      if (kHoldsOutlines && to.outline != nullptr) return to.outline->MeasureFrom(center_);
      const Point offset = Offset(to);
      const double length = offset.Length();
      if (to.radius == 0) return {offset, length};
      if (length <= to.radius) return {};
      return {offset * ((length - to.radius) / length), length - to.radius};
    }

   private:
    [[gnu::always_inline]] Point Offset(const Box& to) const {
      Point offset;
      for (int axis = 0; axis < kDimensions; ++axis) {
        offset[axis] = std::clamp(center_[axis], to.min[axis], to.max[axis]) - center_[axis];
      }
      return seams_.Shortest(offset);
    }

    const Edges& seams_;
    Point center_;
  };

  Flat() = default;
  explicit Flat(const Edges& seams) : seams_(seams) {}

  const Edges& seams() const { return seams_; }

  // The square of a smaller offset can underflow to 0, which even a radius of 0 holds.
  double slack() const { return 1e-150 + seams_.slack(); }

  Point Wrap(Point point) const { return seams_.Wrap(point); }
  Point Middle(const Box& box) const { return box.Center(); }
  Origin From(Point center) const { return {seams_, center}; }

  bool Touches(const Box& range, const Shape& entity) const {
    if (kHoldsOutlines && entity.outline != nullptr)
      return range.Touches(entity) && entity.outline->Touches(range);
    if (!kWraps && entity.radius == 0) return range.Touches(entity);
    const Box folded = seams_.Fold(range);
    Point gap;
    for (int axis = 0; axis < kDimensions; ++axis) {
      const double value = entity.min[axis];
      if (ArcHolds(folded.min[axis], folded.max[axis], value)) continue;
      if (entity.radius == 0) return false;
      const auto way_to = [&](double edge) {
        const double direct = std::abs(value - edge);
        return std::min(direct, seams_.period()[axis] - direct);
      };
      gap[axis] = std::min(way_to(folded.min[axis]), way_to(folded.max[axis]));
    }
    return gap.Length() <= entity.radius;
  }

  void Place(const Shape& shape, Footprint& placed) const {
    placed.in_grid = kWraps ? Shape(Box::At(Wrap(shape.min)), shape.radius) : shape;
  }

  Point InGrid(Point point) const { return point; }
  const Box& InGrid(const Box& range) const { return range; }
  double InGrid(double distance) const { return distance; }

 private:
  [[no_unique_address]] Edges seams_;
};

using Plane = Flat<2, NoSeams>;
using WrappingPlane = Flat<2, Seams>;
using Volume = Flat<3, NoSeams>;
using WrappingVolume = Flat<3, Seams>;

}  // namespace nearfield::server
