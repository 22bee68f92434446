// How long a small update or query waits while a real server is busy with something large.
//
//   std::cout << FormatTable(RunPausesSuite(1'000'000));
//
// Each throws std::runtime_error at a wrong answer. Run one at a time, on an idle machine.

#pragma once

#include <cstddef>

#include "tests/bench/reports/finding.h"

namespace nearfield::bench {

// The p99 in a quiet world, with the server idle and while a swarm of `entities` in another world
// gets all the moves, queries and Neighbors that it can take.
Findings RunQuietSuite(size_t entities);

// The longest wait in a swarm of `entities` while it moves, its tables grow, it is regridded, and
// it is saved.
Findings RunPausesSuite(size_t entities);

// The longest wait in a swarm of `entities` with string ids while the leases of 200 writers lapse.
Findings RunLapsesSuite(size_t entities);

}  // namespace nearfield::bench
