// The server's time: the wall clock at start-up, and steady from then on, so that setting the
// machine's clock expires nothing. Thread-safe.

#pragma once

#include <chrono>

#include "absl/time/time.h"

namespace nearfield::server {

inline absl::Time Now() {
  using Steady = std::chrono::steady_clock;
  static const absl::Time origin = absl::FromChrono(std::chrono::system_clock::now()) -
                                   absl::FromChrono(Steady::now().time_since_epoch());
  return origin + absl::FromChrono(Steady::now().time_since_epoch());
}

}  // namespace nearfield::server
