// The hot loops: compare a vector of entities at a time with a range, and keep those that match.
//
//   Scan(cover, 0, cover.cells().size(), space, range, filter, Emit::kKeys, keys);
//
// They are compiled for every instruction set that Highway knows, and the best that the CPU has is
// chosen at run time. All of them give the same answers.

#pragma once

#include <cstdint>
#include <string_view>

#include "server/geometry/range.h"
#include "server/geometry/space.h"
#include "server/index/buffer.h"
#include "server/index/cell.h"
#include "server/index/cover.h"
#include "server/index/filter.h"

namespace nearfield::server {

// What a scan appends for each match.
enum class Emit { kKeys, kHits };

// Where a match is: its cell's index among those scanned in the high half, and its slot in the low.
using Hit = uint64_t;

inline const Cell& CellOf(Hit hit, Cells cells) { return *cells[hit >> 32]; }
inline Slot SlotOf(Hit hit) { return static_cast<Slot>(hit); }
inline Key KeyOf(Hit hit, Cells cells) { return CellOf(hit, cells).key(SlotOf(hit)); }
[[gnu::always_inline]] inline Shape PositionOf(Hit hit, Cells cells) {
  return CellOf(hit, cells).position(SlotOf(hit));
}

// Appends the entities that `range`, which has been placed, holds and that pass `filter`. It reads
// the cover's cells from `first`, and before `end`.
void Scan(const Cover& cover, size_t first, size_t end, const Space& space, const Range& range,
          const Filter& filter, Emit emit, Buffer<uint64_t>& out);

// The instruction set in use, such as "AVX2".
std::string_view ScanInstructionSet();

}  // namespace nearfield::server
