// Where worlds are saved. A world is a list of change sets, of which a store knows only the bytes.
//
//   store.Write({{{"arena", /*replace=*/true, {base}}}});
//   absl::StatusOr<std::vector<std::string>> change_sets = store.Read("arena");
//
// A single server has a SqliteStore, and the nodes of a cluster share a PostgresStore.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nearfield::server {

struct WorldWrite {
  std::string world;
  // Its earlier change sets go. With no new ones, so does the world.
  bool replace = false;
  std::vector<std::string> change_sets;
  // In a cluster, that of the writer's claim to the world.
  uint64_t epoch = 0;
};

class Store {
 public:
  virtual ~Store() = default;

  // In name order.
  virtual absl::StatusOr<std::vector<std::string>> Worlds() = 0;

  // NOT_FOUND if the world is not stored, and DATA_LOSS unless it is exactly as it was written.
  virtual absl::StatusOr<std::vector<std::string>> Read(std::string_view world) = 0;

  // Takes at most one write for a world, and returns the outcome of each. A write happens wholly or
  // not at all, and with OK it survives a loss of power.
  //
  // DATA_LOSS, and ABORTED for a world that has a later claim, are final, and fail no other write.
  // After any other failure, the world's next write must be this one again, perhaps with more
  // change sets, or else replace it.
  virtual std::vector<absl::Status> Write(std::span<const WorldWrite> writes) = 0;
};

}  // namespace nearfield::server
