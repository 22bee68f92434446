#include "client/cli/files/frames/moment.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"

namespace nearfield::cli {
namespace {

constexpr absl::string_view kDigits = "0123456789";
constexpr size_t kNowhere = absl::string_view::npos;

// Since 1970 began, by the first format that fits.
std::optional<double> SecondsOf(absl::string_view text,
                                std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    absl::Time time;
    if (absl::ParseTime(format, text, &time, nullptr)) {
      return absl::ToDoubleSeconds(time - absl::UnixEpoch());
    }
  }
  return std::nullopt;
}

// "TUE, JUNE 30TH 2020" becomes "JUNE-30-2020".
std::string DashedDate(absl::string_view date) {
  std::vector<absl::string_view> words;
  for (absl::string_view word :
       absl::StrSplit(date, absl::ByAnyChar("-/., _"), absl::SkipEmpty())) {
    if (word == "AT" || word == "OF" || SecondsOf(word, {"%a"})) continue;
    if (absl::ascii_isdigit(word.front())) {
      for (const char* ending : {"ST", "ND", "RD", "TH", "T"}) absl::ConsumeSuffix(&word, ending);
    }
    words.push_back(word == "SEPT" ? "SEP" : word);
  }
  return absl::StrJoin(words, "-");
}

std::optional<ByDateOrder> MidnightOf(absl::string_view text) {
  const std::string date = DashedDate(text);
  if (const std::optional<double> clear = SecondsOf(
          date, {"%E4Y-%m-%d", "%E4Y-%m", "%E4Y-%b-%d", "%d-%b-%E4Y", "%b-%d-%E4Y", "%d-%b-%y",
                 "%b-%d-%y", "%d%b%E4Y", date.size() == 8 ? "%E4Y%m%d" : "%d%b%y"})) {
    return ByDateOrder{*clear, *clear, *clear};
  }
  const std::optional<double> day_first = SecondsOf(date, {"%d-%m-%E4Y", "%d-%m-%y"});
  const std::optional<double> month_first = SecondsOf(date, {"%m-%d-%E4Y", "%m-%d-%y"});
  const std::optional<double> year_first = SecondsOf(date, {"%y-%m-%d"});
  if (!day_first && !month_first && !year_first) return std::nullopt;
  constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
  return ByDateOrder{day_first.value_or(kNone), month_first.value_or(kNone),
                     year_first.value_or(kNone)};
}

std::optional<double> OffsetOf(absl::string_view zone) {
  // Those of North America and Europe, in hours.
  constexpr auto kZones = std::to_array<std::pair<absl::string_view, double>>({
      {"HST", -10},
      {"AKST HDT", -9},
      {"PST AKDT", -8},
      {"MST PDT", -7},
      {"CST MDT", -6},
      {"EST CDT", -5},
      {"AST EDT", -4},
      {"NST", -3.5},
      {"ADT", -3},
      {"NDT", -2.5},
      {"Z UTC GMT WET", 0},
      {"CET MEZ WEST BST", 1},
      {"EET CEST MESZ", 2},
      {"MSK EEST", 3},
  });
  for (const auto& [names, hours] : kZones) {
    for (const absl::string_view name : absl::StrSplit(names, ' ')) {
      if (zone == name) return hours * 3600;
    }
  }
  if (!absl::ConsumePrefix(&zone, "UTC")) absl::ConsumePrefix(&zone, "GMT");
  // A name may follow the offset, as in "+0200 (CEST)".
  const std::optional<double> midnight =
      SecondsOf(zone.substr(0, zone.find_first_of(" [")), {"%Ez"});
  return midnight ? std::optional(-*midnight) : std::nullopt;
}

// The time of day, and its zone.
std::optional<Moment> ClockOf(absl::string_view text) {
  const size_t end = std::min(text.find_first_not_of("0123456789:.,"), text.size());
  const std::string clock = absl::StrReplaceAll(text.substr(0, end), {{",", "."}});
  absl::string_view rest = absl::StripAsciiWhitespace(text.substr(end));
  std::optional<double> seconds;
  if (absl::StartsWith(rest, "AM") || absl::StartsWith(rest, "PM")) {
    seconds = SecondsOf(absl::StrCat(clock, rest.substr(0, 2)), {"%I:%M:%E*S%p", "%I:%M%p"});
    rest = absl::StripAsciiWhitespace(rest.substr(2));
  } else {
    seconds = SecondsOf(clock, {"%H:%M:%E*S", "%H:%M", clock.size() == 4 ? "%H%M" : "%H%M%E*S"});
  }
  const std::optional<double> offset = rest.empty() ? std::nullopt : OffsetOf(rest);
  if (!seconds || (!rest.empty() && !offset)) return std::nullopt;
  Moment moment{.offset = offset};
  moment.seconds.fill(*seconds - offset.value_or(0));
  return moment;
}

// The size of `text`, if it has only a date.
size_t StartOfClock(absl::string_view text) {
  constexpr size_t kCompactDate = 8;  // As in 20200630T003000.
  if (text.find_first_not_of(kDigits) == kCompactDate && text[kCompactDate] == 'T') {
    return kCompactDate + 1;
  }
  const size_t colon = text.find(':');
  if (colon == kNowhere) return text.size();
  const size_t before = text.substr(0, colon).find_last_not_of(kDigits);
  return before == kNowhere ? 0 : before + 1;
}

}  // namespace

absl::string_view NameOf(DateOrder order) {
  constexpr std::array kNames = {"day-first", "month-first", "year-first"};
  return kNames[static_cast<size_t>(order)];
}

std::optional<Moment> MomentParser::Parse(absl::string_view text) {
  const std::string plain =
      absl::StrReplaceAll(absl::AsciiStrToUpper(absl::StripAsciiWhitespace(text)),
                          {{"\u00A0", " "}, {"\u202F", " "}, {"A.M.", "AM"}, {"P.M.", "PM"}});
  std::string date = plain.substr(0, StartOfClock(plain));
  absl::string_view clock = absl::string_view(plain).substr(date.size());
  // date(1) puts the year last.
  if (const size_t last = clock.find_last_not_of(kDigits);
      !date.empty() && last != kNowhere && clock[last] == ' ' && clock.size() - last == 5) {
    absl::StrAppend(&date, clock.substr(last));
    clock = clock.substr(0, last);
  }

  if (date.empty()) return ClockOf(clock);
  std::optional<Moment> moment = clock.empty() ? Moment() : ClockOf(clock);
  if (date != last_date_) {
    last_midnight_ = MidnightOf(date);
    last_date_ = std::move(date);
  }
  if (!moment || !last_midnight_) return std::nullopt;
  moment->has_date = true;
  for (size_t i = 0; i < kDateOrders.size(); ++i) moment->seconds[i] += (*last_midnight_)[i];
  return moment;
}

absl::string_view WithoutMidnight(absl::string_view text) {
  const size_t start = StartOfClock(text);
  if (start == 0 || start == text.size()) return text;
  const std::optional<Moment> clock = MomentParser().Parse(text.substr(start));
  if (!clock || clock->seconds.front() + clock->offset.value_or(0) != 0) return text;
  return text.substr(0, start - 1);
}

std::string FormatMoment(double seconds, bool has_date) {
  // A double holds a date to about a microsecond.
  const absl::Time time = absl::FromUnixMicros(std::llround(seconds * 1e6));
  return absl::FormatTime(has_date ? "%Y-%m-%dT%H:%M:%E*SZ" : "%H:%M:%E*S", time,
                          absl::UTCTimeZone());
}

}  // namespace nearfield::cli
