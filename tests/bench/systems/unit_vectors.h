// Lets a peer that knows only a volume run on the Earth, as its users would: degrees become vectors
// of length 1, and a radius becomes the chord of that arc.
//
//   std::unique_ptr<System> tree = OnUnitVectors(MakeNanoflann(Kind::kPoints3d));

#pragma once

#include <memory>

#include "tests/bench/systems/system.h"

namespace nearfield::bench {

std::unique_ptr<System> OnUnitVectors(std::unique_ptr<System> in_volume);
std::unique_ptr<LiveSystem> OnUnitVectors(std::unique_ptr<LiveSystem> in_volume);

}  // namespace nearfield::bench
