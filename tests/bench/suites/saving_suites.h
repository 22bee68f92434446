// How much a server writes as it saves, and how long that makes other worlds wait.
//
// Each load lasts for `length`. Failures throw std::runtime_error. Run one suite at a time, on an
// idle machine.

#pragma once

#include <cstddef>

#include "absl/time/time.h"
#include "tests/bench/reports/finding.h"
#include "tests/bench/services/measured_server.h"

namespace nearfield::bench {

// For entities that move at 20 Hz with and without data, for ticks, and for pickups.
Findings RunWrittenSuite(Database database, size_t entities, absl::Duration length);

// The p99 of a tiny world's stored calls beside a busy world, against the same when that one is
// ephemeral. The busy worlds have 10 and 30 times `entities`, and twice as many with 1 KiB each.
Findings RunBesideSavesSuite(size_t entities, absl::Duration length);

}  // namespace nearfield::bench
