// Dates and times as people and their programs write them.
//
//   MomentParser parser;
//   parser.Parse("2020-06-30T00:30:00Z")->In(DateOrder::kDayFirst);  // 1593477000
//   parser.Parse("6/30/20 12:30 AM")->In(DateOrder::kDayFirst);      // NaN: there is no month 30.
//
// Not thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace nearfield::cli {

// How a date such as 01-02-03 is read.
enum class DateOrder { kDayFirst, kMonthFirst, kYearFirst };

inline constexpr std::array kDateOrders = {DateOrder::kDayFirst, DateOrder::kMonthFirst,
                                           DateOrder::kYearFirst};

// Such as "day-first".
absl::string_view NameOf(DateOrder order);

// A value for each DateOrder, or NaN where the text is no date in that order.
using ByDateOrder = std::array<double, kDateOrders.size()>;

struct Moment {
  double In(DateOrder order) const { return seconds[static_cast<size_t>(order)]; }

  // Since 1970 began, or with no date, since midnight. With no zone, it is taken for UTC.
  ByDateOrder seconds{};
  bool has_date = false;
  // How far its zone is ahead of UTC, if it has one.
  std::optional<double> offset;
};

class MomentParser {
 public:
  std::optional<Moment> Parse(absl::string_view text);

 private:
  // Most rows have the date of the row before.
  std::string last_date_;
  std::optional<ByDateOrder> last_midnight_;
};

// The date of "2020-06-30 00:00:00", as spreadsheets write one. Other text stays as it is.
absl::string_view WithoutMidnight(absl::string_view text);

// As 2020-06-30T00:30:00Z, or 00:30:00.
std::string FormatMoment(double seconds, bool has_date);

}  // namespace nearfield::cli
