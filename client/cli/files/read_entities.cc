#include "client/cli/files/read_entities.h"

#include "absl/strings/ascii.h"
#include "client/cli/files/file_kind.h"
#include "client/cli/files/json/read_json.h"
#include "client/cli/files/table/read_table.h"

namespace nearfield::cli {
namespace {

absl::StatusOr<Reading> ReadByKind(TextInput& input, const ReadOptions& options, EntitySink sink) {
  for (size_t i = 0; i < options.skip_lines && input.Peek() != TextInput::kEnd; ++i) {
    input.SkipLine();
  }
  // Only whole lines, since a tab at the start of one stands after an empty cell.
  constexpr size_t kLookAhead = 4096;
  while (input.Peek() != TextInput::kEnd) {
    const absl::string_view start = input.Ahead(kLookAhead);
    const size_t filled = start.find_first_not_of(" \t");
    if (filled != absl::string_view::npos && !IsLineEnd(start[filled])) break;
    if (filled == absl::string_view::npos && start.size() == kLookAhead) break;
    input.SkipLine();
  }
  if (input.Peek() == TextInput::kEnd) {
    return absl::FailedPreconditionError("the file is empty; give one with a row for each entity");
  }

  const absl::StatusOr<FileKind> kind =
      KindOf(absl::StripLeadingAsciiWhitespace(input.Ahead(kLookAhead)));
  if (!kind.ok()) return kind.status();
  if (*kind == FileKind::kTable || options.separator) {
    if (options.rows)
      return absl::FailedPreconditionError("the file is read as a table; leave out --rows");
    return ReadTable(input, options, sink);
  }
  if (options.columns) {
    return absl::FailedPreconditionError(
        "the file is JSON, which names its own columns; leave out --columns");
  }
  return ReadJson(input, options, sink);
}

}  // namespace

absl::StatusOr<Reading> ReadEntities(TextInput& input, const ReadOptions& options,
                                     EntitySink sink) {
  const auto sift = [&](const absl::StatusOr<FileEntity>& entity) {
    if (!input.status().ok()) return input.status();
    return entity.ok() || IsOfOneRow(entity.status()) ? sink(entity) : entity.status();
  };
  absl::StatusOr<Reading> reading = ReadByKind(input, options, sift);
  if (!input.status().ok()) return input.status();
  if (!reading.ok()) return reading;
  if (absl::Status settled = reading->timeline.Settle(); !settled.ok()) return settled;
  return reading;
}

}  // namespace nearfield::cli
