#include "client/cli/text/wkt.h"

#include <array>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

absl::string_view WithoutSrid(absl::string_view head) {
  return absl::StartsWith(head, "SRID=") ? head.substr(head.find(';') + 1) : head;
}

}  // namespace

std::string WktHead(absl::string_view text) {
  const size_t bracket = text.find('(');
  std::string head = absl::AsciiStrToUpper(text.substr(0, bracket));
  std::erase_if(head, absl::ascii_isspace);
  constexpr std::array kKinds = {"POINT", "LINESTRING", "POLYGON", "GEOMETRYCOLLECTION"};
  const absl::string_view type = absl::StripPrefix(WithoutSrid(head), "MULTI");
  const bool has_kind =
      absl::c_any_of(kKinds, [&](const char* kind) { return absl::StartsWith(type, kind); });
  return has_kind && (bracket != absl::string_view::npos || head.ends_with("EMPTY")) ? head : "";
}

std::optional<Point> ParseWktPoint(absl::string_view text) {
  const std::string head = WktHead(text);
  const absl::string_view kind = WithoutSrid(head);
  if (kind != "POINT" && kind != "POINTZ") return std::nullopt;
  absl::string_view inside = absl::StripAsciiWhitespace(text.substr(text.find('(') + 1));
  if (!absl::ConsumeSuffix(&inside, ")")) return std::nullopt;
  std::vector<double> numbers;
  for (const absl::string_view word : absl::StrSplit(inside, ' ', absl::SkipEmpty())) {
    const std::optional<double> number = ParseNumber(word);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  if (numbers.size() == 2) return Point{numbers[0], numbers[1]};
  if (numbers.size() == 3) return Point{numbers[0], numbers[1], numbers[2]};
  return std::nullopt;
}

}  // namespace nearfield::cli
