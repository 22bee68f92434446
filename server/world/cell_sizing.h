// Chooses a cell size from the density that a typical entity sees around it. Crowds count by their
// numbers, so neither empty space nor a far outlier has a say.

#pragma once

#include <cstdint>
#include <optional>

#include "server/world/budget.h"
#include "server/world/population.h"

namespace nearfield::server {

// A size that puts about 45 entities in a cell, or nothing if the present one is near enough.
// Different `seed`s look at different entities. The gate must not be held.
std::optional<double> BetterCellSize(const Population& population, uint64_t seed, Budget& budget);

}  // namespace nearfield::server
