// A hot loop of history: where points in a plane are on their way from one place to another.

#pragma once

#include "server/geometry/shape.h"
#include "server/index/cell.h"
#include "server/index/cover.h"

namespace nearfield::server {

// The cover's cells hold points, with the inverted bits of their ends' x in the attribute `end`,
// and of y in the next. Adds to `out` those that are within `bounds` at that fraction of their way.
void Glide(const Cover& cover, CellColumn end, double fraction, const Box& bounds, Cell& out);

}  // namespace nearfield::server
