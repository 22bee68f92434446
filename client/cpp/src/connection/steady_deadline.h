// Turns a caller's timeout, which may be negative or infinite, into a time to wait until.

#pragma once

#include <algorithm>
#include <chrono>

#include "absl/time/time.h"

namespace nearfield::internal {

inline std::chrono::steady_clock::time_point SteadyDeadline(absl::Duration timeout) {
  // As good as for ever, and far from overflowing the clock.
  const absl::Duration century = absl::Hours(24 * 365 * 100);
  return std::chrono::steady_clock::now() +
         absl::ToChronoNanoseconds(std::clamp(timeout, absl::ZeroDuration(), century));
}

}  // namespace nearfield::internal
