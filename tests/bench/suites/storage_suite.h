// What saving costs, measured on real servers through the C++ client.

#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "tests/bench/reports/finding.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {

// Each time is a median of five, in nanoseconds for one entity.
struct StorageReport {
  std::string workload;
  size_t entities;
  double move_in_memory;
  double move_saved;
  double stream_in;  // Into an empty world that is not saved.
  double reload;     // From starting the server until it serves.
  // The most that the data directory held while they moved, over their ids and positions.
  double disk_ratio;
};

absl::StatusOr<StorageReport> RunStorageSuite(const Workload& workload);

Findings Judge(const StorageReport& report);

std::string FormatTable(const StorageReport& report);
std::string FormatJson(const StorageReport& report);

}  // namespace nearfield::bench
