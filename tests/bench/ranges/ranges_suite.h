// Times rays, zones and discs in process, on one thread, beside the libraries that are made for
// them.
//
// Run one suite at a time, on an idle machine. Each throws std::runtime_error at a wrong answer.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tests/bench/reports/finding.h"
#include "tests/bench/reports/report.h"

namespace nearfield::bench {

std::vector<std::string> RangeWorkloadNames();

// With no `systems`, all of them.
Report RunRangeWorkload(const std::string& name, size_t entities,
                        const std::vector<std::string>& systems);

// Searches for the nearest that could go badly, beside ordinary ones.
Findings RunCliffsSuite(size_t entities);

}  // namespace nearfield::bench
