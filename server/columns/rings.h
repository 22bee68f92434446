// Checks the rings of a polygon, wherever they come from, and makes an outline of them.

#pragma once

#include "absl/status/statusor.h"
#include "server/geometry/outline.h"
#include "server/geometry/space.h"

namespace nearfield::server {

// That a polygon with that many points is not too large.
absl::Status CheckPointCount(size_t points);

// It closes the rings that are open. With `offsets`, the points are not positions in `space`.
absl::StatusOr<SharedOutline> MakeOutline(const Rings& rings, SpaceKind space,
                                          bool offsets = false);

}  // namespace nearfield::server
