#include "tests/bench/suites/network_suite.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/clock.h"
#include "tests/bench/services/service.h"
#include "tests/bench/systems/systems.h"
#include "tests/bench/timing.h"

namespace nearfield::bench {
namespace {

constexpr const char* kNetworkOperations[] = {"move", "query", "lone-query"};
constexpr size_t kMovesInTurn = 2'000'000;
constexpr size_t kLoneQueries = 500;

// Redis keeps a position to about half a meter, and measures along a sphere.
constexpr double kRedisError = 1;

// The right answers for one frame, from Boost's tree.
class Truth {
 public:
  Truth(const Workload& workload, const Frame& frame) : frame_(frame), reach_(workload.reach()) {
    tree_->Insert(frame.columns());
    tree_->FindNeighbors({.reach = reach_, .skipped_bits = UINT64_MAX});
    for (size_t row = 0; row < frame.size(); ++row) rows_[frame.ids[row]] = row;
  }

  Tally Of(Columns centers) const {
    Digest digest;
    tree_->Query(centers, reach_);
    tree_->ReadMatches(centers, digest);
    return digest.all;
  }

  bool IsExactly(Columns centers, const Hits& hits) const {
    Digest digest;
    hits.Read(centers, digest);
    return digest.all == Of(centers);
  }

  // Every hit is in range or just outside, and those well inside are all that should be.
  bool IsButForTheRim(Columns centers, const Hits& hits) const {
    const double inner = reach_.radius - kRedisError;
    Digest expected;
    tree_->Query(centers, {Shape::kCircle, inner});
    tree_->ReadMatches(centers, expected);
    Tally found;
    for (size_t query = 0; query < hits.queries(); ++query) {
      for (const uint64_t id : hits.Of(query)) {
        const double dx = frame_.x[rows_.at(id)] - centers.x[query];
        const double dy = frame_.y[rows_.at(id)] - centers.y[query];
        if (std::hypot(dx, dy) > reach_.radius + kRedisError) return false;
        if (std::sqrt(dx * dx + dy * dy) <= inner) found.Add(centers.ids[query], id);
      }
    }
    return found == expected.all;
  }

 private:
  const Frame& frame_;
  const Reach reach_;
  const std::unique_ptr<System> tree_ = MakeBoostRepacked(Kind::kPoints);
  absl::flat_hash_map<uint64_t, size_t> rows_;
};

struct Entrant {
  std::string system;
  std::string settings;
  std::unique_ptr<Service> service;
  std::function<bool(const Truth&, Columns centers, const Hits&)> accepts;
  // How much a turn holds, so that each lasts about as long.
  size_t moves;
  size_t queries;
  std::map<std::string, std::vector<double>> ns;  // By operation, then by round.
};

// Leaves the entities in the frame of `round`.
void TakeTurn(const Workload& workload, int round, const Truth& truth, Entrant& entrant) {
  constexpr size_t kMostFrames = 21;
  std::vector<const Frame*> frames(std::min(entrant.moves / workload.size(), kMostFrames) | 1);
  for (size_t i = 0; i < frames.size(); ++i) frames[i] = &workload.FrameOf(round + i);
  entrant.ns["move"].push_back(entrant.service->Put(frames));

  const auto ask = [&](const char* operation, auto method, size_t queries) {
    const Columns centers = workload.centers.columns().First(queries);
    Hits hits;
    entrant.ns[operation].push_back(
        std::invoke(method, *entrant.service, centers, workload.radius, hits));
    if (hits.queries() != centers.size() || !entrant.accepts(truth, centers, hits)) {
      throw std::runtime_error(entrant.system + " gave the wrong answers to a " + operation);
    }
  };
  ask("query", &Service::Query, entrant.queries);
  ask("lone-query", &Service::QueryAlone, std::min(kLoneQueries, workload.size() / 10 + 50));
}

}  // namespace

Report RunNetworkSuite(const Workload& workload, NetworkPeers peers) {
  const Truth truths[] = {{workload, workload.FrameOf(0)}, {workload, workload.FrameOf(1)}};
  const Columns centers = workload.centers.columns().First(workload.queries);
  Report report{.workload = workload.name,
                .entities = workload.size(),
                .mean_matches = static_cast<double>(truths[1].Of(centers).pairs) / centers.size(),
                .suite = "network"};

  std::vector<Entrant> entrants;
  entrants.push_back({"nearfield", "in memory", StartNearfield(), &Truth::IsExactly, kMovesInTurn,
                      workload.queries});
  if (peers.noop_grpc) {
    // To within the rounding of each answer.
    const auto is_as_large = [&](const Truth& /*truth*/, Columns asked, const Hits& hits) {
      return std::abs(static_cast<double>(hits.ids.size()) / asked.size() - report.mean_matches) <
             1;
    };
    entrants.push_back({"noop-grpc", "answers of the same size", StartNoopGrpc(report.mean_matches),
                        is_as_large, kMovesInTurn, workload.queries});
  }
  if (peers.redis) {
    entrants.push_back({"redis", "pipelined; answers differ at the rim", StartRedis(),
                        &Truth::IsButForTheRim, workload.size(), 3 * kQueriesInBatch});
  }

  const auto play = [&](int round) {
    for (Entrant& entrant : entrants) TakeTurn(workload, round, truths[round % 2], entrant);
  };
  // This fills each server and warms it up. Nearfield fits its cells to the queries within a
  // second.
  play(0);
  absl::SleepFor(absl::Seconds(1));
  for (Entrant& entrant : entrants) entrant.ns.clear();
  for (int round = 1; round <= kRounds; ++round) play(round);

  for (const char* operation : kNetworkOperations) {
    for (const Entrant& entrant : entrants) {
      report.measurements.push_back(
          {entrant.system, entrant.settings, operation, Median(entrant.ns.at(operation))});
    }
  }
  return report;
}

}  // namespace nearfield::bench
