// Works out from its first rows how a table is laid out: what separates its cells, and which row is
// its header.
//
//   absl::StatusOr<Layout> layout = FindLayout(input, options);
//   while (input.place().line < layout->first_line) input.SkipLine();
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/files/columns/column_map.h"
#include "client/cli/files/file_row.h"
#include "client/cli/files/read_entities.h"
#include "client/cli/files/text_input.h"

namespace nearfield::cli {

struct Layout {
  char separator = ',';
  // That of the header, or of the first entity if there is none.
  size_t first_line = 1;
  bool follows_title = false;
  std::vector<std::string> names;
  ColumnMap map;
};

// Takes nothing from `input`, but for a line such as "sep=;".
absl::StatusOr<Layout> FindLayout(TextInput& input, const ReadOptions& options);

// How many cells there are before the empty ones at the end.
size_t FilledWidth(const FileRow& row);
size_t FilledWidth(const std::vector<std::string>& names);

}  // namespace nearfield::cli
