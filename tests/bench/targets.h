// The ratios that Nearfield's times are held to.
//
//   std::cout << FormatTable(report) << FormatTable(Judge(report));
//
// Thread-safe.

#pragma once

#include <cstddef>

#include "tests/bench/finding.h"
#include "tests/bench/report.h"

namespace nearfield::bench {

// The size at which most targets are set.
inline constexpr size_t kTargetEntities = 100'000;

// The ratios of interest among the report's systems. They have targets only at the size for which
// those are set.
Findings Judge(const Report& report);

}  // namespace nearfield::bench
