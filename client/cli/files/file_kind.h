// Tells from its first bytes what kind of file this is, whatever its name.
//
//   absl::StatusOr<FileKind> kind = KindOf(input.Ahead(4096));
//
// Thread-safe.

#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace nearfield::cli {

enum class FileKind { kTable, kJson };

// For a kind that cannot be read, such as a workbook, the error says what it is.
absl::StatusOr<FileKind> KindOf(absl::string_view start);

}  // namespace nearfield::cli
