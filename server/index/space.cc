#include "server/index/space.h"

#include <cmath>

#include "absl/container/inlined_vector.h"

namespace nearfield::server {
namespace {

double WrapInto(Interval bounds, double value) {
  if (value >= bounds.min && value < bounds.max) return value;
  const double period = bounds.max - bounds.min;
  double along = std::fmod(value - bounds.min, period);
  if (along < 0) along += period;
  // A value just under the low edge rounds to the high edge, which is the low edge again.
  const double wrapped = bounds.min + along;
  return wrapped < bounds.max ? wrapped : bounds.min;
}

absl::InlinedVector<Interval, 2> SplitInterval(Interval bounds, Interval interval) {
  const double period = bounds.max - bounds.min;
  const double length = interval.max - interval.min;
  if (!(length < period)) return {bounds};
  const double start = WrapInto(bounds, interval.min);
  const double end = WrapInto(bounds, interval.max);
  if (start > end) return {{bounds.min, end}, {start, bounds.max}};
  // Rounding can carry the end of an interval that goes nearly all the way round past its start.
  if (length - (end - start) > period / 2) return {bounds};
  return {{start, end}};
}

}  // namespace

// Going round an edge rounds at the magnitude of the bounds, however small the radius.
Torus::Torus(const Box& bounds)
    : bounds_(bounds),
      period_(bounds.Size()),
      slack_(Plane().slack() +
             kRoundingMargin * std::max({std::abs(bounds.min.x), std::abs(bounds.min.y),
                                         std::abs(bounds.max.x), std::abs(bounds.max.y)})) {}

Point Torus::Wrap(Point point) const {
  return {WrapInto({bounds_.min.x, bounds_.max.x}, point.x),
          WrapInto({bounds_.min.y, bounds_.max.y}, point.y)};
}

void Torus::Split(const Box& box, Region& region) const {
  region.Clear();
  const auto columns = SplitInterval({bounds_.min.x, bounds_.max.x}, {box.min.x, box.max.x});
  const auto rows = SplitInterval({bounds_.min.y, bounds_.max.y}, {box.min.y, box.max.y});
  for (const Interval& row : rows) {
    for (const Interval& column : columns) {
      region.Add({{column.min, row.min}, {column.max, row.max}});
    }
  }
}

}  // namespace nearfield::server
