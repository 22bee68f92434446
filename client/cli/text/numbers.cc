#include "client/cli/text/numbers.h"

#include <array>
#include <charconv>
#include <cmath>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace nearfield::cli {
namespace {

template <typename Number, typename Form>
std::optional<Number> ParseWhole(absl::string_view text, Form form) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, form);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

absl::string_view ConsumeDigits(absl::string_view& text) {
  const absl::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<double> ParseNumber(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (!absl::StartsWith(text, "+-")) absl::ConsumePrefix(&text, "+");
  return ParseWhole<double>(text, std::chars_format::general);
}

std::optional<uint64_t> ParseMask(absl::string_view text) {
  if (absl::StartsWithIgnoreCase(text, "0x")) return ParseWhole<uint64_t>(text.substr(2), 16);
  if (absl::StartsWithIgnoreCase(text, "0b")) return ParseWhole<uint64_t>(text.substr(2), 2);
  return ParseWhole<uint64_t>(text, 10);
}

// Works on the digits, since a double cannot hold every 64-bit id.
std::optional<uint64_t> ParseIntegerId(absl::string_view text) {
  const absl::string_view whole = ConsumeDigits(text);
  if (whole.empty() || (whole.size() > 1 && whole.front() == '0')) return std::nullopt;
  if (text.empty()) return ParseWhole<uint64_t>(whole, 10);

  if (!absl::ConsumePrefix(&text, ".")) return std::nullopt;
  const absl::string_view fraction = ConsumeDigits(text);
  std::optional<size_t> exponent = 0;
  if (!text.empty()) {
    if (!absl::StartsWithIgnoreCase(text, "e+")) return std::nullopt;
    exponent = ParseWhole<size_t>(text.substr(2), 10);
  }
  if (fraction.empty() || !exponent || *exponent > fraction.size() ||
      fraction.find_first_not_of('0', *exponent) != absl::string_view::npos) {
    return std::nullopt;
  }
  return ParseWhole<uint64_t>(absl::StrCat(whole, fraction.substr(0, *exponent)), 10);
}

std::string FormatNumber(double value) {
  // Some JSON readers take "-0" for an integer, and lose its sign.
  if (value == 0 && std::signbit(value)) return "-0.0";
  // Left to choose, to_chars would write 100000 as 1e+05.
  const double size = std::abs(value);
  const bool plain = size == 0 || (size >= 1e-5 && size <= 1e15);
  std::array<char, 32> text{};
  const auto result =
      std::to_chars(text.data(), text.data() + text.size(), value,
                    plain ? std::chars_format::fixed : std::chars_format::scientific);
  return {text.data(), result.ptr};
}

}  // namespace nearfield::cli
