// Longitudes and latitudes as people write them.
//
//   ParseDegrees("74° 30' W", "EW");  // -74.5
//   NamesLongitude("pickup_lng");     // true
//
// Thread-safe.

#pragma once

#include <optional>

#include "absl/strings/string_view.h"

namespace nearfield::cli {

// Whether a column of this name, if it is a coordinate, is that one.
bool NamesLongitude(absl::string_view name);
bool NamesLatitude(absl::string_view name);

// An angle with a degree sign or a hemisphere, and perhaps minutes and seconds. `hemispheres` is
// "EW" or "NS". A point and a comma are both for decimals, since no part has thousands.
std::optional<double> ParseDegrees(absl::string_view text, absl::string_view hemispheres);

}  // namespace nearfield::cli
