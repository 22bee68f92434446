// The spatial indexes that run in this process. Each comes empty.
//
//   std::unique_ptr<LiveSystem> tree = MakeBoostUpdated(Kind::kPoints, Split::kLinear);

#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "tests/bench/systems/system.h"

namespace nearfield::bench {

// What a peer holds. It has the Earth as points in a volume: see unit_vectors.h.
enum class Kind { kPoints, kBoxes, kPoints3d };

// A world whose cell size is automatic, unless one is given.
std::unique_ptr<LiveSystem> MakeNearfield(Space space = Space::kPlane, double cell_size = 0);

// Ways in to one world, which as many threads may use at once.
std::vector<std::unique_ptr<LiveSystem>> MakeSharedNearfield(size_t threads);

// How Boost splits a full node. Each rule comes with its best size of node.
enum class Split { kLinear, kQuadratic, kRStar };

std::unique_ptr<LiveSystem> MakeBoostUpdated(Kind kind, Split split);
std::unique_ptr<System> MakeBoostRepacked(Kind kind);
std::unique_ptr<LiveSystem> MakeScan(Kind kind);

// Holds no boxes.
std::unique_ptr<System> MakeNanoflann(Kind kind);

// Holds only points in a plane.
std::unique_ptr<LiveSystem> MakeMapGrid(double cell_size);

// How S2's point index is asked: by its own query, or by going through the cells around a cap.
enum class S2Search { kClosestPoints, kCells };

// These two hold only unit vectors.
std::unique_ptr<LiveSystem> MakeS2Updated(S2Search search);
std::unique_ptr<System> MakeS2Rebuilt(S2Search search);

}  // namespace nearfield::bench
