#include "tests/bench/report.h"

#include <cstddef>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"

namespace nearfield::bench {
namespace {

constexpr absl::string_view kOurSystem = "nearfield";

// How many times faster than the best peer an operation should be.
struct Target {
  absl::string_view suite;
  absl::string_view workload;
  size_t entities;
  absl::string_view operation;
  double ratio;
  absl::string_view note;
};

constexpr Target kTargets[] = {
    {"index", "swarm", 100'000, "insert", 3},
    {"index", "swarm", 100'000, "move", 25},
    {"index", "swarm", 100'000, "query", 6, " (4x without AVX-512)"},
    {"index", "swarm", 100'000, "neighbors", 12},
    {"index", "swarm", 100'000, "tick", 7},
    {"index", "crowds", 100'000, "tick", 7},
    {"network", "swarm", 100'000, "tick", 2, " (with no data)"},
};

const Measurement* BestPeer(const Report& report, absl::string_view operation) {
  const Measurement* best = nullptr;
  for (const Measurement& peer : report.measurements) {
    if (peer.system == kOurSystem || peer.operation != operation) continue;
    if (best == nullptr || peer.ns < best->ns) best = &peer;
  }
  return best;
}

std::string Verdict(const Report& report, absl::string_view operation, double ratio) {
  for (const Target& target : kTargets) {
    if (target.suite == report.suite && target.workload == report.workload &&
        target.entities == report.entities && target.operation == operation) {
      return absl::StrFormat("%gx %s%s", target.ratio, ratio >= target.ratio ? "met" : "MISSED",
                             target.note);
    }
  }
  return "-";
}

std::string FormatRatios(const Report& report) {
  std::string rows;
  for (const Measurement& ours : report.measurements) {
    const Measurement* peer = BestPeer(report, ours.operation);
    if (ours.system != kOurSystem || peer == nullptr) continue;
    const double ratio = peer->ns / ours.ns;
    absl::StrAppendFormat(&rows, "%-10s %-15s %8.1fx  %s\n", ours.operation, peer->system, ratio,
                          Verdict(report, ours.operation, ratio));
  }
  if (rows.empty()) return rows;
  return absl::StrFormat("\n%-10s %-15s %9s  %s\n%s", "operation", "best peer", "speedup", "target",
                         rows);
}

}  // namespace

std::string FormatTable(const Report& report) {
  std::string table = absl::StrFormat(
      "%s: %d entities with %.1f neighbors each\n\n%-10s %-15s %9s  %s\n", report.workload,
      report.entities, report.mean_neighbors, "operation", "system", "ns each", "settings");
  for (const Measurement& row : report.measurements) {
    absl::StrAppendFormat(&table, "%-10s %-15s %9.1f  %s\n", row.operation, row.system, row.ns,
                          row.settings);
  }
  return absl::StrCat(table, FormatRatios(report), "\n");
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
