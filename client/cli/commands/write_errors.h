// What the commands that write say when ticks or owners get in the way.
//
//   if (!outcome.ok()) return ExplainWriteError(outcome.status(), world);
//   return CheckOwners(*outcome, kLeaveToOwner);
//
// Thread-safe.

#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "nearfield/updates.h"
#include "nearfield/world.h"

namespace nearfield::cli {

inline constexpr absl::string_view kLeaveToOwner =
    "only the owner can change them, but `nearfield remove --force` removes them";

// In a stepped world, a write that times out is most likely waiting for a worker.
absl::Status ExplainWriteError(const absl::Status& status, const World& world);

// Fails, with `advice`, if rows were skipped because a writer owns their entities.
absl::Status CheckOwners(const Outcome& outcome, absl::string_view advice);

}  // namespace nearfield::cli
