// The wire contract's rules for numbers, and how a breach of them is worded.

#pragma once

#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace nearfield::internal {

// The values that a column or a vertex may hold.
struct Legal {
  // False for NaN too.
  bool Holds(double value) const { return value >= least && value <= most; }

  double least;
  double most;
  // What an error says after the value.
  const char* fault;
};

inline constexpr Legal kCoordinates = {-1e15, 1e15, "beyond ±1e15"};
inline constexpr Legal kLongitudes = {-180, 360, "but a longitude is from -180 to 360"};
inline constexpr Legal kLatitudes = {
    -90, 90, "but a latitude is from -90 to 90; are longitude and latitude swapped?"};
inline constexpr Legal kRadii = {0, 1e15, "but must be from 0 to 1e15"};
inline constexpr Legal kSeconds = {0, 1e9, "but must be from 0 to 1e9"};
inline constexpr Legal kFinite = {std::numeric_limits<double>::lowest(),
                                  std::numeric_limits<double>::max(), "but must be finite"};

// With every digit that tells it from a limit.
inline std::string Digits(double value) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

[[gnu::cold]] inline std::string ValueFault(std::string_view column, const Legal& legal,
                                            double value) {
  if (std::isnan(value)) return std::string(column) + " is NaN";
  return absl::StrCat(std::string(column), " is ", Digits(value), ", ", legal.fault);
}

}  // namespace nearfield::internal
