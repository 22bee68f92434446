// Watches the dates beside a file's times. Times that start again each day, played without their
// dates, would be out of order.
//
//   Days days(std::nullopt, /*named=*/false);
//   days.AddNumber("2020-06-30", "2300", /*line=*/2);
//   days.AddNumber("2020-07-01", "0100", /*line=*/3);
//   if (days.joined() && days.all_clocks()) Use(days.timeline());
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "client/cli/files/file_row.h"
#include "client/cli/files/frames/moment.h"
#include "client/cli/files/frames/timeline.h"

namespace nearfield::cli {

class Days {
 public:
  // `named` says that the user has chosen the column of dates.
  Days(std::optional<DateOrder> order, bool named) : timeline_(order), joined_(named) {}

  // For a time that is a number. Gives its moment, if it is a time of day such as 0930 or 093000.
  std::optional<ByDateOrder> AddNumber(absl::string_view date, absl::string_view time, size_t line);

  // Whether the numbers need their dates, and whether they can all be joined to them.
  bool joined() const { return joined_; }
  bool all_clocks() const { return all_clocks_; }
  const Timeline& timeline() const { return timeline_; }

  // For a time with no column of dates. Gives one of `columns` that may hold dates after all, once
  // it differs from the first row.
  std::optional<size_t> FindChangingDate(const FileRow& row, const std::vector<std::string>& names,
                                         const std::vector<size_t>& columns);

 private:
  Timeline timeline_;
  bool joined_;
  bool all_clocks_ = true;
  std::string first_date_;
  size_t digits_ = 0;
  // The names of such columns, with their first values.
  std::optional<std::vector<std::pair<std::string, std::string>>> watched_;
};

}  // namespace nearfield::cli
