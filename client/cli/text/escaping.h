// Keeps users' bytes as mere text in a terminal, in JSON and in a spreadsheet.
//
//   Printable("a\n");                       // a\n, with a backslash
//   JsonString("a\"");                      // "a\""
//   EncodeCell("=1+1", CellKind::kData);    // '=1+1
//   EncodeCell("\xff", CellKind::kData);    // base64:/w==
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace nearfield::cli {

bool IsUtf8(absl::string_view bytes);

// `bytes` on one line, with backslash escapes for control characters and for what is not UTF-8.
std::string Printable(absl::string_view bytes);

// A value for an error message: printable, in double quotes, and cut short if it is long.
std::string Quoted(absl::string_view bytes);

// The first few of `values`, quoted, and how many more there are.
std::string QuotedList(const std::vector<std::string>& values);

// "1 entity" or "2 entities".
std::string Counted(size_t count, absl::string_view one, absl::string_view many);

// How many terminal columns printable text takes.
size_t DisplayWidth(absl::string_view text);

// A JSON string with no raw control characters. `text` must be UTF-8.
std::string JsonString(absl::string_view text);

enum class CellKind { kStringId, kData };

// The content of the CSV cell that stands for `bytes`, before quoting. What is not printable
// becomes "base64:...". An apostrophe goes before what would be taken for that, for a formula or,
// in a string id, for an integer.
std::string EncodeCell(absl::string_view bytes, CellKind kind);

// Undoes EncodeCell, and leaves other text alone. Gives nothing if the base64 is damaged.
std::optional<std::string> DecodeCell(absl::string_view cell, CellKind kind);

// `cell`, in double quotes if a CSV reader could otherwise split or trim it.
std::string CsvField(absl::string_view cell);

}  // namespace nearfield::cli
