// The points that every system is given, and how they move.
//
//   Workload swarm = MakeSwarm(100'000);
//   system.Insert(swarm.start.columns());
//
// Workloads are seeded, so every run of one build sees the same points. Thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/bench/system.h"

namespace nearfield::bench {

// Every entity's position at one moment, in a random order of its own.
struct Frame {
  Columns columns() const { return {ids, x, y}; }

  std::vector<uint64_t> ids;
  std::vector<double> x;
  std::vector<double> y;
};

struct Workload {
  std::string name;
  double radius;

  Frame start;
  // Each is one step of up to 5 along each axis from the frame before.
  Frame warm_up;
  Frame tick;
  // The positions of `tick` in another order, as the centers of single queries.
  Frame centers;
};

// Points with random 64-bit ids, uniform in a square with 1,000 square units for each.
Workload MakeSwarm(size_t entities);

// The same, but with nine points in ten in Gaussian hotspots, one hotspot for 2,000 entities.
Workload MakeCrowds(size_t entities);

}  // namespace nearfield::bench
