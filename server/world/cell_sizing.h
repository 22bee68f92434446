// Chooses a cell size from the density that a typical entity sees around it, and from the width of
// recent queries. Crowds count by their numbers, so neither empty space nor a far outlier has a
// say.
//
//   if (auto spacing = MeasureSpacing(population, seed, budget)) {
//     std::optional<double> size = BetterCellSize(present, *spacing, query_width);
//   }

#pragma once

#include <cstdint>
#include <optional>

#include "server/world/budget.h"
#include "server/world/population.h"

namespace nearfield::server {

// The spacing of a sample of entities, as in Scales: its 30th, 50th and 70th percentiles.
struct Spacing {
  double close;
  double typical;
  double wide;
};

// Nothing, if nearly all entities are piled on a few spots. Different `seed`s look at different
// entities. It leaves a rough guess in the population's scales. The gate must not be held.
std::optional<Spacing> MeasureSpacing(const Population& population, uint64_t seed, Budget& budget);

// Nothing, if the `present` size is near enough. A `query_width` of 0 stands for unknown.
std::optional<double> BetterCellSize(double present, const Spacing& spacing, double query_width);

}  // namespace nearfield::server
