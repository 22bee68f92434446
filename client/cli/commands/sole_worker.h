// Lets a command publish the ticks of a stepped world by itself, however many workers that is for.
//
//   AsSoleWorker(world, "replay", [](Writer& worker) { return worker.Commit().status(); });
//
// Thread-safe.

#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "nearfield/world.h"
#include "nearfield/writer.h"

namespace nearfield::cli {

// Fails if a worker is connected. Those that are away, as in a copy, lose their places. `work` gets
// a worker that is ready to commit. Afterwards the world has its number of places again, all
// vacant.
absl::Status AsSoleWorker(const World& world, const std::string& name,
                          absl::FunctionRef<absl::Status(Writer&)> work);

}  // namespace nearfield::cli
