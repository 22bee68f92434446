// The wire contract's rules for names and string ids.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nearfield::internal {

inline constexpr size_t kMaxStringIdLength = 128;
inline constexpr char kMixedIds[] = "integer and string ids are mixed, but a world has one kind";

// Protobuf refuses to carry a string that is not.
bool IsUtf8(std::string_view text);

// Escapes a name that Protobuf cannot carry, so that the server refuses it like any other bad one.
std::string SendableName(std::string_view name);

// What is wrong with a string id, or null.
const char* StringIdFault(std::string_view id);

absl::Status RowError(size_t row, const std::string& why);

// Of an option that has a value for all of `rows` queries, and a twin with one for each.
absl::Status CheckTwins(const char* for_all, bool given, const char* for_each, size_t size,
                        size_t rows);

// Whether `name` could be a writer's.
absl::Status CheckWriterName(std::string_view name);

}  // namespace nearfield::internal
