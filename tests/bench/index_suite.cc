#include "tests/bench/index_suite.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "tests/bench/system.h"
#include "tests/bench/timing.h"

namespace nearfield::bench {
namespace {

constexpr int kRounds = 5;
constexpr const char* kOperations[] = {"insert", "move", "remove", "query", "neighbors", "tick"};

// Queries are timed in runs whose answers stay in cache, as a lone query's answer would.
constexpr size_t kQueriesPerRun = 100;
constexpr size_t kMostQueries = 100'000;

// What one contender did in one round.
struct Turn {
  std::map<std::string, double> ns;  // By operation, for one entity or query.
  Digest neighbors;
  Digest matches;
  Digest matches_after_removal;
};

// Returns the time for one query.
double RunQueries(System& system, const Workload& workload, Digest& matches) {
  const size_t queries = std::min(workload.centers.ids.size(), kMostQueries);
  double ns = 0;
  for (size_t first = 0; first < queries; first += kQueriesPerRun) {
    const Columns centers =
        workload.centers.columns().Slice(first, std::min(kQueriesPerRun, queries - first));
    ns += Nanoseconds([&] { system.Query(centers, workload.radius); });
    system.ReadMatches(centers, matches);
  }
  return ns / queries;
}

// Takes an empty system through its whole life.
Turn TakeTurn(System& system, const Workload& workload) {
  const auto per_entity = [&](const auto& work) {
    return Nanoseconds(work) / workload.start.ids.size();
  };
  Turn turn;
  const double insert = per_entity([&] { system.Insert(workload.start.columns()); });

  // A simulation's ticks reuse the memory of the one before, so the first is not typical.
  system.Move(workload.warm_up.columns());
  system.FindNeighbors(workload.radius);

  const double move = per_entity([&] { system.Move(workload.tick.columns()); });
  turn.ns["neighbors"] = per_entity([&] { system.FindNeighbors(workload.radius); });
  turn.ns["tick"] = move + turn.ns["neighbors"];
  system.ReadNeighbors(turn.neighbors);
  turn.ns["query"] = RunQueries(system, workload, turn.matches);

  if (auto* live = dynamic_cast<LiveSystem*>(&system)) {
    turn.ns["insert"] = insert;
    turn.ns["move"] = move;
    turn.ns["remove"] = per_entity([&] { live->Remove(workload.centers.ids); });
    RunQueries(system, workload, turn.matches_after_removal);
  }
  return turn;
}

// Says how `turn` differs from `expected`, or returns "".
std::string Disagreement(const Turn& turn, const Turn& expected) {
  const auto describe = [](const char* what, const Digest& got, const Digest& wanted) {
    return absl::StrFormat("its %s differ (%d found, against %d)", what, got.pairs, wanted.pairs);
  };
  if (turn.neighbors != expected.neighbors) {
    return describe("neighbors", turn.neighbors, expected.neighbors);
  }
  if (turn.matches != expected.matches) {
    return describe("query answers", turn.matches, expected.matches);
  }
  if (turn.matches_after_removal != Digest{}) {
    return describe("answers after removing everything", turn.matches_after_removal, Digest{});
  }
  return "";
}

double MedianOf(const std::vector<Turn>& turns, const std::string& operation) {
  std::vector<double> ns;
  ns.reserve(turns.size());
  for (const Turn& turn : turns) ns.push_back(turn.ns.at(operation));
  return Median(ns);
}

// Adds `measurement`, unless its system was faster at the operation with other settings.
void KeepBest(const Measurement& measurement, std::vector<Measurement>& measurements) {
  for (Measurement& other : measurements) {
    if (other.system == measurement.system && other.operation == measurement.operation) {
      if (measurement.ns < other.ns) other = measurement;
      return;
    }
  }
  measurements.push_back(measurement);
}

}  // namespace

absl::StatusOr<Report> RunIndexSuite(const Workload& workload,
                                     std::span<const Contender> contenders) {
  std::vector<std::vector<Turn>> turns(contenders.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      turns[i].push_back(TakeTurn(*contenders[i].make(), workload));
      const std::string disagreement = Disagreement(turns[i].back(), turns[0].front());
      if (!disagreement.empty()) {
        return absl::InternalError(absl::StrFormat(
            "on %s, %s (%s) disagrees with %s: %s", workload.name, contenders[i].system,
            contenders[i].settings, contenders[0].system, disagreement));
      }
    }
  }

  Report report{.workload = workload.name, .entities = workload.start.ids.size()};
  report.mean_neighbors = static_cast<double>(turns[0].front().neighbors.pairs) / report.entities;
  for (const char* operation : kOperations) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      if (!turns[i].front().ns.contains(operation)) continue;
      KeepBest(
          {contenders[i].system, contenders[i].settings, operation, MedianOf(turns[i], operation)},
          report.measurements);
    }
  }
  return report;
}

}  // namespace nearfield::bench
