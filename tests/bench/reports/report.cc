#include "tests/bench/reports/report.h"

#include <string>

#include "absl/strings/str_format.h"

namespace nearfield::bench {

const Measurement* Report::Best(std::string_view operation, std::string_view prefix) const {
  const Measurement* best = nullptr;
  for (const Measurement& row : measurements) {
    const bool rival = !row.system.starts_with("nearfield") && row.system != "noop-grpc";
    const bool wanted = prefix.empty() ? rival : row.system.starts_with(prefix);
    if (wanted && row.operation == operation && (best == nullptr || row.ns < best->ns)) best = &row;
  }
  return best;
}

const Measurement* Report::Find(std::string_view operation, std::string_view system) const {
  for (const Measurement& row : measurements) {
    if (row.operation == operation && row.system == system) return &row;
  }
  return nullptr;
}

std::string FormatTable(const Report& report) {
  std::string table =
      absl::StrFormat("%s: %d entities, and %.1f matches for a query\n\n%-10s %-15s %10s %9s  %s\n",
                      report.workload, report.entities, report.mean_matches, "operation", "system",
                      "ns each", "relative", "settings");
  for (const Measurement& row : report.measurements) {
    const Measurement* ours = report.Find(row.operation, "nearfield");
    const std::string relative =
        ours == nullptr || ours == &row ? "" : absl::StrFormat("%.2fx", row.ns / ours->ns);
    absl::StrAppendFormat(&table, "%-10s %-15s %10.1f %9s  %s\n", row.operation, row.system, row.ns,
                          relative, row.settings);
  }
  return table + "\n";
}

std::string FormatJson(const Report& report) {
  // Every name is one of the benchmark's own constants, so none needs escaping.
  std::string lines;
  for (const Measurement& row : report.measurements) {
    absl::StrAppendFormat(
        &lines,
        R"({"workload": "%s", "entities": %d, "system": "%s", "operation": "%s", "ns": %.1f}%s)",
        report.workload, report.entities, row.system, row.operation, row.ns, "\n");
  }
  return lines;
}

}  // namespace nearfield::bench
