// How time and memory follow the number of entities, on the swarm.
//
//   std::cout << FormatTable(RunMemorySuite(1'000'000, /*with_redis=*/true));
//
// Each throws std::runtime_error at a wrong answer. Run one at a time, on an idle machine.

#pragma once

#include <cstddef>

#include "tests/bench/reports/finding.h"

namespace nearfield::bench {

// The time of a tick for one entity among so many, against one among a tenth as many.
Findings RunGrowthSuite(size_t entities);

// What each point adds to the resident size of a real server, once it has moved and been asked for.
Findings RunMemorySuite(size_t entities, bool with_redis);

// Time and memory in a world too large to wait for peers: on a real server, and a tick in process.
Findings RunScaleSuite(size_t entities);

}  // namespace nearfield::bench
