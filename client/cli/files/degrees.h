// Longitudes and latitudes as people write them.
//
//   ParseDegrees("74° 30' W", "EW");  // -74.5
//
// Thread-safe.

#pragma once

#include <optional>

#include "absl/strings/string_view.h"

namespace nearfield::cli {

// 1 or -1, if `text` is one of `hemispheres`, as a letter or a word.
std::optional<int> SignOfHemisphere(absl::string_view text, absl::string_view hemispheres);

// An angle with a degree sign or a hemisphere, and perhaps minutes and seconds. `hemispheres` is
// "EW" or "NS". A point and a comma are both for decimals, since no part has thousands.
std::optional<double> ParseDegrees(absl::string_view text, absl::string_view hemispheres);

}  // namespace nearfield::cli
