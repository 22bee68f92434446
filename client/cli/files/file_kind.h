// Recognizes the kinds of file that cannot be read, so that the error names the real cause.
//
//   if (absl::Status kind = CheckIsDelimitedText(bytes); !kind.ok()) return kind;
//
// Thread-safe.

#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace nearfield::cli {

// Refuses what is plainly something else: UTF-16, JSON, an archive, a workbook.
absl::Status CheckIsDelimitedText(absl::string_view bytes);

// Refuses text whose first line seems to be split by semicolons, bars or spaces. Those may also
// stand inside a cell, so ask only once that line has failed to make sense.
absl::Status CheckSeparator(absl::string_view text);

}  // namespace nearfield::cli
