// A change set as bytes. docs/storage.md gives the format, which stored data ties down for good.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/world/change_set.h"

namespace nearfield::server {

// The most that a stored counter may be: far more than counting can reach, and far from wrapping.
inline constexpr uint64_t kMostCounted = uint64_t{1} << 63;

std::string EncodeChangeSet(const ChangeSet& save);

// All the change sets of one world. Safe on any bytes: what it returns is fit for World::Restore.
absl::StatusOr<std::vector<ChangeSet>> DecodeWorld(std::vector<std::string> change_sets);

// That `save` describes a state that a world could have had.
absl::Status CheckChangeSet(const ChangeSet& save);

}  // namespace nearfield::server
