// What the commands that write say when ticks, owners or a failing disk get in the way.
//
//   if (!outcome.ok()) return ExplainWriteError(outcome.status(), world);
//   return CheckSkipped(*outcome, kLeaveToOwner);
//
// Thread-safe.

#pragma once

#include <thread>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "nearfield/updates.h"
#include "nearfield/world.h"
#include "nearfield/writer.h"

namespace nearfield::cli {

// A command rides out a cut connection, but does not leave the user waiting for a server that is
// gone.
inline constexpr absl::Duration kPatienceWithServer = absl::Seconds(5);

inline constexpr absl::string_view kLeaveToOwner =
    "only the owner can change them, but `nearfield remove --force` removes them";

// A writer waits as long as it takes for a server that cannot store. While the thread returned is
// kept, `writer` is canceled instead, and ExplainWriteError then gives the cause.
[[nodiscard]] std::jthread CancelIfStoreFails(const World& world, Writer& writer);

// A write that times out is most likely waiting for the disk, or in a stepped world, for a worker.
absl::Status ExplainWriteError(const absl::Status& status, const World& world);

// Fails if rows were refused or superseded. `advice` is for entities that a writer owns.
absl::Status CheckSkipped(const Outcome& outcome, absl::string_view advice);

}  // namespace nearfield::cli
