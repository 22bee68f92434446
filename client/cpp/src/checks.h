// The wire contract's rules for a row, checked before it is sent. A bad row that reached the server
// would end the update stream, and take the good rows batched around it along.
//
//   if (absl::Status status = CheckColumns(change, rules); !status.ok()) return status;
//   if (std::optional<BadRow> bad = FindBadRow(change, rules)) return RowError(bad->row, bad->why);

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/cpp/src/change.h"
#include "nearfield/id.h"

namespace nearfield::internal {

inline constexpr size_t kMaxStringIdLength = 128;
inline constexpr char kMixedIds[] = "integer and string ids are mixed, but a world has one kind";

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

// Protobuf refuses to carry a string that is not.
bool IsUtf8(std::string_view text);

// Escapes a name that Protobuf cannot carry, so that the server refuses it like any other bad one.
std::string SendableName(std::string_view name);

// What is wrong with a string id, or null.
const char* StringIdFault(std::string_view id);

absl::Status RowError(size_t row, const std::string& why);

// Whether `name` could be a writer's.
absl::Status CheckWriterName(std::string_view name);

// Whether the columns fit together, and the ids are of the world's type.
absl::Status CheckColumns(const Change& change, const WorldRules& rules);

// The first row that the server would refuse. Requires CheckColumns.
std::optional<BadRow> FindBadRow(const Change& change, const WorldRules& rules);

}  // namespace nearfield::internal
