#include "server/wire/polygons.h"

#include <numeric>
#include <span>
#include <utility>

#include "server/columns/rings.h"
#include "server/limits/checks.h"
#include "server/wire/decode.h"

namespace nearfield::server {
namespace {

size_t SumOf(std::span<const uint32_t> counts) {
  return std::accumulate(counts.begin(), counts.end(), size_t{0});
}

absl::Status CheckTotal(const char* counts, size_t total, const char* column, size_t size) {
  if (total == size) return absl::OkStatus();
  return Invalid("the polygons' ", counts, " add up to ", total, ", but ", column, " has ", size,
                 " values");
}

}  // namespace

absl::StatusOr<std::vector<SharedOutline>> DecodePolygons(const v1::Polygons& message,
                                                          SpaceKind space, bool offsets) {
  std::span ring_counts = Span(message.ring_counts());
  std::span point_counts = Span(message.point_counts());
  NEARFIELD_TRY(CheckTotal("part_counts", SumOf(Span(message.part_counts())), "ring_counts",
                           ring_counts.size()));
  NEARFIELD_TRY(CheckTotal("ring_counts", SumOf(ring_counts), "point_counts", point_counts.size()));
  NEARFIELD_TRY(CheckTotal("point_counts", SumOf(point_counts), "x", message.x_size()));
  NEARFIELD_TRY(CheckTotal("point_counts", SumOf(point_counts), "y", message.y_size()));

  const auto take = [](std::span<const uint32_t>& from, size_t count, std::vector<uint32_t>& to) {
    to.assign(from.begin(), from.begin() + count);
    from = from.subspan(count);
    return SumOf(to);
  };
  std::vector<SharedOutline> outlines(message.part_counts_size());
  Rings rings;
  int point = 0;
  const auto decode = [&](size_t parts, SharedOutline& outline) -> absl::Status {
    const size_t points =
        take(point_counts, take(ring_counts, parts, rings.ring_counts), rings.point_counts);
    NEARFIELD_TRY(CheckPointCount(points));
    rings.points.clear();
    for (; rings.points.size() < points; ++point)
      rings.points.push_back({message.x(point), message.y(point)});
    if (parts > 0) NEARFIELD_ASSIGN(outline, MakeOutline(rings, space, offsets));
    return absl::OkStatus();
  };
  for (int row = 0; row < message.part_counts_size(); ++row) {
    const absl::Status status = decode(message.part_counts(row), outlines[row]);
    if (!status.ok()) return Invalid("row ", row, ": ", status.message());
  }
  return outlines;
}

void EncodePolygon(const Outline* outline, v1::Polygons& out) {
  if (outline == nullptr) return out.add_part_counts(0);
  const Rings& rings = outline->rings();
  out.add_part_counts(rings.ring_counts.size());
  out.mutable_ring_counts()->Add(rings.ring_counts.begin(), rings.ring_counts.end());
  out.mutable_point_counts()->Add(rings.point_counts.begin(), rings.point_counts.end());
  for (const Vertex& point : rings.points) {
    out.add_x(point.x);
    out.add_y(point.y);
  }
}

}  // namespace nearfield::server
