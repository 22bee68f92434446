// One line of the benchmark's summary: a figure, and the target that it is held to, if any.
//
//   std::cout << FormatTable(Findings{{"move, against Redis", 31.5, "x", AtLeast(25)}});
//
// Thread-safe.

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace nearfield::bench {

struct Target {
  bool HeldBy(double value) const { return is_floor ? value >= bound : value <= bound; }

  double bound;
  bool is_floor;
};

constexpr Target AtLeast(double bound) { return {bound, true}; }
constexpr Target AtMost(double bound) { return {bound, false}; }

struct Finding {
  std::string measure;
  double value;
  std::string unit;
  std::optional<Target> target;
  // The figures behind it.
  std::string detail;
};

using Findings = std::vector<Finding>;

// Empty if there are no findings.
std::string FormatTable(const Findings& findings);

// One JSON object a line for each.
std::string FormatJson(const Findings& findings);

}  // namespace nearfield::bench
