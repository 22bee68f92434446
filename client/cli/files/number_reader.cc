#include "client/cli/files/number_reader.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/file_row.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

DecimalMark Other(DecimalMark mark) {
  return mark == DecimalMark::kPoint ? DecimalMark::kComma : DecimalMark::kPoint;
}

absl::string_view Name(DecimalMark mark) { return mark == DecimalMark::kPoint ? "point" : "comma"; }

// Thousands are set apart before the decimal mark, so the last one is the only candidate.
std::optional<DecimalMark> LastMark(absl::string_view text) {
  const size_t last = text.find_last_of(".,");
  if (last == absl::string_view::npos) return std::nullopt;
  return static_cast<DecimalMark>(text[last]);
}

// Whether `whole` is such as "-12 345 678", with `gap` for the spaces.
bool IsInThousands(absl::string_view whole, char gap) {
  if (whole.find_first_of("+-") == 0) whole.remove_prefix(1);
  const std::vector<absl::string_view> groups = absl::StrSplit(whole, gap);
  if (groups.front().empty() || groups.front().size() > 3 || whole.front() == '0') return false;
  const auto three_digits = [](absl::string_view group) {
    return group.size() == 3 && std::all_of(group.begin(), group.end(), absl::ascii_isdigit);
  };
  return groups.size() > 1 && std::all_of(groups.begin() + 1, groups.end(), three_digits);
}

std::optional<double> ParseWith(DecimalMark mark, absl::string_view text) {
  if (mark == DecimalMark::kPoint) {
    if (const std::optional<double> plain = ParseNumber(text)) return plain;
  }
  // The minus sign, three narrow or no-break spaces, and the apostrophe of typography.
  std::string number = absl::StrReplaceAll(
      text, {{"\u2212", "-"}, {"\u00A0", " "}, {"\u2009", " "}, {"\u202F", " "}, {"\u2019", "'"}});
  absl::StripAsciiWhitespace(&number);
  const size_t at = std::min(number.find(static_cast<char>(mark)), number.size());
  std::string whole = number.substr(0, at);
  std::string fraction = number.substr(at);
  for (const char gap : {static_cast<char>(Other(mark)), ' ', '\''}) {
    if (!absl::StrContains(whole, gap)) continue;
    if (!IsInThousands(whole, gap)) return std::nullopt;
    std::erase(whole, gap);
  }
  if (!fraction.empty()) fraction.front() = '.';
  return ParseNumber(whole + fraction);
}

// Nothing, unless `text` can only be read one way.
std::optional<DecimalMark> MarkShownBy(absl::string_view text) {
  const std::optional<DecimalMark> mark = LastMark(text);
  return mark && ParseWith(*mark, text) && !ParseWith(Other(*mark), text) ? mark : std::nullopt;
}

absl::Status NoNumber(absl::string_view text) {
  for (const DecimalMark mark : {DecimalMark::kPoint, DecimalMark::kComma}) {
    const std::optional<double> number = ParseWith(mark, text);
    if (number && std::isfinite(*number)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "has a %s that does not fit the file's other numbers; if it means %s, give --decimal %s "
          "and write them all that way",
          Name(LastMark(text).value_or(mark)), FormatNumber(*number), Name(mark)));
    }
  }
  return absl::InvalidArgumentError("is not a finite number; write a plain one, such as -1234.5");
}

}  // namespace

bool LooksLikeNumber(absl::string_view text) {
  return ParseWith(DecimalMark::kPoint, text) || ParseWith(DecimalMark::kComma, text);
}

void NumberReader::Learn(absl::string_view text) {
  const std::optional<DecimalMark> shown = MarkShownBy(text);
  if (stated_ || !shown) return;
  lead_ += shown == mark_ ? 1 : -1;
  if (lead_ >= 0) return;
  mark_ = shown;
  lead_ = 1;
}

absl::StatusOr<double> NumberReader::Read(absl::string_view text) {
  if (!mark_) mark_ = MarkShownBy(text);
  const std::optional<DecimalMark> last = LastMark(text);
  const DecimalMark mark = stated_ ? mark_.value_or(DecimalMark::kPoint)  //
                                   : last.value_or(DecimalMark::kPoint);
  const std::optional<double> number = ParseWith(mark, text);
  if (!number || !std::isfinite(*number)) return NoNumber(text);
  if (!last || mark_ == mark) return *number;
  if (!mark_ && mark == DecimalMark::kPoint && point_is_usual_) {
    mark_ = mark;
    return *number;
  }

  // Thousands with no decimals after them are never taken on trust, since "47.123" is also what a
  // spreadsheet leaves of a coordinate that it could not read.
  const std::optional<double> thousands = ParseWith(Other(mark), text);
  if (!thousands) return NoNumber(text);
  const absl::Status ambiguous = absl::InvalidArgumentError(absl::StrFormat(
      "is %s with --decimal %s, and %s with --decimal %s; give one of those", FormatNumber(*number),
      Name(mark), FormatNumber(*thousands), Name(Other(mark))));
  return OfWholeFile(ambiguous);
}

absl::StatusOr<double> NumberReader::ReadAmount(absl::string_view text) {
  const std::optional<double> number = mark_ && lead_ > 0 ? ParseWith(*mark_, text) : std::nullopt;
  return number && std::isfinite(*number) ? *number : Read(text);
}

std::optional<uint64_t> NumberReader::ReadInteger(absl::string_view text) const {
  if (!has_decimal_commas()) return ParseIntegerId(text);
  return ParseIntegerId(absl::StrReplaceAll(text, {{",", "."}, {".", ","}}));
}

}  // namespace nearfield::cli
