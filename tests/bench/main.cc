// nearfield-bench: measures Nearfield beside other spatial indexes, in the same run.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstddef>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/contenders.h"
#include "tests/bench/index_suite.h"
#include "tests/bench/network_suite.h"
#include "tests/bench/report.h"
#include "tests/bench/storage_suite.h"
#include "tests/bench/targets.h"
#include "tests/bench/views_suite.h"
#include "tests/bench/workload.h"

namespace bench = nearfield::bench;

namespace {

constexpr const char* kCaseFlags[] = {"--workload", "--entities", "--workers", "--data-bytes"};

// Returns false if the suite failed.
template <typename Report>
bool Print(const absl::StatusOr<Report>& report, const std::string& format) {
  if (!report.ok()) {
    std::cerr << "nearfield-bench: " << report.status().message() << '\n';
    return false;
  }
  std::cout << (format == "json" ? bench::FormatJson(*report) : bench::FormatTable(*report))
            << std::flush;
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  std::string suite = "index";
  std::vector<std::string> workloads = {"swarm", "crowds"};
  int entities = 0;
  std::vector<std::string> systems = bench::UsualSystems();
  bench::NetworkOptions network;
  std::string format = "table";

  CLI::App app("Measures Nearfield beside other spatial indexes, checking that all agree.");
  app.option_defaults()->always_capture_default();
  app.add_option("--suite", suite, "What to measure")
      ->check(CLI::IsMember({"index", "network", "storage", "views"}));
  app.add_option("--workload", workloads, "How the points lie")
      ->check(CLI::IsMember(bench::WorkloadNames()))
      ->delimiter(',');
  app.add_option("--systems", systems, "In the index suite, which to run")
      ->delimiter(',')
      ->check(CLI::IsMember(bench::AllSystems()));
  app.add_option("--entities", entities, "How many points")->check(CLI::Range(1, 100'000'000));
  app.add_option("--workers", network.workers, "In the network suite, how many share the world")
      ->check(CLI::Range(1, 256));
  app.add_option("--data-bytes", network.data_bytes, "In the network suite, each entity's data")
      ->check(CLI::Range(0, 4096));
  app.add_option("--format", format, "A table, or one JSON object a line")
      ->check(CLI::IsMember({"table", "json"}));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  if ((suite == "storage" || suite == "views") && app.count("--workload") == 0)
    workloads = {"swarm"};
  for (const std::string& name : workloads) {
    const bench::Workload workload = bench::MakeWorkload(name, entities);
    bool printed = false;
    if (suite == "index") {
      const bench::Report report =
          bench::RunIndexSuite({workload, bench::ContendersFor(workload, systems)});
      printed = Print<bench::Report>(report, format);
      if (format == "table") std::cout << bench::FormatTable(bench::Judge(report));
    }
    if (suite == "network") printed = Print(bench::RunNetworkSuite(workload, network), format);
    if (suite == "storage") printed = Print(bench::RunStorageSuite(workload), format);
    if (suite == "views") printed = Print(bench::RunViewsSuite(workload), format);
    if (!printed) return 1;
  }
  // Unless asked for something in particular, the network suite adds its large case.
  const auto given = [&](const char* flag) { return app.count(flag) > 0; };
  if (suite == "network" && std::ranges::none_of(kCaseFlags, given)) {
    const bench::NetworkOptions large{.workers = 8, .data_bytes = 12};
    if (!Print(bench::RunNetworkSuite(bench::MakeWorkload("swarm", 1'000'000), large), format))
      return 1;
  }
  return 0;
}
