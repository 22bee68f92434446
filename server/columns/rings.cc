#include "server/columns/rings.h"

#include <numeric>
#include <span>
#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

size_t Total(const std::vector<uint32_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), size_t{0});
}

absl::Status AppendRing(std::span<const Vertex> ring, const Interval& xs, const Interval& ys,
                        Rings& closed) {
  for (size_t i = 0; i < ring.size(); ++i) {
    if (xs.Holds(ring[i].x) && ys.Holds(ring[i].y)) continue;
    absl::Status status = CheckValue("x", ring[i].x, xs);
    status.Update(CheckValue("y", ring[i].y, ys));
    return Invalid("point ", i, ": ", status.message());
  }
  if (ring.size() > 1 && ring.front() == ring.back()) ring = ring.first(ring.size() - 1);
  if (ring.size() < 3) {
    return Invalid("it has ", ring.size(), ring.size() == 1 ? " point" : " points",
                   ", but needs at least 3");
  }
  closed.points.insert(closed.points.end(), ring.begin(), ring.end());
  closed.points.push_back(ring.front());
  closed.point_counts.push_back(ring.size() + 1);
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPointCount(size_t points) {
  if (points <= Outline::kMostPoints) return absl::OkStatus();
  return Invalid("the polygon has ", points, " points, but may have at most ", Outline::kMostPoints,
                 "; simplify it, or split it");
}

absl::StatusOr<SharedOutline> MakeOutline(const Rings& rings, SpaceKind space, bool offsets) {
  if (rings.ring_counts.empty()) return Invalid("the polygon has no parts");
  if (Total(rings.ring_counts) != rings.point_counts.size() ||
      Total(rings.point_counts) != rings.points.size()) {
    return Invalid("the polygon's counts do not add up");
  }
  for (size_t part = 0; part < rings.ring_counts.size(); ++part) {
    if (rings.ring_counts[part] == 0) return Invalid("part ", part, " has no rings");
  }
  constexpr Interval kDegreesAway = {-360, 360, "within ±360 degrees"};
  const bool turns = offsets && space == SpaceKind::kEarth;
  Rings closed = {rings.ring_counts};
  closed.points.reserve(rings.points.size() + rings.point_counts.size());
  std::span<const Vertex> rest = rings.points;
  for (const uint32_t count : rings.point_counts) {
    const absl::Status status =
        AppendRing(rest.first(count), turns ? kDegreesAway : CoordinatesOf(space, 0),
                   turns ? kDegreesAway : CoordinatesOf(space, 1), closed);
    if (!status.ok()) return Invalid("ring ", closed.point_counts.size(), ": ", status.message());
    rest = rest.subspan(count);
  }
  NEARFIELD_TRY(CheckPointCount(closed.points.size()));
  return Outline::Make(std::move(closed));
}

}  // namespace nearfield::server
