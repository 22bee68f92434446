// The ratios that Nearfield's times are held to.
//
//   std::cout << FormatTable(report) << FormatTable(Judge(report));
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <optional>

#include "tests/bench/reports/finding.h"
#include "tests/bench/reports/report.h"

namespace nearfield::bench {

// The size at which most targets are set.
inline constexpr size_t kTargetEntities = 100'000;

// For what is measured at a million.
inline std::optional<Target> AtAMillion(size_t entities, Target target) {
  return entities == 10 * kTargetEntities ? std::optional(target) : std::nullopt;
}

// The ratios of interest among the report's systems. They have targets only at the size for which
// those are set.
Findings Judge(const Report& report);

}  // namespace nearfield::bench
