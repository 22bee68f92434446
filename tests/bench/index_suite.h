// Times spatial indexes in process, on one thread, and checks that they agree.
//
//   absl::StatusOr<Report> report = RunIndexSuite(MakeSwarm(100'000), AllContenders());
//
// Run one suite at a time, on an idle machine.

#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "tests/bench/contenders.h"
#include "tests/bench/report.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {

// The contenders take turns for five rounds, so that a noisy spell falls on all of them, and each
// time reported is a median. Fails, naming the system, if any answer differs from the first
// contender's.
absl::StatusOr<Report> RunIndexSuite(const Workload& workload,
                                     std::span<const Contender> contenders);

}  // namespace nearfield::bench
