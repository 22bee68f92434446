#include "client/cli/text/escaping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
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
constexpr uint32_t kNotUtf8 = UINT32_MAX;

struct Character {
  uint32_t code;  // kNotUtf8 for a stray byte.
  absl::string_view bytes;
};

Character FirstCharacter(absl::string_view text) {
  const Character stray{kNotUtf8, text.substr(0, 1)};
  const auto lead = static_cast<uint8_t>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return {lead, stray.bytes};
  if (length == 1 || length > 4 || length > text.size()) return stray;

  uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<uint8_t>(next);
    if (std::countl_one(byte) != 1) return stray;
    code = (code << 6U) | (byte & 0x3FU);
  }
  constexpr std::array<uint32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeastOfLength[length] || code > 0x10FFFF || surrogate) return stray;
  return {code, text.substr(0, length)};
}

Character ConsumeCharacter(absl::string_view& text) {
  const Character character = FirstCharacter(text);
  text.remove_prefix(character.bytes.size());
  return character;
}

// Besides C0 and C1, this covers the characters that break a line or reverse the rest of it.
bool IsControl(uint32_t code) {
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
    if (ConsumeCharacter(bytes).code == kNotUtf8) return false;
  }
  return true;
}

std::string Printable(absl::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character character = ConsumeCharacter(bytes);
    if (character.code == kNotUtf8 || IsControl(character.code)) {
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
  if (Printable(bytes) != bytes) return absl::StrCat(kBase64Prefix, absl::Base64Escape(bytes));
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
