#include "tests/bench/systems/contenders.h"

#include <hwy/targets.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "server/index/scan.h"
#include "tests/bench/systems/rbush.h"
#include "tests/bench/systems/systems.h"

namespace nearfield::bench {
namespace {

// Enough that the upkeep which recurs every few ticks falls within them.
constexpr TurnOptions kWithUpkeep = {.ticks = 9};

// Boost and rbush go through all that share a spot to remove one of them.
constexpr size_t kMostOnOneSpot = 20'000;

constexpr std::pair<const char*, Split> kSplits[] = {{"linear<16>", Split::kLinear},
                                                     {"quadratic<32>", Split::kQuadratic},
                                                     {"rstar<16>", Split::kRStar}};

using Contenders = std::vector<Contender>;

// A turn of the system that `make(arguments...)` returns.
auto TurnOf(TurnOptions options, auto make, auto... arguments) {
  return [=](const Workload& workload) { return TakeTurn(*make(arguments...), workload, options); };
}

Turn TakeAvx2Turn(const Workload& workload) {
  hwy::SetSupportedTargetsForTest(HWY_AVX2);
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  if (server::ScanInstructionSet() != "AVX2") throw std::runtime_error("cannot switch to AVX2");
  return TakeTurn(*MakeNearfield(), workload, kWithUpkeep);
}

void AddNearfield(const Workload& workload, Contenders& all) {
  all.push_back({"nearfield", "defaults, " + std::string(server::ScanInstructionSet()),
                 TurnOf(kWithUpkeep, MakeNearfield, 0.0)});
  if ((hwy::SupportedTargets() & HWY_AVX2) != 0) {
    all.push_back({"nearfield-avx2", "defaults, AVX2", TakeAvx2Turn});
  }
  for (const double radii : {0.5, 1.0, 1.5, 2.0, 3.0, 5.0}) {
    const double cell_size = radii * workload.radius;
    all.push_back({"nearfield-fixed", absl::StrCat("cells of ", cell_size),
                   TurnOf(kWithUpkeep, MakeNearfield, cell_size)});
  }
}

void AddLivePeers(const Workload& workload, Kind kind, Contenders& all) {
  if (kind == Kind::kPoints) {
    // The first suits crowds, the second the swarm's queries, and the third changes.
    for (const double radii : {0.5, 1.4, 2.0}) {
      const double cell_size = radii * workload.radius;
      all.push_back(
          {"map-grid", absl::StrCat("cells of ", cell_size), TurnOf({}, MakeMapGrid, cell_size)});
    }
  }
  if (workload.name == "one-spot" && workload.size() > kMostOnOneSpot) return;
  for (const auto& [settings, split] : kSplits) {
    all.push_back({"boost-updated", settings, TurnOf({}, MakeBoostUpdated, kind, split)});
  }
  // From 6 to 24, these are the fastest to remove, insert and search. In ticks, where rbush is far
  // from the best peer and takes long, the middle one stands for all.
  for (const int node_size : {9, 16, 24}) {
    if (workload.has_ticks() && node_size != 16) continue;
    all.push_back({"rbush", absl::StrCat("nodes of ", node_size), [=](const Workload& given) {
                     return TakeRbushTurn(given, {.node_size = node_size});
                   }});
  }
}

void AddRebuiltPeers(Kind kind, Contenders& all) {
  all.push_back({"boost-repacked", "nodes of 32", TurnOf({}, MakeBoostRepacked, kind)});
  if (kind == Kind::kPoints)
    all.push_back({"nanoflann", "leaves of 32", TurnOf({}, MakeNanoflann)});
  all.push_back({"rbush", "nodes of 16, reloaded", [](const Workload& given) {
                   return TakeRbushTurn(given, {.node_size = 16, .reloaded = true});
                 }});
}

}  // namespace

std::vector<std::string> UsualSystems() {
  return {"nearfield", "scan", "map-grid", "boost-updated", "boost-repacked", "nanoflann", "rbush"};
}

std::vector<std::string> AllSystems() {
  std::vector<std::string> systems = UsualSystems();
  systems.insert(systems.end(), {"nearfield-avx2", "nearfield-fixed"});
  return systems;
}

Contenders ContendersFor(const Workload& workload, const std::vector<std::string>& systems) {
  const Kind kind = workload.has_boxes() ? Kind::kBoxes : Kind::kPoints;
  Contenders all;
  AddNearfield(workload, all);
  AddLivePeers(workload, kind, all);
  if (workload.has_ticks()) AddRebuiltPeers(kind, all);
  // Last, since the first contender's answers are those that the others are checked against.
  all.push_back({"scan", "on a sample", TurnOf({.sampled = true}, MakeScan, kind)});
  std::erase_if(all, [&](const Contender& contender) {
    return std::ranges::count(systems, contender.system) == 0;
  });
  return all;
}

}  // namespace nearfield::bench
