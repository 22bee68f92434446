// The pieces from which requests are checked, and refused in words that name the cause.
//
//   NEARFIELD_TRY(CheckValue("radius", radius, kDistances));   // "radius is NaN"

#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "server/geometry/shape.h"

// Returns from the calling function if `expression` is not OK.
#define NEARFIELD_TRY(expression)                                     \
  do {                                                                \
    if (absl::Status tried = (expression); !tried.ok()) return tried; \
  } while (false)

// The same for an absl::StatusOr, whose value otherwise goes to `target`.
#define NEARFIELD_ASSIGN(target, expression)        \
  do {                                              \
    auto result_or = (expression);                  \
    if (!result_or.ok()) return result_or.status(); \
    (target) = *std::move(result_or);               \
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

absl::Status CheckValue(std::string_view field, double value, const Interval& legal);

// That `field`, with `size` values, has one for each of `rows` rows.
absl::Status CheckLength(std::string_view field, size_t size, size_t rows);

// `advice` says how to ask for less.
absl::Status AnswerTooLarge(std::string_view size, size_t limit, std::string_view advice);

}  // namespace nearfield::server
