// The systems that the index suite measures, each with the settings that suit it best.
//
//   for (const Contender& contender : ContendersFor(workload, {"nearfield", "nanoflann"})) {
//     Record(contender.take_turn(workload));
//   }

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/bench/systems/turn.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {

// A system with one choice of settings. Where no choice is best at everything, the system enters
// several times under one name, and each operation is reported from the entry fastest at it.
struct Contender {
  std::string system;
  std::string settings;
  std::function<Turn(const Workload&)> take_turn;
};

// Nearfield and its peers.
std::vector<std::string> UsualSystems();

// Those, and two that are Nearfield without its defaults: `nearfield-avx2` keeps to AVX2,
// and `nearfield-fixed` is the best of several fixed cell sizes.
std::vector<std::string> AllSystems();

// The entries of those `systems` that can run the workload on this machine.
std::vector<Contender> ContendersFor(const Workload& workload,
                                     const std::vector<std::string>& systems);

}  // namespace nearfield::bench
