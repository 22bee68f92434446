// What a column's name says of its numbers: that they are degrees, or in which unit they are.
//
//   NamesDegrees("pickup_lng", "pickup_lat");  // true
//   UnitOf("Radius (km)")->size;               // 1000
//
// Thread-safe.

#pragma once

#include <optional>

#include "absl/strings/string_view.h"

namespace nearfield::cli {

// Whether the name has one of these words, which are in lower case and separated by spaces. The
// words of "pickupLng_2" are "pickup" and "lng".
bool HasWord(absl::string_view name, absl::string_view words);

// Whether coordinates with these names are a longitude and a latitude.
bool NamesDegrees(absl::string_view x, absl::string_view y);

// The part from its first bracket on, if it has one.
absl::string_view BracketsOf(absl::string_view name);

// Whether degrees under this name count toward the west, or for a latitude the south.
bool CountsBackward(absl::string_view name, bool is_longitude);

struct Unit {
  enum Kind { kLength, kAngle, kTime };

  absl::string_view names;
  Kind kind;
  // In metres, degrees or seconds.
  double size;
};

// One that stands alone in brackets, or with none, is the last of several words.
std::optional<Unit> UnitOf(absl::string_view name);

}  // namespace nearfield::cli
