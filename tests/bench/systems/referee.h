// Checks answers against a scan, where a whole peer would take too long.
//
//   Digest digest{.sample_bits = RefereeBits(centers.size())};
//   system.ReadMatches(centers, digest);
//   CheckSample(digest, entities, centers, reach, Self::kCounted);

#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include "tests/bench/digest.h"
#include "tests/bench/systems/shapes.h"
#include "tests/bench/systems/system.h"

namespace nearfield::bench {

// Picks a few dozen of so many centers.
inline uint64_t RefereeBits(size_t centers) { return SampleBits(8 * centers); }

enum class Self { kCounted, kLeftOut };

// Throws std::runtime_error unless the digest's sample is what a scan of these points finds.
inline void CheckSample(const Digest& digest, Columns points, Columns centers, Reach reach,
                        Self self) {
  Tally expected;
  for (size_t center = 0; center < centers.size(); ++center) {
    const uint64_t subject = centers.ids[center];
    if ((subject & digest.sample_bits) != 0) continue;
    const Window window(Window::CenterAt(centers, center), reach);
    for (size_t row = 0; row < points.size(); ++row) {
      if (!window.Holds(PointEntity{points.x[row], points.y[row]})) continue;
      if (self == Self::kCounted || points.ids[row] != subject)
        expected.Add(subject, points.ids[row]);
    }
  }
  if (digest.sample != expected) throw std::runtime_error("nearfield disagrees with a scan");
}

}  // namespace nearfield::bench
