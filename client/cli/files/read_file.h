// Reads all of a file into memory, since a pipe or standard input cannot be read twice.
//
//   absl::StatusOr<std::string> bytes = ReadFile("towns.csv");
//
// Thread-safe.

#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace nearfield::cli {

// The path "-" means standard input.
absl::StatusOr<std::string> ReadFile(const std::string& path);

}  // namespace nearfield::cli
