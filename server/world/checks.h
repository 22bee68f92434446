// The pieces from which requests are checked, and refused in words that name the cause.
//
//   NEARFIELD_TRY(CheckColumn("x", put.x, kCoordinateRange));   // "row 812: x is NaN"
//
// Rows are numbered from 0.

#pragma once

#include <cstddef>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/index/geometry.h"
#include "server/world/ids.h"

// Returns from the calling function if `expression` is not OK.
#define NEARFIELD_TRY(expression)                                     \
  do {                                                                \
    if (absl::Status tried = (expression); !tried.ok()) return tried; \
  } while (false)

namespace nearfield::server {

// Debian's absl::StrCat does not take a std::string_view.
template <typename... Pieces>
std::string Text(const Pieces&... pieces) {
  std::ostringstream text;
  (text << ... << pieces);
  return std::move(text).str();
}

template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(Text(pieces...));
}

// The shortest text that reads back as `value`.
std::string Number(double value);

// Such as "730 MiB".
std::string Size(size_t bytes);

// A caller's text in quotes, escaped and cut short, so that it is safe in a message or a log.
std::string Quoted(std::string_view text);
std::string Quoted(Id id);

// The legal values of a field, ends included. NaN is never one.
struct Range {
  double min;
  double max;
  std::string_view rule;
};

inline constexpr Range kCoordinateRange = {-kMaxCoordinate, kMaxCoordinate, "within ±1e15"};
inline constexpr Range kEdgeRange = {-kInfinity, kInfinity, "a number"};
inline constexpr Range kDistanceRange = {0, kInfinity, "0 or more"};
inline constexpr Range kSecondsRange = {0, 1e9, "from 0 to 1e9"};

absl::Status CheckValue(std::string_view field, double value, const Range& range);
absl::Status CheckColumn(std::string_view field, std::span<const double> column,
                         const Range& range);

// That `field`, with `size` values, has one for each of `rows` rows.
absl::Status CheckLength(std::string_view field, size_t size, size_t rows);

// That no row of `low` is greater than that of `high`, which is as long.
absl::Status CheckOrdered(std::string_view low_field, std::span<const double> low,
                          std::string_view high_field, std::span<const double> high);

absl::Status CheckIds(const IdColumn& ids, std::string_view world, IdType type);

// `advice` says how to ask for less.
absl::Status AnswerTooLarge(std::string_view size, size_t limit, std::string_view advice);

}  // namespace nearfield::server
