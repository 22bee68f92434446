// What history costs: a swarm that remembers a second of 60 frames, beside one that remembers
// nothing. Answers about the past are checked against a world that was put there.

#pragma once

#include <cstddef>

#include "tests/bench/reports/finding.h"

namespace nearfield::bench {

Findings RunHistorySuite(size_t entities);

}  // namespace nearfield::bench
