// What a suite measured on one workload, and the two ways of printing it.
//
//   std::cout << FormatTable(report);
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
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
  // The fastest at `operation` of the systems whose names start with `prefix`, or with no prefix,
  // of Nearfield's rivals. Null if none was measured.
  const Measurement* Best(std::string_view operation, std::string_view prefix = "") const;
  const Measurement* Find(std::string_view operation, std::string_view system) const;

  std::string workload;
  size_t entities;
  double mean_matches;
  // At most one for each system and operation, with those of an operation together.
  std::vector<Measurement> measurements;
  // Each suite has targets of its own.
  std::string suite = "index";
};

// The times, each beside how many times Nearfield's it is.
std::string FormatTable(const Report& report);

// One JSON object a line for each measurement.
std::string FormatJson(const Report& report);

}  // namespace nearfield::bench
