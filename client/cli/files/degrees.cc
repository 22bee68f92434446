#include "client/cli/files/degrees.h"

#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

// Degrees, minutes and seconds, of which only the last may have decimals.
std::optional<double> SumOfParts(absl::string_view text) {
  const std::vector<absl::string_view> parts =
      absl::StrSplit(text, absl::ByAnyChar("*'\": "), absl::SkipEmpty());
  // Seconds with no minutes before them would be taken for those.
  if (parts.empty() || parts.size() > 3 || (parts.size() < 3 && absl::StrContains(text, '"'))) {
    return std::nullopt;
  }
  double sum = 0;
  double unit = 1;
  for (const absl::string_view& part : parts) {
    const std::optional<double> number = ParseNumber(part);
    const absl::string_view legal = &part == &parts.back() ? "0123456789." : "0123456789";
    // NMEA runs degrees and minutes together, as in 0012.5.
    if (!number || part.find_first_not_of(legal) != absl::string_view::npos ||
        part.substr(0, part.find('.')).size() > 3 || (unit > 1 && *number > 60)) {
      return std::nullopt;
    }
    sum += *number / unit;
    unit *= 60;
  }
  return sum;
}

// With * for the degree sign, plain quotes, and letters for hemispheres.
std::string PlainAngle(absl::string_view text) {
  std::string plain = absl::StrReplaceAll(
      absl::AsciiStrToUpper(text), {{"NORTH", "N"}, {"SOUTH", "S"}, {"EAST", "E"}, {"WEST", "W"}});
  const auto replace = [&](std::initializer_list<absl::string_view> marks, absl::string_view by) {
    for (const absl::string_view mark : marks) absl::StrReplaceAll({{mark, by}}, &plain);
  };
  replace({"°", "º", "˚", "\xB0", "DEGREES", "DEG"}, "*");
  replace({"′", "’", "‘", "´", "`", "ʹ", "ʼ"}, "'");
  replace({"″", "”", "“", "˝", "ʺ", "''"}, "\"");
  return absl::StrReplaceAll(plain, {{",", "."}, {"\u2212", "-"}, {"\u00A0", " "}});
}

}  // namespace

std::optional<int> SignOfHemisphere(absl::string_view text, absl::string_view hemispheres) {
  const std::string plain = PlainAngle(text);
  if (plain.size() != 1 || !absl::StrContains(hemispheres, plain)) return std::nullopt;
  return plain.front() == hemispheres.front() ? 1 : -1;
}

std::optional<double> ParseDegrees(absl::string_view text, absl::string_view hemispheres) {
  if (absl::StrContains(text, '*')) return std::nullopt;
  const std::string plain = PlainAngle(text);
  absl::string_view rest = absl::StripAsciiWhitespace(plain);
  const auto consume = [&](absl::string_view letter) {
    return absl::ConsumeSuffix(&rest, letter) || absl::ConsumePrefix(&rest, letter);
  };
  bool negative = consume(hemispheres.substr(1));
  if (!negative && !consume(hemispheres.substr(0, 1))) {
    if (!absl::StrContains(rest, '*')) return std::nullopt;
    negative = absl::ConsumePrefix(&rest, "-");
    if (!negative) absl::ConsumePrefix(&rest, "+");
  }
  const std::optional<double> size = SumOfParts(rest);
  return size && negative ? -*size : size;
}

}  // namespace nearfield::cli
