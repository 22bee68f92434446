// The spatial indexes that run in this process. Each comes empty.
//
//   std::unique_ptr<LiveSystem> tree = MakeBoostUpdated(Kind::kPoints, Split::kLinear);

#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "tests/bench/systems/system.h"

namespace nearfield::bench {

enum class Kind { kPoints, kBoxes };

// A world whose cell size is automatic, unless one is given.
std::unique_ptr<LiveSystem> MakeNearfield(double cell_size = 0);

// Ways in to one world, which as many threads may use at once.
std::vector<std::unique_ptr<LiveSystem>> MakeSharedNearfield(size_t threads);

// How Boost splits a full node. Each rule comes with its best size of node.
enum class Split { kLinear, kQuadratic, kRStar };

std::unique_ptr<LiveSystem> MakeBoostUpdated(Kind kind, Split split);
std::unique_ptr<System> MakeBoostRepacked(Kind kind);
std::unique_ptr<LiveSystem> MakeScan(Kind kind);

// These two hold only points.
std::unique_ptr<LiveSystem> MakeMapGrid(double cell_size);
std::unique_ptr<System> MakeNanoflann();

}  // namespace nearfield::bench
