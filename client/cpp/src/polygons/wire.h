// How polygons go on the wire, and come off it.

#pragma once

#include <cstddef>
#include <vector>

#include "nearfield/polygon.h"
#include "nearfield/v1/entities.pb.h"

namespace nearfield::internal {

// No less than it takes, if it has passed its check.
size_t WireBytes(const Polygon& polygon);

// Adds a row to `out`.
void Encode(const Polygon& polygon, v1::Polygons& out);

// Returns whether the counts add up.
bool AppendPolygons(const v1::Polygons& rows, std::vector<Polygon>& polygons);

// Adds `count` rows to `to`, from row `first` on.
void CopyPolygons(const v1::Polygons& from, size_t first, size_t count, v1::Polygons& to);

}  // namespace nearfield::internal
