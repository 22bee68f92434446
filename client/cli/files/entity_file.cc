#include "client/cli/files/entity_file.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/files/delimited_reader.h"
#include "client/cli/files/file_kind.h"
#include "client/cli/files/read_file.h"
#include "client/cli/files/row_parser.h"
#include "client/cli/text/progress_bar.h"

namespace nearfield::cli {
namespace {

// Refuses a file in which one of the reader's next few rows would do as the header.
absl::Status CheckNoHeaderFollows(DelimitedReader reader, const ColumnChoices& choices) {
  constexpr int kMostTitleRows = 20;
  TextRow row;
  for (int i = 0; i < kMostTitleRows && reader.Next(row); ++i) {
    if (MapColumns(row.cells, choices).ok()) {
      return absl::InvalidArgumentError(absl::StrCat("the header is on line ", row.line,
                                                     "; remove the title or other lines above it"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<EntityFile> EntityFile::Open(const FileOptions& options) {
  EntityFile file;
  file.name_ = options.path == "-" ? "standard input" : options.path;
  if (absl::Status loaded = file.Load(options); !loaded.ok()) return file.Named(loaded);
  return file;
}

absl::Status EntityFile::Load(const FileOptions& options) {
  absl::StatusOr<std::string> bytes = ReadFile(options.path);
  if (!bytes.ok()) return bytes.status();
  text_ = *std::move(bytes);
  constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (absl::StartsWith(text_, kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
  if (absl::Status kind = CheckIsDelimitedText(text_); !kind.ok()) return kind;

  DelimitedReader reader(text_);
  TextRow first;
  if (!reader.Next(first) && reader.status().ok()) {
    return absl::InvalidArgumentError("the file is empty; give one with a row for each entity");
  }
  has_header_ = !options.columns;
  names_ = options.columns.value_or(first.cells);
  const absl::StatusOr<ColumnMap> map = MapColumns(names_, options.choices);
  if (has_header_ && !map.ok()) {
    if (absl::Status top = CheckNoHeaderFollows(reader, options.choices); !top.ok()) return top;
  }
  if (!reader.status().ok() || !map.ok() || first.cells.size() != names_.size()) {
    // Another separator would be the real cause of any of these.
    if (absl::Status separator = CheckSeparator(text_); !separator.ok()) return separator;
  }
  if (!reader.status().ok()) return reader.status();
  if (map.ok()) map_ = *map;
  return map.status();
}

absl::Status EntityFile::ForEach(const std::string& activity, const WorldInfo* world,
                                 absl::FunctionRef<absl::Status(const FileEntity&)> visit) const {
  ProgressBar bar(activity, text_.size());
  DelimitedReader reader(text_);
  RowParser parser(names_, map_, world);
  TextRow row;
  if (has_header_) reader.Next(row);
  while (reader.Next(row)) {
    const absl::StatusOr<FileEntity> entity = parser.Parse(row);
    if (!entity.ok()) return Named(entity.status());
    if (absl::Status visited = visit(*entity); !visited.ok()) return visited;
    bar.Update(text_.size() - reader.bytes_left());
  }
  return reader.status().ok() ? absl::OkStatus() : Named(reader.status());
}

absl::Status EntityFile::Named(const absl::Status& fault) const {
  return {fault.code(), absl::StrCat(name_, ": ", fault.message())};
}

}  // namespace nearfield::cli
