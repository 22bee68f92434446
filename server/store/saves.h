// A world's way into its logs, and back out. Either way, few records at a time are held as bytes.

#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/store/logs.h"
#include "server/store/store.h"
#include "server/world/change_set.h"
#include "server/world/world.h"

namespace nearfield::server {

// Moves records from `save` to `logs` until there are enough for a write. After the last it commits
// the save, and returns true.
bool QueueSome(ChangeSet& save, Logs& logs);

struct LoadedWorld {
  std::shared_ptr<World> world;
  Logs logs;
};

// Safe on any bytes: what is not a world is DATA_LOSS. A world of format 1 stays so in the store,
// until its next save rewrites it.
absl::StatusOr<LoadedWorld> LoadWorld(Store& store, const std::string& name,
                                      absl::Duration save_interval, absl::Time now);

}  // namespace nearfield::server
