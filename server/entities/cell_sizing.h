// Chooses a cell size from how far apart the entities lie, and from the width of recent queries.

#pragma once

#include <optional>

#include "server/geometry/space.h"

namespace nearfield::server {

// The spacing of a sample of entities, as in Scales: its 30th, 50th and 70th percentiles.
struct Spacing {
  double close;
  double typical;
  double wide;
};

// Nothing, if the `present` size is near enough. A `query_width` of 0 stands for unknown.
std::optional<double> BetterCellSize(double present, const Spacing& spacing, double query_width,
                                     const Space& space);

}  // namespace nearfield::server
