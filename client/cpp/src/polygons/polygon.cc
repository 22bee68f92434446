#include "nearfield/polygon.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/legal.h"

namespace nearfield {
namespace {

// Not counting one that closes it.
size_t CornersOf(const Polygon::Ring& ring) {
  return ring.size() - (ring.size() > 1 && ring.front() == ring.back() ? 1 : 0);
}

// Empty if it has none.
std::string RingFault(const Polygon::Ring& ring, Space space) {
  const internal::Legal& xs =
      space == Space::kEarth ? internal::kLongitudes : internal::kCoordinates;
  const internal::Legal& ys =
      space == Space::kEarth ? internal::kLatitudes : internal::kCoordinates;
  for (size_t i = 0; i < ring.size(); ++i) {
    const auto [x, y] = ring[i];
    if (xs.Holds(x) && ys.Holds(y)) continue;
    return absl::StrCat("point ", i, ": ",
                        xs.Holds(x) ? ValueFault("y", ys, y) : ValueFault("x", xs, x));
  }
  const size_t corners = CornersOf(ring);
  if (corners >= 3) return "";
  return absl::StrCat("it has ", corners, corners == 1 ? " point" : " points",
                      ", but needs at least 3");
}

}  // namespace

Polygon Polygon::FromRing(Ring ring) {
  Part rings;
  rings.push_back(std::move(ring));
  return FromRings(std::move(rings));
}

Polygon Polygon::FromRings(Part rings) {
  std::vector<Part> parts;
  parts.push_back(std::move(rings));
  return FromParts(std::move(parts));
}

Polygon Polygon::FromParts(std::vector<Part> parts) {
  Polygon polygon;
  if (!parts.empty()) polygon.parts_ = std::make_shared<const std::vector<Part>>(std::move(parts));
  return polygon;
}

const std::vector<Polygon::Part>& Polygon::parts() const {
  static const std::vector<Part> kNone;
  return empty() ? kNone : *parts_;
}

absl::Status Polygon::Check(Space space) const {
  if (empty()) return absl::InvalidArgumentError("the polygon has no parts");
  size_t rings = 0;
  size_t points = 0;
  for (size_t part = 0; part < parts().size(); ++part) {
    if (parts()[part].empty()) {
      return absl::InvalidArgumentError(absl::StrCat("part ", part, " has no rings"));
    }
    for (const Ring& ring : parts()[part]) {
      if (const std::string fault = RingFault(ring, space); !fault.empty()) {
        return absl::InvalidArgumentError(absl::StrCat("ring ", rings, ": ", fault));
      }
      ++rings;
      points += CornersOf(ring) + 1;
    }
  }
  if (points <= kMostPoints) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the polygon has ", points,
                                                 " points, but may have at most ", kMostPoints,
                                                 "; simplify it, or split it"));
}

}  // namespace nearfield
