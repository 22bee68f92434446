#include "tests/bench/suites/threads_suite.h"

#include <algorithm>
#include <array>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "tests/bench/systems/referee.h"
#include "tests/bench/systems/systems.h"
#include "tests/bench/systems/turn.h"
#include "tests/bench/timing.h"

namespace nearfield::bench {
namespace {

// Odd, so that the entities end where the queries' centers are.
constexpr size_t kFramesOnThreads = 41;
constexpr size_t kQueriesToWarmUp = 5000;

using Halves = std::array<Workload, 2>;

// The entities that start to the west of the middle one, and the rest.
Halves Divide(const Workload& swarm) {
  const double middle = Median(swarm.start.x);
  const Frame western = swarm.start.Where([&](size_t row) { return swarm.start.x[row] < middle; });
  const absl::flat_hash_set<uint64_t> west(western.ids.begin(), western.ids.end());
  const auto half = [&](bool is_west) {
    const auto part = [&](const Frame& frame) {
      return frame.Where([&](size_t row) { return west.contains(frame.ids[row]) == is_west; });
    };
    return Workload{swarm.name,          swarm.radius,     part(swarm.start),
                    part(swarm.warm_up), part(swarm.tick), part(swarm.centers)};
  };
  return {half(true), half(false)};
}

// Runs `work(0)` and `work(1)` at once, and returns the mean of what they return.
double OnTwoThreads(const auto& work) {
  std::future<double> other = std::async(std::launch::async, work, 1);
  const double own = work(0);
  return (own + other.get()) / 2;
}

// By round, for one entity or query on one thread.
struct Times {
  std::vector<double> move;
  std::vector<double> query;
};

void PlayRound(const Workload& swarm, const Halves& halves, bool shared, Times& times) {
  std::vector<std::unique_ptr<LiveSystem>> systems = MakeSharedNearfield(shared ? 2 : 1);
  if (!shared) systems.push_back(MakeNearfield());
  for (const int side : {0, 1}) systems[side]->Insert(halves[side].start.columns());
  for (const int side : {0, 1}) {
    Digest unread;
    TimeQueries(*systems[side], halves[side].centers.columns().First(kQueriesToWarmUp),
                swarm.reach(), unread);
    systems[side]->Settle();
  }

  times.move.push_back(OnTwoThreads([&](int side) {
    const double ns = Nanoseconds([&] {
      for (size_t step = 1; step <= kFramesOnThreads; ++step) {
        systems[side]->Move(halves[side].FrameOf(step).columns());
      }
    });
    return ns / (kFramesOnThreads * halves[side].size());
  }));

  const Digest empty{.sample_bits = RefereeBits(swarm.size())};
  std::array digests = {empty, empty};
  times.query.push_back(OnTwoThreads([&](int side) {
    Digest digest = empty;  // Apart from the other thread's cache lines.
    const double ns =
        TimeQueries(*systems[side], halves[side].centers.columns(), swarm.reach(), digest);
    digests[side] = digest;
    return ns;
  }));
  for (const int side : {0, 1}) {
    CheckSample(digests[side], (shared ? swarm : halves[side]).tick.columns(),
                halves[side].centers.columns(), swarm.reach(), Self::kCounted);
  }
}

Finding Compare(const std::string& what, double shared, double apart) {
  return {"two threads' " + what + " in one world, against two", 100 * apart / shared, "%",
          std::nullopt, absl::StrFormat("%.0f ns on each thread; %.0f ns", shared, apart)};
}

}  // namespace

Findings RunThreadsSuite(size_t entities) {
  const Workload swarm = MakeWorkload("swarm", std::max<size_t>(entities, 2));
  const Halves halves = Divide(swarm);
  Times shared;
  Times apart;
  for (int round = 0; round < kRounds; ++round) {
    PlayRound(swarm, halves, /*shared=*/true, shared);
    PlayRound(swarm, halves, /*shared=*/false, apart);
  }
  return {Compare("moves", Median(shared.move), Median(apart.move)),
          Compare("queries", Median(shared.query), Median(apart.query))};
}

}  // namespace nearfield::bench
