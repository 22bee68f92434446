#include "client/cli/files/file_kind.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/files/delimited_reader.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

struct Signature {
  absl::string_view start;
  absl::string_view kind;
};

constexpr std::array<Signature, 7> kSignatures = {{
    {"\xFF\xFE", "UTF-16 or UTF-32 text"},
    {"\xFE\xFF", "UTF-16 text"},
    {"\x1F\x8B", "compressed with gzip"},
    {"PK\x03\x04", "a workbook or a zip archive"},
    {"{", "JSON"},
    {"[", "JSON"},
    {"<", "XML or HTML"},
}};

absl::Status Unreadable(absl::string_view kind) {
  return absl::InvalidArgumentError(
      absl::StrCat("the file is ", kind, "; save it as comma- or tab-separated UTF-8 text"));
}

}  // namespace

absl::Status CheckIsDelimitedText(absl::string_view bytes) {
  const absl::string_view first_line = FirstLine(bytes);
  for (const Signature& signature : kSignatures) {
    if (absl::StartsWith(first_line, signature.start)) return Unreadable(signature.kind);
  }
  if (absl::StrContains(bytes, '\0')) return Unreadable("binary or UTF-16, as it holds NUL bytes");
  return absl::OkStatus();
}

absl::Status CheckSeparator(absl::string_view text) {
  const absl::string_view line = FirstLine(text);
  const auto count = [line](char c) { return std::count(line.begin(), line.end(), c); };
  const auto usual = count(',') + count('\t');
  // With decimal commas, a row of numbers has one more comma than it has semicolons.
  if (count(';') > 0 && count(';') + 1 >= usual) return Unreadable("separated by semicolons");
  if (count('|') > usual) return Unreadable("separated by bars");
  if (usual > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the first line, ", Quoted(line),
      ", has no comma or tab; remove it if it is a title, or put commas or tabs between columns"));
}

}  // namespace nearfield::cli
