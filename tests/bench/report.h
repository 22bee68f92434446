// What a suite measured on one workload, and the two ways of printing it.
//
//   std::cout << FormatTable(report);
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace nearfield::bench {

struct Measurement {
  std::string system;
  std::string settings;
  std::string operation;
  // The median time for one entity or one query.
  double ns;
};

struct Report {
  std::string workload;
  size_t entities;
  double mean_neighbors;
  // At most one for each system and operation, with those of an operation together.
  std::vector<Measurement> measurements;
  // Each suite has targets of its own.
  std::string suite = "index";
};

// The times, then how many times faster than its peers the system "nearfield" was, beside the
// targets that apply to this workload and size.
std::string FormatTable(const Report& report);

// One JSON object a line for each measurement.
std::string FormatJson(const Report& report);

}  // namespace nearfield::bench
