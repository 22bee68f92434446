// Tells well-known text from other text, and reads what Polygon::FromWkt does not.
//
//   if (LooksLikeWkt(text)) point = ParseWktPoint(text);
//
// Thread-safe.

#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "nearfield/geometry.h"

namespace nearfield::cli {

// What stands before the coordinates, in capitals and with no spaces, such as "SRID=4326;POINTZ".
// Empty unless that names a kind of geometry.
std::string WktHead(absl::string_view text);

inline bool LooksLikeWkt(absl::string_view text) { return !WktHead(text).empty(); }

// Such as "POINT (1 2)" or "POINT Z (1 2 3)".
std::optional<Point> ParseWktPoint(absl::string_view text);

}  // namespace nearfield::cli
