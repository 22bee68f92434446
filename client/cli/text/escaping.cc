#include "client/cli/text/escaping.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <cwchar>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

constexpr absl::string_view kBase64Prefix = "base64:";

struct Character {
  UChar32 code;  // Negative for bytes that are not UTF-8.
  absl::string_view bytes;
};

Character ConsumeCharacter(absl::string_view& text) {
  size_t size = 0;
  UChar32 code = 0;
  U8_NEXT(text.data(), size, text.size(), code);
  const Character character = {code, text.substr(0, size)};
  text.remove_prefix(size);
  return character;
}

// Besides C0 and C1, this covers the characters that break a line or reverse the rest of it.
bool IsControl(UChar32 code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Apostrophes are skipped so that text which only looks guarded gets one more, and decoding can
// always take exactly one away.
bool NeedsApostrophe(absl::string_view text, CellKind kind) {
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  return text.find_first_of("=+-@") == 0 || absl::StartsWith(text, kBase64Prefix) ||
         (kind == CellKind::kStringId && ParseIntegerId(text).has_value());
}

}  // namespace

bool IsUtf8(absl::string_view bytes) {
  while (!bytes.empty()) {
    if (ConsumeCharacter(bytes).code < 0) return false;
  }
  return true;
}

std::string Printable(absl::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character character = ConsumeCharacter(bytes);
    if (character.code < 0 || IsControl(character.code)) {
      absl::StrAppend(&text, absl::CHexEscape(character.bytes));
    } else {
      absl::StrAppend(&text, character.bytes);
    }
  }
  return text;
}

std::string Quoted(absl::string_view bytes) {
  constexpr int kMostCharacters = 80;
  absl::string_view rest = bytes;
  for (int i = 0; i < kMostCharacters && !rest.empty(); ++i) ConsumeCharacter(rest);
  bytes.remove_suffix(rest.size());
  return absl::StrCat("\"", Printable(bytes), rest.empty() ? "\"" : "...\"");
}

std::string QuotedList(const std::vector<std::string>& values) {
  const size_t shown = std::min<size_t>(values.size(), 20);
  std::string list;
  for (size_t i = 0; i < shown; ++i) absl::StrAppend(&list, i == 0 ? "" : ", ", Quoted(values[i]));
  if (shown < values.size()) absl::StrAppend(&list, " and ", values.size() - shown, " more");
  return list;
}

std::string Counted(size_t count, absl::string_view one, absl::string_view many) {
  return absl::StrCat(count, " ", count == 1 ? one : many);
}

size_t DisplayWidth(absl::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    // Outside a UTF-8 locale, wcwidth knows only ASCII.
    const int columns = wcwidth(static_cast<wchar_t>(ConsumeCharacter(text).code));
    width += columns < 0 ? 1 : static_cast<size_t>(columns);
  }
  return width;
}

std::string JsonString(absl::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const Character character = ConsumeCharacter(text);
    if (IsControl(character.code)) {
      absl::StrAppendFormat(&json, "\\u%04x", character.code);
    } else {
      if (character.code == '"' || character.code == '\\') json += '\\';
      absl::StrAppend(&json, character.bytes);
    }
  }
  return json + '"';
}

std::string EncodeCell(absl::string_view bytes, CellKind kind) {
  for (absl::string_view rest = bytes; !rest.empty();) {
    const UChar32 code = ConsumeCharacter(rest).code;
    if (code < 0 || IsControl(code)) return absl::StrCat(kBase64Prefix, absl::Base64Escape(bytes));
  }
  return absl::StrCat(NeedsApostrophe(bytes, kind) ? "'" : "", bytes);
}

std::optional<std::string> DecodeCell(absl::string_view cell, CellKind kind) {
  if (absl::ConsumePrefix(&cell, kBase64Prefix)) {
    std::string bytes;
    if (!absl::Base64Unescape(cell, &bytes)) return std::nullopt;
    return bytes;
  }
  if (NeedsApostrophe(cell, kind)) absl::ConsumePrefix(&cell, "'");
  return std::string{cell};
}

std::string CsvField(absl::string_view cell) {
  // In many locales a spreadsheet splits at semicolons, and a formula could start after one.
  if (cell.find_first_of(",;\"\t\r\n") == absl::string_view::npos && !absl::StartsWith(cell, " ") &&
      !absl::EndsWith(cell, " ")) {
    return std::string{cell};
  }
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

}  // namespace nearfield::cli
