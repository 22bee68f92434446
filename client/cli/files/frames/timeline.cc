#include "client/cli/files/frames/timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

constexpr double kHalfADay = 12 * 3600;

std::optional<double> ParseFrameNumber(absl::string_view text, bool decimal_commas) {
  const std::optional<double> number =
      ParseNumber(decimal_commas ? absl::StrReplaceAll(text, {{",", "."}}) : text);
  return number && !std::isnan(*number) ? number : std::nullopt;
}

// With slashes or dots, a short year comes last, unless the user says otherwise.
bool IsSlashed(absl::string_view date) {
  const size_t mark = date.find_first_of("-/.:");
  return mark == absl::string_view::npos || date[mark] != '-';
}

}  // namespace

bool LooksLikeFrame(absl::string_view text) {
  return ParseFrameNumber(text, /*decimal_commas=*/true) || MomentParser().Parse(text);
}

std::string Timeline::Witness::Says() const {
  return absl::StrCat("line ", line, " has ", Quoted(text));
}

absl::Status Timeline::Add(Kind kind) {
  if (!kind_) kind_ = kind;
  if (kind_ == kind) return absl::OkStatus();
  constexpr std::array kNames = {"a number", "a date", "a time of day"};
  return absl::InvalidArgumentError(
      absl::StrFormat("is %s, but the first frame is %s; write them all one way",
                      kNames[static_cast<size_t>(kind)], kNames[static_cast<size_t>(*kind_)]));
}

absl::StatusOr<ByDateOrder> Timeline::AddMoment(absl::string_view text, size_t line) {
  const std::optional<Moment> moment = parser_.Parse(text);
  if (!moment) {
    return absl::InvalidArgumentError(
        "is not a finite number, a date or a time; write one like 7, 2024-01-31 18:30:00 or 18:30");
  }
  if (stated_ && std::isnan(moment->In(*stated_))) {
    return absl::InvalidArgumentError(
        absl::StrFormat("is no %s date; mend it, or change --dates", NameOf(*stated_)));
  }
  if (absl::Status alike = Add(moment->has_date ? Kind::kDate : Kind::kTimeOfDay); !alike.ok()) {
    return alike;
  }

  const auto note = [&](std::optional<Witness>& witness, bool shown) {
    if (shown && !witness) witness = Witness{line, std::string(text)};
  };
  const ByDateOrder& seconds = moment->seconds;
  for (size_t i = 0; i < seconds.size(); ++i) {
    note(against_[i], std::isnan(seconds[i]));
    note(differing_[i], seconds[i] != seconds[(i + 1) % seconds.size()]);
    earliest_[i] = first_ ? std::min(earliest_[i], seconds[i]) : seconds[i];
    latest_[i] = first_ ? std::max(latest_[i], seconds[i]) : seconds[i];
  }
  slashed_ |= IsSlashed(text);
  note(with_offset_, moment->offset.value_or(0) != 0);
  note(without_zone_, !moment->offset);
  if (!moment->has_date) {
    const double before = std::exchange(last_time_of_day_, seconds.front());
    note(past_midnight_, first_ && before - seconds.front() > kHalfADay);
  }
  note(first_, true);
  return seconds;
}

absl::Status Timeline::Settle() {
  if (with_offset_ && without_zone_) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s, with a time zone, but %s, with none; give them all one",
                        with_offset_->Says(), without_zone_->Says()));
  }
  if (past_midnight_) {
    return absl::FailedPreconditionError(
        absl::StrCat(past_midnight_->Says(),
                     ", which may be on the next day; name a column of dates with --date, or sort "
                     "the rows by time"));
  }
  return SettleOrder();
}

bool Timeline::Allows(DateOrder order) const {
  if (!stated_ && slashed_ && order == DateOrder::kYearFirst) return false;
  return stated_.value_or(order) == order && !against_[static_cast<size_t>(order)];
}

absl::Status Timeline::SettleOrder() {
  for (size_t i = 0; i < kDateOrders.size(); ++i) {
    const DateOrder order = kDateOrders[i];
    const DateOrder next = kDateOrders[(i + 1) % kDateOrders.size()];
    const std::optional<Witness>& differing = differing_[i];
    if (!Allows(order) || !Allows(next) || !differing) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "%1$s, and no date shows whether that is %2$s or %3$s; give --dates %2$s or --dates %3$s",
        differing->Says(), NameOf(order), NameOf(next)));
  }
  std::vector<std::string> objections;
  for (const DateOrder order : kDateOrders) {
    if (Allows(order)) {
      order_ = order;
      return CheckYearIsLast();
    }
    const std::optional<Witness>& against = against_[static_cast<size_t>(order)];
    if (against && order != DateOrder::kYearFirst) {
      objections.push_back(absl::StrCat(against->Says(), ", which is not ", NameOf(order)));
    }
  }
  return absl::FailedPreconditionError(absl::StrCat(
      absl::StrJoin(objections, ", and "), "; write them all one way, or choose with --dates"));
}

// Read with the year last, 20/06/30 and 20/07/01 are 29 years apart.
absl::Status Timeline::CheckYearIsLast() const {
  constexpr auto kYear = static_cast<size_t>(DateOrder::kYearFirst);
  if (stated_ || !first_ || against_[kYear] ||
      latest_[kYear] - earliest_[kYear] >= FrameOf(latest_) - FrameOf(earliest_)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrFormat(
      "%s, and the dates lie closer together if the year is first; give --dates year-first or "
      "--dates %s",
      first_->Says(), NameOf(order_)));
}

std::optional<DateOrder> Timeline::chosen_order() const {
  const bool mattered = absl::c_any_of(differing_, [](const auto& row) { return row.has_value(); });
  return mattered ? std::optional(order_) : std::nullopt;
}

absl::StatusOr<double> Timeline::ReadUntil(absl::string_view text, bool decimal_commas) const {
  if (!has_moments()) {
    if (const std::optional<double> number = ParseFrameNumber(text, decimal_commas)) return *number;
    return WrongUntil(text, "is not like the file's frames; give a plain number");
  }
  const std::optional<Moment> moment = MomentParser().Parse(text);
  if (!moment || moment->has_date != (kind_ == Kind::kDate)) {
    return WrongUntil(text, "is not written like the file's frames");
  }
  if (with_offset_ && !moment->offset) return WrongUntil(text, "needs a time zone, as in the file");
  if (without_zone_ && moment->offset.value_or(0) != 0) {
    return WrongUntil(text, "has a time zone, but the file has none");
  }
  std::optional<double> frame;
  for (const DateOrder order : kDateOrders) {
    const double reading = moment->In(order);
    if (!Allows(order) || std::isnan(reading)) continue;
    if (order == DateOrder::kYearFirst && order != order_ && IsSlashed(text)) continue;
    if (frame.value_or(reading) != reading) {
      return WrongUntil(text, "could be day-first or month-first; choose with --dates");
    }
    frame = reading;
  }
  if (frame) return *frame;
  return WrongUntil(text, absl::StrFormat("is no %s date, as the file's are", NameOf(order_)));
}

absl::Status Timeline::WrongUntil(absl::string_view text, absl::string_view fault) const {
  return absl::InvalidArgumentError(absl::StrCat("--until ", Quoted(text), " ", fault,
                                                 first_ ? " (" + first_->Says() + ")" : ""));
}

std::string Timeline::Format(double frame) const {
  return has_moments() ? FormatMoment(frame, kind_ == Kind::kDate) : FormatNumber(frame);
}

}  // namespace nearfield::cli
