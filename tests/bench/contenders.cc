#include "tests/bench/contenders.h"

#include <vector>

namespace nearfield::bench {

std::vector<Contender> AllContenders() {
  std::vector<Contender> all;
  for (const std::vector<Contender>& entries : {NearfieldContenders(), BoostUpdatedContenders(),
                                                BoostRepackedContenders(), NanoflannContenders()}) {
    all.insert(all.end(), entries.begin(), entries.end());
  }
  return all;
}

}  // namespace nearfield::bench
