#include "client/cli/files/file_kind.h"

#include <magic.h>

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace nearfield::cli {
namespace {

// What file(1) calls it, such as "gzip compressed data", or "data" if it does not know.
std::string NameOfFormat(absl::string_view start) {
  const std::unique_ptr<magic_set, decltype(&magic_close)> magic(magic_open(MAGIC_NONE),
                                                                 magic_close);
  magic_load(magic.get(), nullptr);
  const char* const found = magic_buffer(magic.get(), start.data(), start.size());
  const std::string name = found == nullptr ? "data" : found;
  return name.substr(0, name.find(','));
}

// A brace or a bracket alone proves nothing: a table may start with a GUID or "[Export]".
bool StartsLikeJson(absl::string_view text) {
  while (absl::StartsWith(text, "//") || absl::StartsWith(text, "#") ||
         absl::StartsWith(text, "```")) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    text = absl::StripLeadingAsciiWhitespace(text);
  }
  const auto then_one_of = [&](absl::string_view characters) {
    return absl::StripLeadingAsciiWhitespace(text).find_first_of(characters) == 0;
  };
  if (absl::ConsumePrefix(&text, "{")) return then_one_of("\"'}/");
  if (absl::ConsumePrefix(&text, "[")) return then_one_of("{[]/");
  return absl::StartsWith(text, "\x1E");
}

}  // namespace

absl::StatusOr<FileKind> KindOf(absl::string_view start) {
  const absl::string_view line = start.substr(0, start.find_first_of("\r\n"));
  if (absl::StartsWith(line, "version https://git-lfs")) {
    return absl::FailedPreconditionError(
        "the file is a Git LFS pointer; fetch the real one with `git lfs pull`");
  }
  const auto is_binary = [](unsigned char c) { return c < '\t' || (c > '\r' && c < '\x1A'); };
  const bool markup = absl::StartsWith(line, "<");
  const std::string format =
      markup || std::ranges::any_of(line, is_binary) ? NameOfFormat(start) : "text";
  if (!markup && absl::StrContains(format, "text") && !absl::StrContains(line, '\0')) {
    return StartsLikeJson(start) ? FileKind::kJson : FileKind::kTable;
  }
  if (format == "data") {
    return absl::FailedPreconditionError(
        absl::StrCat("the file is binary, or UTF-16 with no byte-order mark; save a workbook as "
                     "CSV, or for UTF-16 give --encoding utf-16",
                     line.find('\0') % 2 == 0 ? "be" : "le"));
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the file is no table or JSON (", format,
                   "); save a workbook or another format as CSV or GeoJSON, "
                   "and pipe a compressed file through zcat or the like, with - as the file"));
}

}  // namespace nearfield::cli
