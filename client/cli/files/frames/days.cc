#include "client/cli/files/frames/days.h"

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/files/columns/column_name.h"
#include "client/cli/files/number_reader.h"

namespace nearfield::cli {

std::optional<ByDateOrder> Days::AddNumber(absl::string_view date, absl::string_view time,
                                           size_t line) {
  date = WithoutMidnight(date);
  // Beside a date that has a time of its own, a number is something else.
  if (!date.empty() && !absl::StrContains(date, ':')) {
    if (first_date_.empty()) first_date_ = std::string(date);
    joined_ |= date != first_date_;
  }
  // Among six digits, four are what a spreadsheet leaves of 001500.
  if (digits_ == 0) digits_ = time.size();
  all_clocks_ &= time.size() == digits_ && (digits_ == 4 || digits_ == 6) &&
                 absl::c_all_of(time, absl::ascii_isdigit) && !date.empty();
  if (!all_clocks_) return std::nullopt;
  const absl::StatusOr<ByDateOrder> moment =
      timeline_.AddMoment(absl::StrCat(date, " ", time.substr(0, 2), ":", time.substr(2, 2),
                                       digits_ == 6 ? ":" : "", time.substr(4)),
                          line);
  all_clocks_ = moment.ok();
  return moment.ok() ? std::optional(*moment) : std::nullopt;
}

std::optional<size_t> Days::FindChangingDate(const FileRow& row,
                                             const std::vector<std::string>& names,
                                             const std::vector<size_t>& columns) {
  if (!watched_) {
    watched_.emplace();
    for (const size_t i : columns) {
      const absl::string_view text = WithoutMidnight(row.cells[i].text);
      if (absl::StrContains(text, ':')) continue;
      if (HasWord(names[i], "date day doy") ||
          (!LooksLikeNumber(text) && MomentParser().Parse(text))) {
        watched_->emplace_back(names[i], row.cells[i].text);
      }
    }
  }
  for (const auto& [name, first] : *watched_) {
    for (const size_t i : columns) {
      if (names[i] == name && row.cells[i].text != first) return i;
    }
  }
  return std::nullopt;
}

}  // namespace nearfield::cli
