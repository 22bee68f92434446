// The benchmark's headline times as an SVG picture: a panel of bars for each operation.
//
//   std::ofstream("performance.svg") << DrawChart(reports);
//
// Thread-safe.

#pragma once

#include <span>
#include <string>

#include "tests/bench/reports/report.h"

namespace nearfield::bench {

// Panels that the reports have no times for are left out.
std::string DrawChart(std::span<const Report> reports);

}  // namespace nearfield::bench
