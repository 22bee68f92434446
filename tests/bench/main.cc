// nearfield-bench: measures Nearfield beside other spatial indexes, in the same run.

#include <CLI/CLI.hpp>
#include <cstddef>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/contenders.h"
#include "tests/bench/index_suite.h"
#include "tests/bench/report.h"
#include "tests/bench/workload.h"

namespace bench = nearfield::bench;

int main(int argc, char** argv) {
  const std::map<std::string, bench::Workload (*)(size_t)> makers = {
      {"swarm", bench::MakeSwarm},
      {"crowds", bench::MakeCrowds},
  };
  std::string suite = "index";
  std::vector<std::string> workloads = {"swarm", "crowds"};
  int entities = 100'000;
  std::string format = "table";

  CLI::App app("Measures Nearfield beside other spatial indexes, checking that all agree.");
  app.option_defaults()->always_capture_default();
  app.add_option("--suite", suite, "What to measure")->check(CLI::IsMember({"index"}));
  app.add_option("--workload", workloads, "How the points lie")->check(CLI::IsMember(makers));
  app.add_option("--entities", entities, "How many points")->check(CLI::Range(1, 100'000'000));
  app.add_option("--format", format, "A table, or one JSON object a line")
      ->check(CLI::IsMember({"table", "json"}));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  for (const std::string& workload : workloads) {
    const absl::StatusOr<bench::Report> report =
        bench::RunIndexSuite(makers.at(workload)(entities), bench::AllContenders());
    if (!report.ok()) {
      std::cerr << "nearfield-bench: " << report.status().message() << '\n';
      return 1;
    }
    std::cout << (format == "json" ? bench::FormatJson(*report) : bench::FormatTable(*report))
              << std::flush;
  }
  return 0;
}
