// Times spatial indexes in process, on one thread, and checks that they agree.
//
//   const Workload swarm = MakeWorkload("swarm");
//   Report report = RunIndexSuite({swarm, ContendersFor(swarm, UsualSystems())});
//
// Run one suite at a time, on an idle machine.

#pragma once

#include <vector>

#include "tests/bench/reports/report.h"
#include "tests/bench/systems/contenders.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {

struct Contest {
  const Workload& workload;
  std::vector<Contender> contenders;
};

// The contenders take turns for five rounds, so that a noisy spell falls on all of them, and each
// time reported is a median. Throws std::runtime_error, naming the system, if any answer differs
// from the first contender's.
Report RunIndexSuite(const Contest& contest);

// The same for contests that are to be compared with each other: each round covers them all.
std::vector<Report> RunIndexSuites(const std::vector<Contest>& contests);

}  // namespace nearfield::bench
