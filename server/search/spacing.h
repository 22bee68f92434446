// Measures how far apart a world's entities lie, from the density that a typical one sees around
// it. Crowds count by their numbers, so neither empty space nor a far outlier has a say.

#pragma once

#include <cstdint>
#include <optional>

#include "server/entities/cell_sizing.h"
#include "server/entities/population.h"
#include "server/limits/work_budget.h"

namespace nearfield::server {

// Nothing, if nearly all entities are piled on a few spots. Different `seed`s look at different
// entities. It leaves a rough guess in the population's scales. The gate must not be held.
std::optional<Spacing> MeasureSpacing(const Population& population, uint64_t seed,
                                      WorkBudget& budget);

}  // namespace nearfield::server
