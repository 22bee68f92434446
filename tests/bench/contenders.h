// The systems that the index suite measures.
//
//   for (const Contender& contender : AllContenders()) Exercise(*contender.make());
//
// Thread-safe.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tests/bench/system.h"

namespace nearfield::bench {

// A system with one choice of settings. Where no choice is best at everything, the system enters
// several times under one name, and each operation is reported from the entry fastest at it.
struct Contender {
  std::string system;
  std::string settings;
  std::function<std::unique_ptr<System>()> make;
};

template <typename Implementation>
std::unique_ptr<System> Make() {
  return std::make_unique<Implementation>();
}

std::vector<Contender> NearfieldContenders();
std::vector<Contender> BoostUpdatedContenders();
std::vector<Contender> BoostRepackedContenders();
std::vector<Contender> NanoflannContenders();

// All of the above.
std::vector<Contender> AllContenders();

}  // namespace nearfield::bench
