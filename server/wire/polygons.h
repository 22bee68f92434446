// Outlines as the wire has them.

#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "nearfield/v1/entities.pb.h"
#include "server/geometry/outline.h"
#include "server/geometry/space.h"

namespace nearfield::server {

// One for each row, which is null if it has no parts. `offsets` is as in MakeOutline.
absl::StatusOr<std::vector<SharedOutline>> DecodePolygons(const v1::Polygons& message,
                                                          SpaceKind space, bool offsets);

// Adds a row. `outline` may be null.
void EncodePolygon(const Outline* outline, v1::Polygons& out);

}  // namespace nearfield::server
