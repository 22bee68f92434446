// Tells a file of tracks, in which things report at times of their own, from a file of frames, each
// of which lists all that there is.
//
//   absl::StatusOr<bool> keep_the_absent = HoldsTracks(spool, IdType::kInt);
//
// Thread-safe.

#pragma once

#include "absl/status/statusor.h"
#include "client/cli/files/spool.h"
#include "nearfield/id.h"

namespace nearfield::cli {

// Whether more than half of the rows are of things that are missing from the next frame, and come
// back later. It holds every id in memory.
absl::StatusOr<bool> HoldsTracks(const Spool& spool, IdType id_type);

}  // namespace nearfield::cli
