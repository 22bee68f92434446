#include "client/cli/files/file_kind.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace nearfield::cli {
namespace {

struct Signature {
  absl::string_view start;
  absl::string_view kind_and_way_out;
};

constexpr std::array<Signature, 11> kSignatures = {{
    {"\x1F\x8B", "compressed with gzip; pipe it through zcat, and give - as the file"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it through zstdcat, and give - as the file"},
    {"\3757zXZ", "compressed with xz; pipe it through xzcat, and give - as the file"},
    {"BZh91AY", "compressed with bzip2; pipe it through bzcat, and give - as the file"},
    {"PK\x03\x04", "a workbook or a zip archive; save the sheet as CSV, or unpack the archive"},
    {"\xD0\xCF\x11\xE0", "a workbook; save the sheet as CSV"},
    {"PAR1\x15", "Parquet; save it as CSV"},
    {"SQLite format 3", "a GeoPackage or another SQLite database; save it as CSV or GeoJSON"},
    {{"\0\0\x27\x0A", 4}, "a shapefile; save it as GeoJSON"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the real one with `git lfs pull`"},
    {"<", "XML or HTML; save it as CSV or GeoJSON"},
}};

absl::Status Unreadable(absl::string_view kind_and_way_out) {
  return absl::FailedPreconditionError(absl::StrCat("the file is ", kind_and_way_out));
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
  for (const Signature& signature : kSignatures) {
    if (absl::StartsWith(start, signature.start)) return Unreadable(signature.kind_and_way_out);
  }
  const size_t nul = start.substr(0, start.find_first_of("\r\n")).find('\0');
  if (nul != absl::string_view::npos) {
    return Unreadable(absl::StrCat("binary, or UTF-16 with no byte-order mark; for that, give ",
                                   "--encoding utf-16", nul % 2 == 0 ? "be" : "le"));
  }
  return StartsLikeJson(start) ? FileKind::kJson : FileKind::kTable;
}

}  // namespace nearfield::cli
