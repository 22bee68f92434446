#include "server/limits/checks.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace nearfield::server {

std::string Number(double value) {
  if (std::isnan(value)) return "NaN";
  std::array<char, 32> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::string Size(size_t bytes) {
  if (bytes < 1024) return Text(bytes, " bytes");
  const double kib = static_cast<double>(bytes) / 1024;
  return kib < 1024 ? absl::StrFormat("%.4g KiB", kib) : absl::StrFormat("%.5g MiB", kib / 1024);
}

std::string Quoted(std::string_view text) {
  constexpr size_t kMostShown = 128;
  size_t shown = std::min(text.size(), kMostShown);
  // Not in the middle of a UTF-8 character.
  while (shown > 0 && shown < text.size() && (text[shown] & 0xc0) == 0x80) --shown;
  return Text('"', absl::Utf8SafeCEscape({text.data(), shown}), shown < text.size() ? "..." : "",
              '"');
}

absl::Status CheckValue(std::string_view field, double value, const Interval& legal) {
  if (legal.Holds(value)) return absl::OkStatus();
  if (std::isnan(value)) return Invalid(field, " is NaN");
  return Invalid(field, " is ", Number(value), ", but must be ", legal.rule);
}

absl::Status CheckLength(std::string_view field, size_t size, size_t rows) {
  if (size == rows) return absl::OkStatus();
  return Invalid(field, " has ", size, size == 1 ? " value" : " values", " for ", rows,
                 rows == 1 ? " row" : " rows");
}

absl::Status AnswerTooLarge(std::string_view size, size_t limit, std::string_view advice) {
  return absl::ResourceExhaustedError(Text("the answer would take ", size, ", over the limit of ",
                                           Size(limit), " (--max-answer-size); ", advice));
}

}  // namespace nearfield::server
