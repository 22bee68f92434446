#include "client/cpp/src/checks.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace nearfield::internal {

bool IsUtf8(std::string_view text) {
  // By the length of its encoding, the least code point that needs so many bytes.
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const size_t length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4 || length - 1 > text.size() - i) return false;
    char32_t code = lead & (0x7F >> length);
    for (const size_t end = i + length - 1; i < end; ++i) {
      if ((text[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3F);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < kLeast[length] || code > 0x10FFFF || surrogate) return false;
  }
  return true;
}

std::string SendableName(std::string_view name) {
  std::string text(name);
  if (IsUtf8(text)) return text;
  return absl::CHexEscape(text);
}

const char* StringIdFault(std::string_view id) {
  if (id.empty()) return "the id is empty";
  if (id.size() > kMaxStringIdLength) return "the id is longer than 128 bytes";
  return IsUtf8(id) ? nullptr : "the id is not UTF-8";
}

absl::Status RowError(size_t row, const std::string& why) {
  return absl::InvalidArgumentError(absl::StrCat("row ", row, ": ", why));
}

absl::Status CheckTwins(const char* for_all, bool given, const char* for_each, size_t size,
                        size_t rows) {
  if (size == 0) return absl::OkStatus();
  if (size != rows) {
    return absl::InvalidArgumentError(absl::StrCat("there are ", size, " ", for_each, " for ", rows,
                                                   " queries; give one for each"));
  }
  if (!given) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("give ", for_all, " or ", for_each, ", not both"));
}

absl::Status CheckWriterName(std::string_view name) {
  constexpr size_t kMaxNameLength = 64;
  const auto legal = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= kMaxNameLength && name.front() != '.' &&
      std::all_of(name.begin(), name.end(), legal)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "a writer's name is 1 to 64 of A-Za-z0-9._-, not starting with a dot, but got \"",
      absl::CHexEscape(std::string(name.substr(0, 2 * kMaxNameLength))), "\""));
}

}  // namespace nearfield::internal
