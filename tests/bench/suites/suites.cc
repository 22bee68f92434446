#include "tests/bench/suites/suites.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "tests/bench/check.h"
#include "tests/bench/ranges/ranges_suite.h"
#include "tests/bench/reports/targets.h"
#include "tests/bench/suites/history_suite.h"
#include "tests/bench/suites/index_suite.h"
#include "tests/bench/suites/latency_suites.h"
#include "tests/bench/suites/network_suite.h"
#include "tests/bench/suites/saving_suites.h"
#include "tests/bench/suites/size_suites.h"
#include "tests/bench/suites/storage_suite.h"
#include "tests/bench/suites/threads_suite.h"
#include "tests/bench/suites/views_suite.h"

namespace nearfield::bench {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kMillion = 10 * kTargetEntities;

Names Or(const Names& chosen, const Names& otherwise) {
  return chosen.empty() ? otherwise : chosen;
}

// What a workload's targets need: the peers that they name, and those that might be the best. Where
// there is only the cell size's, a scan checks the answers.
Names EntrantsFor(const std::string& workload) {
  Names systems = {"nearfield", "nearfield-fixed"};
  const auto with = [&](const Names& more) {
    systems.insert(systems.end(), more.begin(), more.end());
    return systems;
  };
  if (workload == "swarm") {
    return with({"nearfield-avx2", "map-grid", "boost-updated", "boost-repacked", "nanoflann"});
  }
  if (workload == "crowds")
    return with({"nearfield-avx2", "map-grid", "boost-repacked", "nanoflann"});
  if (workload == "boxes") return with({"nearfield-avx2", "boost-repacked"});
  if (workload == "swarm3d") return with({"nearfield-avx2", "boost-repacked", "nanoflann"});
  if (workload == "earth") return with({"nearfield-avx2", "s2", "nanoflann"});
  if (workload == "register") return with({"nearfield-avx2", "rbush"});
  if (workload.starts_with("sowell")) return with({"boost-repacked"});
  return with({"scan"});
}

class Run {
 public:
  Run(const Choices& choices, std::ostream& out) : choices_(choices), out_(out) {}

  void Index() { AddContests({"swarm", "crowds"}, UsualSystems()); }
  void CellSize() { AddContests(WorkloadNames(), {"nearfield", "nearfield-fixed"}); }
  void Awkward() {
    AddContests({"islands", "one-spot", "one-line", "huge-boxes", "outliers"},
                {"nearfield", "boost-updated", "boost-repacked"});
  }

  void Network() {
    for (const std::string& name : ServerWorkloads({"swarm", "crowds"})) AddNetwork(name);
    // Unless asked for something in particular, it adds a large stepped tick.
    if (choices_.workloads.empty() && choices_.entities == 0 && choices_.systems.empty() &&
        !choices_.stepped) {
      Add(Checked(
          RunSteppedTick(MakeWorkload("swarm", kMillion), {.workers = 8, .data_bytes = 12})));
    }
  }

  void Storage() {
    SavedMoves();
    Written();
    BesideSaves();
  }

  void Written() {
    const absl::Duration length = absl::Seconds(choices_.seconds);
    const size_t entities = Entities(kTargetEntities);
    if (Wants("sqlite")) Add(RunWrittenSuite(Database::kSqlite, entities, length));
    if (Wants("postgres")) Add(RunWrittenSuite(Database::kPostgres, entities, length));
  }

  void BesideSaves() {
    Add(RunBesideSavesSuite(Entities(kTargetEntities), absl::Seconds(choices_.seconds / 3)));
  }

  void SavedMoves() {
    for (const std::string& name : ServerWorkloads({"swarm"})) {
      Print(Checked(RunStorageSuite(MakeWorkload(name, choices_.entities))));
    }
  }

  void Views() {
    for (const std::string& name : ServerWorkloads({"swarm"})) {
      Print(Checked(RunViewsSuite(MakeWorkload(name, choices_.entities))));
    }
  }

  void Cliffs() { Add(RunCliffsSuite(Entities(kMillion))); }
  void History() { Add(RunHistorySuite(Entities(kTargetEntities))); }
  void Growth() { Add(RunGrowthSuite(Entities(kMillion))); }
  void Memory() { Add(RunMemorySuite(Entities(kMillion), Wants("redis"))); }
  void Scale() { Add(RunScaleSuite(Entities(10 * kMillion))); }
  void Threads() { Add(RunThreadsSuite(Entities(kTargetEntities))); }
  void Quiet() { Add(RunQuietSuite(Entities(kTargetEntities))); }
  void Lapses() { Add(RunLapsesSuite(Entities(kMillion))); }
  void Pauses() { Add(RunPausesSuite(Entities(kMillion))); }

  // In these two, the larger cases keep in proportion to the number of entities.
  void Targets() {
    const size_t entities = BeginSummary();
    for (const std::string& name : WorkloadNames()) AddContests({name}, EntrantsFor(name));
    for (const std::string& name : RangeWorkloadNames()) Add(RunRangeWorkload(name, entities, {}));
    Add(RunCliffsSuite(10 * entities));
    History();
    AddNetwork("swarm");
    Add(Judge(Checked(RunStorageSuite(MakeWorkload("swarm", entities)))));
    Add(RunGrowthSuite(10 * entities));
    Add(RunMemorySuite(10 * entities, /*with_redis=*/true));
    PrintSummary();
  }

  void Reports() {
    const size_t entities = BeginSummary();
    Awkward();
    Add(RunThreadsSuite(entities));
    Add(RunQuietSuite(entities));
    Add(RunPausesSuite(10 * entities));
    Add(RunLapsesSuite(10 * entities));
    Add(RunScaleSuite(100 * entities));
    PrintSummary();
  }

  const std::vector<Report>& reports() const { return reports_; }

 private:
  size_t Entities(size_t usual) const { return choices_.entities == 0 ? usual : choices_.entities; }

  bool Wants(const char* system) const {
    return choices_.systems.empty() || std::ranges::count(choices_.systems, system) > 0;
  }

  Names ServerWorkloads(const Names& usual) const {
    for (const std::string& name : choices_.workloads) {
      if (name == "swarm" || name == "crowds") continue;
      throw std::invalid_argument("this suite runs swarm and crowds, but not " + name);
    }
    return Or(choices_.workloads, usual);
  }

  void AddContests(const Names& workloads, const Names& systems) {
    for (const std::string& name : Or(choices_.workloads, workloads)) {
      if (std::ranges::count(RangeWorkloadNames(), name) > 0) {
        Add(RunRangeWorkload(name, Entities(kTargetEntities), choices_.systems));
        continue;
      }
      const Workload workload = MakeWorkload(name, choices_.entities);
      std::vector<Contender> contenders = ContendersFor(workload, Or(choices_.systems, systems));
      // It is the slowest to change, and slower to query than a repacked tree.
      if (summing_up_) {
        std::erase_if(contenders, [](const Contender& one) { return one.settings == "rstar<16>"; });
      }
      Add(RunIndexSuite({workload, contenders}));
    }
  }

  void AddNetwork(const std::string& name) {
    const Workload workload = MakeWorkload(name, choices_.entities);
    Report report = RunNetworkSuite(workload, {Wants("redis"), Wants("noop-grpc")});
    if (Wants("boost-repacked")) {
      const Report tick =
          Checked(RunSteppedTick(workload, choices_.stepped.value_or(SteppedOptions())));
      report.measurements.insert(report.measurements.end(), tick.measurements.begin(),
                                 tick.measurements.end());
    }
    Add(report);
  }

  void Print(const auto& results) {
    out_ << (choices_.json ? FormatJson(results) : FormatTable(results)) << std::flush;
  }

  void Add(const Report& report) {
    reports_.push_back(report);
    Print(report);
    // A suite of times prints nothing else as JSON.
    if (summing_up_ || !choices_.json) Add(Judge(report));
  }

  void Add(const Findings& findings) {
    if (!summing_up_) return Print(findings);
    summary_.insert(summary_.end(), findings.begin(), findings.end());
  }

  // Returns the number of entities in the usual cases.
  size_t BeginSummary() {
    if (!choices_.workloads.empty() || !choices_.systems.empty()) {
      throw std::invalid_argument(
          "this suite chooses its own workloads and systems; try --suite index");
    }
    summing_up_ = true;
    return Entities(kTargetEntities);
  }

  void PrintSummary() {
    const auto rest =
        std::stable_partition(summary_.begin(), summary_.end(),
                              [](const Finding& finding) { return finding.target.has_value(); });
    const Findings targets(summary_.begin(), rest);
    Print(Findings(rest, summary_.end()));
    Print(targets);
    if (choices_.json) return;
    const auto held = std::ranges::count_if(
        targets, [](const Finding& finding) { return finding.target->HeldBy(finding.value); });
    out_ << absl::StrFormat("%d of %d targets hold\n", held, targets.size());
  }

  const Choices& choices_;
  std::ostream& out_;
  std::vector<Report> reports_;
  // Findings then wait in `summary_` until the end.
  bool summing_up_ = false;
  Findings summary_;
};

constexpr std::pair<const char*, void (Run::*)()> kSuites[] = {
    {"targets", &Run::Targets},    {"reports", &Run::Reports},
    {"awkward", &Run::Awkward},    {"index", &Run::Index},
    {"cell-size", &Run::CellSize}, {"network", &Run::Network},
    {"storage", &Run::Storage},    {"views", &Run::Views},
    {"growth", &Run::Growth},      {"memory", &Run::Memory},
    {"scale", &Run::Scale},        {"threads", &Run::Threads},
    {"quiet", &Run::Quiet},        {"pauses", &Run::Pauses},
    {"lapses", &Run::Lapses},      {"saved-moves", &Run::SavedMoves},
    {"written", &Run::Written},    {"beside-saves", &Run::BesideSaves},
    {"cliffs", &Run::Cliffs},      {"history", &Run::History},
};

}  // namespace

Names SuiteNames() {
  Names names;
  for (const auto& [name, method] : kSuites) names.emplace_back(name);
  return names;
}

std::vector<Report> RunSuite(const std::string& name, const Choices& choices, std::ostream& out) {
  Run run(choices, out);
  for (const auto& [suite, method] : kSuites) {
    if (suite == name) (run.*method)();
  }
  return run.reports();
}

}  // namespace nearfield::bench
