// The wire contract's rules for a row, checked before it is sent. A bad row that reached the server
// would end the update stream, and take the good rows batched around it along.
//
//   if (absl::Status status = CheckColumns(change, rules); !status.ok()) return status;
//   if (std::optional<BadRow> bad = FindBadRow(change, rules)) return RowError(bad->row, bad->why);

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/writing/change.h"
#include "nearfield/world.h"

namespace nearfield::internal {

// What is known of the world being written to.
struct WorldRules {
  std::string name;
  std::optional<WorldSettings> settings;
  // With no settings: passes a box that is inverted, unless it could not be on the Earth either.
  bool may_be_earth = false;
  // An outline cannot be split, so it must fit in one request.
  size_t max_request_size = SIZE_MAX;
};

struct BadRow {
  size_t row = 0;
  std::string why;
};

// Whether the columns fit together, and suit the world's ids, space and fields.
absl::Status CheckColumns(const Change& change, const WorldRules& rules);

// Whether changes to the world can be stamped with `frame`.
absl::Status CheckFrame(uint64_t frame, const WorldRules& rules);

// The first row that the server would refuse. Requires CheckColumns.
std::optional<BadRow> FindBadRow(const Change& change, const WorldRules& rules);

}  // namespace nearfield::internal
