// The wire contract's rules for a row, checked before it is sent. A bad row that reached the server
// would end the update stream, and take the good rows batched around it along.
//
//   if (absl::Status status = CheckColumns(change, rules); !status.ok()) return status;
//   if (std::optional<BadRow> bad = FindBadRow(change, rules)) return RowError(bad->row, bad->why);

#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/writing/change.h"
#include "nearfield/id.h"

namespace nearfield::internal {

// What is known of the world being written to.
struct WorldRules {
  std::string name;
  std::optional<IdType> id_type;
  bool wraps = false;
  std::optional<bool> stepped;
};

struct BadRow {
  size_t row = 0;
  std::string why;
};

// Whether the columns fit together, and the ids are of the world's type.
absl::Status CheckColumns(const Change& change, const WorldRules& rules);

// The first row that the server would refuse. Requires CheckColumns.
std::optional<BadRow> FindBadRow(const Change& change, const WorldRules& rules);

}  // namespace nearfield::internal
