// Reserves the memory of a batch of updates, so that applying it need not fail.

#pragma once

#include "absl/status/status.h"
#include "server/calls/calls.h"
#include "server/entities/batch.h"
#include "server/world/world.h"

namespace nearfield::server {

// For as long as `batch` lives, it holds the charge for the request just parsed, and one for what
// it may add to `world`.
absl::Status AdmitBatch(const Context& context, World& world, Batch& batch);

}  // namespace nearfield::server
