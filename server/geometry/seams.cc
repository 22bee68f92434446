#include "server/geometry/seams.h"

#include <algorithm>
#include <cmath>

namespace nearfield::server {

Seams::Seams(const Box& bounds, Axes axes) {
  for (int axis = 0; axis < 3; ++axis) {
    if ((axes >> axis & 1) == 0) continue;
    bounds_.min[axis] = bounds.min[axis];
    bounds_.max[axis] = bounds.max[axis];
    slack_ = std::max({slack_, std::abs(bounds.min[axis]), std::abs(bounds.max[axis])});
  }
  slack_ *= kRoundingMargin;
  period_ = bounds_.Size();
}

double Seams::WrapAlong(int axis, double value) const {
  const double min = bounds_.min[axis];
  const double max = bounds_.max[axis];
  if (!Wraps(axis) || (value >= min && value < max)) return value;
  double along = std::fmod(value - min, period_[axis]);
  if (along < 0) along += period_[axis];
  // A value just under the low edge rounds to the high edge, which is the low edge again.
  return min + along < max ? min + along : min;
}

Point Seams::WrapOutlier(Point point) const {
  return {WrapAlong(0, point.x), WrapAlong(1, point.y), WrapAlong(2, point.z)};
}

Box Seams::Fold(const Box& box) const {
  Box folded = box;
  for (int axis = 0; axis < 3; ++axis) {
    if (!Wraps(axis)) continue;
    const double length = box.max[axis] - box.min[axis];
    const double start = WrapAlong(axis, box.min[axis]);
    const double end = WrapAlong(axis, box.max[axis]);
    // Rounding can carry the end of an arc that goes nearly all the way round past its start.
    const bool whole =
        !(length < period_[axis]) || (start <= end && length - (end - start) > period_[axis] / 2);
    folded.min[axis] = whole ? bounds_.min[axis] : start;
    folded.max[axis] = whole ? bounds_.max[axis] : end;
  }
  return folded;
}

void Seams::ForEachPiece(const Box& box, absl::FunctionRef<void(const Box&)> visit) const {
  const Box folded = Fold(box);
  Axes crossing = 0;
  for (int axis = 0; axis < 3; ++axis)
    crossing |= folded.min[axis] > folded.max[axis] ? 1 << axis : 0;
  // Each subset of the axes that cross is one piece, which lies before the seam on those.
  for (Axes before = 0; before <= crossing; ++before) {
    if ((before & ~crossing) != 0) continue;
    Box piece = folded;
    for (int axis = 0; axis < 3; ++axis) {
      if ((before >> axis & 1) != 0) {
        piece.max[axis] = bounds_.max[axis];
      } else if ((crossing >> axis & 1) != 0) {
        piece.min[axis] = bounds_.min[axis];
      }
    }
    visit(piece);
  }
}

bool AnyImage(Point period, const Box& entity, const Box& target, double reach,
              absl::FunctionRef<bool(Point)> visit) {
  Box turns;
  for (int axis = 0; axis < 3; ++axis) {
    if (period[axis] == kInfinity) {
      period[axis] = 0;
      continue;
    }
    const double margin = std::min(reach, period[axis] / 2) + period[axis] / 1024;
    turns.min[axis] = std::ceil((target.min[axis] - margin - entity.max[axis]) / period[axis]);
    turns.max[axis] = std::floor((target.max[axis] + margin - entity.min[axis]) / period[axis]);
  }
  // So far from the origin that a period is lost in rounding, there would be no end of them.
  const auto count = [&](int axis) { return std::min(turns.Size()[axis], 4.0); };
  const Point counts = {count(0), count(1), count(2)};
  for (int x = 0; x <= counts.x; ++x) {
    for (int y = 0; y <= counts.y; ++y) {
      for (int z = 0; z <= counts.z; ++z) {
        if (visit({(turns.min.x + x) * period.x, (turns.min.y + y) * period.y,
                   (turns.min.z + z) * period.z}))
          return true;
      }
    }
  }
  return false;
}

}  // namespace nearfield::server
