// Works out who moved between two frames, and from where to where.

#pragma once

#include <cstddef>

#include "server/entities/population.h"
#include "server/history/legs.h"

namespace nearfield::server {

// A leg's key is an integer id, or for a string id the mover's number. It takes time in proportion
// to the stays that it looks at, and returns how many those are. The gate and the history must be
// held.
size_t FillLegs(const Population& population, Legs& legs);

}  // namespace nearfield::server
