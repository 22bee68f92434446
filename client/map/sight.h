// How the map's flat picture stands to a world's space: which two axes it shows, and how much of
// each axis.
//
//   Sight front = {.across = 0, .up = 2, .spans = {{{-5, 5}, {}, {0, 10}}}};
//   absl::StatusOr<Answer> seen = world.Query(BoxOf(front.spans, settings));
//
// Axes are numbered 0 for x, 1 for y and 2 for z. Thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "nearfield/entities.h"
#include "nearfield/geometry.h"
#include "nearfield/world.h"

namespace nearfield::map {

// A stretch of one axis. It goes on past a seam or the antimeridian, and never starts again there.
struct Span {
  double length() const { return high - low; }
  double middle() const { return low / 2 + high / 2; }

  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// By axis.
using Spans = std::array<Span, 3>;

struct Sight {
  size_t across = 0;
  size_t up = 1;
  // The axis that is neither of those has the slab of depth.
  Spans spans;
};

size_t AxesOf(const WorldSettings& world);

// After how far an axis comes round to the same place, or 0 if it never does.
double PeriodOf(const WorldSettings& world, size_t axis);

// What a query must ask for to find all that touches `spans`.
Box BoxOf(Spans spans, const WorldSettings& world);

Spans SpansOf(const Box& box);

// The distance along an axis from `span` to `other`, the shorter way round.
double GapBetween(Span span, Span other, double period);

// The columns of a table's positions along one axis.
class Coordinates {
 public:
  Coordinates(const Entities& entities, size_t axis);

  bool has_boxes() const { return !high_.empty(); }

  // Both ends of a point or a ball are its middle.
  Span operator[](size_t row) const {
    if (!has_boxes()) return {low_[row], low_[row]};
    // Only a box that crosses the antimeridian ends before it starts.
    return {low_[row], high_[row] < low_[row] ? high_[row] + 360 : high_[row]};
  }

 private:
  const std::vector<double>& low_;
  const std::vector<double>& high_;
};

// The rows whose bounding boxes touch `spans`.
std::vector<uint32_t> RowsIn(const Spans& spans, const Entities& entities,
                             const WorldSettings& world);

// The least box that holds all of `entities` but this share at each of its sides. There must be
// at least one.
Spans ExtentOf(const Entities& entities, const WorldSettings& world, double share_left_out);

}  // namespace nearfield::map
