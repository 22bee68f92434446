// The frames of one file, which are all numbers, all dates or all times of day. Whether 01/02/2024
// is in January is known only once every row has been seen.
//
//   Timeline timeline(std::nullopt);
//   absl::StatusOr<ByDateOrder> row = timeline.AddMoment("01/02/2024", /*line=*/2);
//   timeline.AddMoment("13/02/2024", /*line=*/3).IgnoreError();
//   if (timeline.Settle().ok()) Use(timeline.FrameOf(*row));  // In February.
//
// Not thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/frames/moment.h"

namespace nearfield::cli {

class Timeline {
 public:
  explicit Timeline(std::optional<DateOrder> stated) : stated_(stated) {}

  // For each row. An error's message goes on from the quoted text.
  absl::Status AddNumber() { return Add(Kind::kNumber); }
  absl::StatusOr<ByDateOrder> AddMoment(absl::string_view text, size_t line);

  // After the last row. Fails if the frames could be meant in several ways.
  absl::Status Settle();

  bool has_moments() const { return kind_.value_or(Kind::kNumber) != Kind::kNumber; }
  // The order of its dates, if they could have had another.
  std::optional<DateOrder> chosen_order() const;

  double FrameOf(const ByDateOrder& readings) const {
    return readings[static_cast<size_t>(order_)];
  }
  // The frame that the value of --until stands for.
  absl::StatusOr<double> ReadUntil(absl::string_view text, bool decimal_commas) const;
  std::string Format(double frame) const;

 private:
  enum class Kind { kNumber, kDate, kTimeOfDay };

  // The first row that showed something.
  struct Witness {
    // Such as `line 7 has "13/02/2024"`.
    std::string Says() const;

    size_t line;
    std::string text;
  };

  absl::Status Add(Kind kind);
  bool Allows(DateOrder order) const;
  absl::Status SettleOrder();
  absl::Status CheckYearIsLast() const;
  absl::Status WrongUntil(absl::string_view text, absl::string_view fault) const;

  std::optional<DateOrder> stated_;
  DateOrder order_ = DateOrder::kDayFirst;
  std::optional<Kind> kind_;
  MomentParser parser_;
  double last_time_of_day_ = 0;
  std::optional<Witness> first_;
  std::array<std::optional<Witness>, kDateOrders.size()> against_;
  // Dates that differ between the order of this index and the next one.
  std::array<std::optional<Witness>, kDateOrders.size()> differing_;
  // Whether any date has slashes or dots, and the first and the last moment in each order.
  bool slashed_ = false;
  ByDateOrder earliest_{};
  ByDateOrder latest_{};
  std::optional<Witness> with_offset_;
  std::optional<Witness> without_zone_;
  std::optional<Witness> past_midnight_;
};

// Whether --until could take `text` for some file.
bool LooksLikeFrame(absl::string_view text);

}  // namespace nearfield::cli
