// What two threads lose by sharing a world: each moves and queries one half of the swarm, in one
// world and then in a world each.
//
//   std::cout << FormatTable(RunThreadsSuite(100'000));
//
// Throws std::runtime_error at a wrong answer. Run one suite at a time, on an idle machine.

#pragma once

#include <cstddef>

#include "tests/bench/reports/finding.h"

namespace nearfield::bench {

Findings RunThreadsSuite(size_t entities);

}  // namespace nearfield::bench
