#include "client/cpp/src/polygons/wire.h"

#include <cstdint>
#include <numeric>
#include <utility>

namespace nearfield::internal {
namespace {

using Counts = google::protobuf::RepeatedField<uint32_t>;

size_t SumBefore(const Counts& counts, size_t end) {
  return std::accumulate(counts.begin(), counts.begin() + end, size_t{0});
}

bool AddsUpTo(const Counts& counts, size_t total) {
  return SumBefore(counts, counts.size()) == total;
}

}  // namespace

size_t WireBytes(const Polygon& polygon) {
  constexpr size_t kCountBytes = 3;
  size_t bytes = kCountBytes;
  for (const Polygon::Part& part : polygon.parts()) {
    bytes += kCountBytes;
    for (const Polygon::Ring& ring : part) bytes += kCountBytes + ring.size() * sizeof(Vertex);
  }
  return bytes;
}

void Encode(const Polygon& polygon, v1::Polygons& out) {
  out.add_part_counts(polygon.parts().size());
  for (const Polygon::Part& part : polygon.parts()) {
    out.add_ring_counts(part.size());
    for (const Polygon::Ring& ring : part) {
      out.add_point_counts(ring.size());
      for (const auto [x, y] : ring) {
        out.add_x(x);
        out.add_y(y);
      }
    }
  }
}

bool AppendPolygons(const v1::Polygons& rows, std::vector<Polygon>& polygons) {
  if (!AddsUpTo(rows.part_counts(), rows.ring_counts_size()) ||
      !AddsUpTo(rows.ring_counts(), rows.point_counts_size()) ||
      !AddsUpTo(rows.point_counts(), rows.x_size()) || rows.x_size() != rows.y_size()) {
    return false;
  }
  int next_part = 0;
  int next_ring = 0;
  int next_point = 0;
  for (const uint32_t part_count : rows.part_counts()) {
    std::vector<Polygon::Part> parts(part_count);
    for (Polygon::Part& part : parts) {
      part.resize(rows.ring_counts(next_part++));
      for (Polygon::Ring& ring : part) {
        ring.resize(rows.point_counts(next_ring++));
        for (Vertex& vertex : ring) {
          vertex = {rows.x(next_point), rows.y(next_point)};
          ++next_point;
        }
      }
    }
    polygons.push_back(Polygon::FromParts(std::move(parts)));
  }
  return true;
}

void CopyPolygons(const v1::Polygons& from, size_t first, size_t count, v1::Polygons& to) {
  size_t end = first + count;
  const auto copy = [&](const auto& all, auto* some) {
    some->Add(all.begin() + first, all.begin() + end);
  };
  const auto descend = [&](const Counts& all, Counts* some) {
    copy(all, some);
    first = SumBefore(all, first);
    end = SumBefore(all, end);
  };
  descend(from.part_counts(), to.mutable_part_counts());
  descend(from.ring_counts(), to.mutable_ring_counts());
  descend(from.point_counts(), to.mutable_point_counts());
  copy(from.x(), to.mutable_x());
  copy(from.y(), to.mutable_y());
}

}  // namespace nearfield::internal
