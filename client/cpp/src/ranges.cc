#include "client/cpp/src/ranges.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <variant>

#include "client/cpp/src/checks.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/fill.h"
#include "client/cpp/src/polygons/wire.h"

namespace nearfield::internal {
namespace {

// The most that a query takes for each axis, besides a string id: two coordinates.
constexpr size_t kAxisBytes = 2 * 8;

// What a segment or a cone takes beyond that: an integer id, a radius, and a k or an angle.
constexpr size_t kAimedBytes = 24;

// The entity that a range stands on, or null.
template <typename Kind>
const Id* EntityOf(const Kind& range) {
  if constexpr (requires { range.id; }) return &range.id;
  if constexpr (requires { range.around; })
    return range.around.has_value() ? &*range.around : nullptr;
  return nullptr;
}

// What a range has only in a volume.
template <typename Kind>
std::optional<double> ZOf(const Kind& range) {
  if constexpr (requires { range.center; }) return range.center.z;
  if constexpr (requires { range.min; }) return range.min.z;
  if constexpr (requires { range.half_depth; }) return range.half_depth;
  if constexpr (requires { range.end; }) return range.end.z;
  if constexpr (requires { range.toward; }) return range.toward.z;
  if constexpr (requires { range.heights; }) {
    if (range.heights.has_value()) return range.heights->min_z;
  }
  return std::nullopt;
}

// CheckZ has made sure that the first speaks for all.
template <typename Query>
bool HaveZ(std::span<const Query> queries) {
  return !queries.empty() && ZOf(queries.front()).has_value();
}

using Doubles = google::protobuf::RepeatedField<double>;

// On an entity, a start or an apex may go without its z.
template <typename Query>
void FillPoints(std::span<const Query> queries, Point Query::*point, Doubles* xs, Doubles* ys,
                Doubles* zs) {
  const auto x = [=](const Query& query) { return (query.*point).x; };
  const auto y = [=](const Query& query) { return (query.*point).y; };
  const auto z = [=](const Query& query) { return (query.*point).z.value_or(0); };
  Fill(queries, x, xs);
  Fill(queries, y, ys);
  if (HaveZ(queries)) Fill(queries, z, zs);
}

template <typename Query, typename Out>
void FillPlaces(std::span<const Query> queries, Point Query::*place, Out& out) {
  FillPoints(queries, place, out.mutable_x(), out.mutable_y(), out.mutable_z());
}

template <typename Query, typename Out>
void FillIds(std::span<const Query> queries, Out& out) {
  for (const Query& query : queries) {
    const Id* id = EntityOf(query);
    if (id == nullptr) return;
    id->is_string() ? out.add_string_ids(id->string()) : out.add_ids(id->integer());
  }
}

template <typename Out>
void SetPlace(const Point& place, Out& out) {
  out.set_x(place.x);
  out.set_y(place.y);
  if (place.z.has_value()) out.set_z(*place.z);
}

template <typename Out>
void SetCenter(const Id& id, Out& out) {
  id.is_string() ? out.set_string_id(id.string()) : out.set_id(id.integer());
}

template <typename Query, typename Out>
void FillNearest(std::span<const Query> queries, Out& out) {
  FillShared(queries, &Query::k, out.mutable_k());
  FillShared(queries, &Query::max_distance, out.mutable_max_distance());
}

void Ask(std::span<const Box> boxes, v1::QueryRequest& request) {
  v1::BoxQueries& out = *request.mutable_boxes();
  for (const Box& box : boxes) {
    out.add_min_x(box.min.x);
    out.add_min_y(box.min.y);
    out.add_max_x(box.max.x);
    out.add_max_y(box.max.y);
    if (box.min.z.has_value()) out.add_min_z(*box.min.z);
    if (box.max.z.has_value()) out.add_max_z(*box.max.z);
  }
}

void Watch(const Box& box, const View& view, v1::View& out) {
  v1::BoxView& range = *out.mutable_box();
  range.set_min_x(box.min.x);
  range.set_min_y(box.min.y);
  range.set_max_x(box.max.x);
  range.set_max_y(box.max.y);
  if (box.min.z.has_value()) range.set_min_z(*box.min.z);
  if (box.max.z.has_value()) range.set_max_z(*box.max.z);
  range.set_leave_margin(view.leave_margin);
}

void Ask(std::span<const Circle> circles, v1::QueryRequest& request) {
  v1::CircleQueries& out = *request.mutable_circles();
  FillPlaces(circles, &Circle::center, out);
  FillShared(circles, &Circle::radius, out.mutable_radius());
}

void Watch(const Circle& circle, const View& view, v1::View& out) {
  v1::CircleView& range = *out.mutable_circle();
  SetPlace(circle.center, range);
  range.set_radius(circle.radius);
  range.set_leave_radius(view.leave_radius);
}

void Ask(std::span<const Nearest> queries, v1::QueryRequest& request) {
  FillPlaces(queries, &Nearest::center, *request.mutable_nearest());
  FillNearest(queries, *request.mutable_nearest());
}

void Ask(std::span<const BoxAround> queries, v1::QueryRequest& request) {
  v1::BoxAroundQueries& out = *request.mutable_boxes_around();
  FillIds(queries, out);
  FillShared(queries, &BoxAround::half_width, out.mutable_half_width());
  FillShared(queries, &BoxAround::half_height, out.mutable_half_height());
  const auto half_depth = [](const BoxAround& box) { return *box.half_depth; };
  if (HaveZ(queries)) FillShared(queries, half_depth, out.mutable_half_depth());
}

void Watch(const BoxAround& box, const View& view, v1::View& out) {
  v1::BoxAroundView& range = *out.mutable_box_around();
  SetCenter(box.id, range);
  range.set_half_width(box.half_width);
  range.set_half_height(box.half_height);
  if (box.half_depth.has_value()) range.set_half_depth(*box.half_depth);
  range.set_leave_margin(view.leave_margin);
}

void Ask(std::span<const CircleAround> queries, v1::QueryRequest& request) {
  v1::CircleAroundQueries& out = *request.mutable_circles_around();
  FillIds(queries, out);
  FillShared(queries, &CircleAround::radius, out.mutable_radius());
}

void Watch(const CircleAround& circle, const View& view, v1::View& out) {
  v1::CircleAroundView& range = *out.mutable_circle_around();
  SetCenter(circle.id, range);
  range.set_radius(circle.radius);
  range.set_leave_radius(view.leave_radius);
}

void Ask(std::span<const NearestAround> queries, v1::QueryRequest& request) {
  FillIds(queries, *request.mutable_nearest_around());
  FillNearest(queries, *request.mutable_nearest_around());
}

void Ask(std::span<const Segment> segments, v1::QueryRequest& request) {
  v1::SegmentQueries& out = *request.mutable_segments();
  FillIds(segments, out);
  FillPlaces(segments, &Segment::start, out);
  FillPoints(segments, &Segment::end, out.mutable_end_x(), out.mutable_end_y(),
             out.mutable_end_z());
  FillShared(segments, &Segment::radius, out.mutable_radius());
  FillShared(segments, &Segment::k, out.mutable_k());
}

void Watch(const Segment& segment, const View& view, v1::View& out) {
  v1::SegmentView& range = *out.mutable_segment();
  if (segment.around.has_value()) SetCenter(*segment.around, *range.mutable_around());
  SetPlace(segment.start, range);
  range.set_end_x(segment.end.x);
  range.set_end_y(segment.end.y);
  if (segment.end.z.has_value()) range.set_end_z(*segment.end.z);
  range.set_radius(segment.radius);
  range.set_leave_radius(view.leave_radius);
  if (segment.k != 0 && (view.k == 0 || segment.k < view.k)) out.set_k(segment.k);
}

void Ask(std::span<const Cone> cones, v1::QueryRequest& request) {
  v1::ConeQueries& out = *request.mutable_cones();
  FillIds(cones, out);
  FillPlaces(cones, &Cone::apex, out);
  FillPoints(cones, &Cone::toward, out.mutable_toward_x(), out.mutable_toward_y(),
             out.mutable_toward_z());
  FillShared(cones, &Cone::radius, out.mutable_radius());
  FillShared(cones, &Cone::angle_degrees, out.mutable_angle_degrees());
}

void Watch(const Cone& cone, const View& view, v1::View& out) {
  v1::ConeView& range = *out.mutable_cone();
  if (cone.around.has_value()) SetCenter(*cone.around, *range.mutable_around());
  SetPlace(cone.apex, range);
  range.set_toward_x(cone.toward.x);
  range.set_toward_y(cone.toward.y);
  if (cone.toward.z.has_value()) range.set_toward_z(*cone.toward.z);
  range.set_radius(cone.radius);
  range.set_angle_degrees(cone.angle_degrees);
  range.set_leave_radius(view.leave_radius);
}

void Ask(std::span<const PolygonRange> queries, v1::QueryRequest& request) {
  v1::PolygonQueries& out = *request.mutable_polygons();
  FillIds(queries, out);
  // Only ids can tell how many queries share one polygon.
  const bool shared =
      !queries.empty() && std::ranges::all_of(queries, [&](const PolygonRange& query) {
        return query.around.has_value() && query.polygon == queries.front().polygon;
      });
  for (const PolygonRange& query : shared ? queries.first(1) : queries)
    Encode(query.polygon, *out.mutable_polygons());
  if (!HaveZ(queries)) return;
  const auto min_z = [](const PolygonRange& query) { return query.heights->min_z; };
  const auto max_z = [](const PolygonRange& query) { return query.heights->max_z; };
  FillShared(queries, min_z, out.mutable_min_z());
  FillShared(queries, max_z, out.mutable_max_z());
}

void Watch(const PolygonRange& zone, const View& /*view*/, v1::View& out) {
  v1::PolygonView& range = *out.mutable_polygon();
  if (zone.around.has_value()) SetCenter(*zone.around, *range.mutable_around());
  Encode(zone.polygon, *range.mutable_polygon());
  if (!zone.heights.has_value()) return;
  range.set_min_z(zone.heights->min_z);
  range.set_max_z(zone.heights->max_z);
}

// The wire has a z for every point of every query of a batch, or for none.
template <typename Query>
const char* ZFault(const Query& query, const Query& first) {
  const bool has_z = ZOf(query).has_value();
  const auto differs = [&](const Point& point) {
    return point.z.has_value() != has_z && !(has_z && EntityOf(query) != nullptr);
  };
  if constexpr (std::is_same_v<Query, Box>) {
    if (differs(query.max)) return "only one corner of the box has a z";
  } else if constexpr (std::is_same_v<Query, Segment>) {
    if (differs(query.start)) return "only one end of the segment has a z";
  } else if constexpr (std::is_same_v<Query, Cone>) {
    if (differs(query.apex)) return "only one of the cone's apex and direction has a z";
  }
  if (has_z == ZOf(first).has_value()) return nullptr;
  return has_z ? "the query has a z, but that of row 0 has none"
               : "the query has no z, but that of row 0 has one";
}

const char* EntityFault(const Id* id, const Id* first) {
  if (id == nullptr && first == nullptr) return nullptr;
  if (id == nullptr || first == nullptr)
    return "some queries are around an entity and others are not; ask them apart";
  if (id->is_string() != first->is_string()) return kMixedIds;
  return id->is_string() ? StringIdFault(id->string()) : nullptr;
}

template <typename Query>
absl::Status CheckQueries(std::span<const Query> queries) {
  for (size_t row = 0; row < queries.size(); ++row) {
    const Query& query = queries[row];
    if (const char* fault = ZFault(query, queries.front())) return RowError(row, fault);
    if (const char* fault = EntityFault(EntityOf(query), EntityOf(queries.front())))
      return RowError(row, fault);
    if constexpr (std::is_same_v<Query, PolygonRange>) {
      if (row > 0 && query.polygon == queries[row - 1].polygon) continue;
      const absl::Status rings = query.polygon.Check();
      if (!rings.ok()) return RowError(row, std::string(rings.message()));
    }
  }
  return absl::OkStatus();
}

template <typename Kind>
const char* LeaveFault(const Kind& range, const View& view) {
  if constexpr (std::is_same_v<Kind, PolygonRange>) {
    if (view.leave_margin != 0 || view.leave_radius != 0)
      return "a polygon has no leave_radius or leave_margin";
  } else if constexpr (requires { range.around; }) {
    if (view.leave_margin != 0) return "a segment or a cone has no leave_margin; give leave_radius";
  } else if constexpr (requires { range.radius; }) {
    if (view.leave_margin != 0) return "a circle has no leave_margin; give leave_radius";
  } else if (view.leave_radius != 0) {
    return "a box has no leave_radius; give leave_margin";
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<size_t> EncodeQueries(const Ranges& ranges, v1::QueryRequest& request) {
  const auto encode = [&]<typename Kind>(std::span<const Kind> queries) -> absl::StatusOr<size_t> {
    if (absl::Status status = CheckQueries(queries); !status.ok()) return status;
    size_t bytes = (HaveZ(queries) ? 3 : 2) * kAxisBytes;
    if constexpr (std::is_same_v<Kind, Segment> || std::is_same_v<Kind, Cone>) bytes += kAimedBytes;
    const Id* id = queries.empty() ? nullptr : EntityOf(queries.front());
    if (id != nullptr && id->is_string()) bytes += kLongestStringIdBytes;
    Ask(queries, request);
    return bytes;
  };
  return std::visit(encode, ranges);
}

absl::Status CheckRange(const View& view) {
  const auto check = [&]<typename Kind>(const Kind& range) {
    const char* fault = LeaveFault(range, view);
    if (fault == nullptr) fault = EntityFault(EntityOf(range), EntityOf(range));
    if (fault != nullptr) return absl::InvalidArgumentError(fault);
    if constexpr (std::is_same_v<Kind, PolygonRange>) return range.polygon.Check();
    return absl::OkStatus();
  };
  return std::visit(check, view.range);
}

void EncodeRange(const View& view, v1::View& out) {
  std::visit([&](const auto& range) { Watch(range, view, out); }, view.range);
}

}  // namespace nearfield::internal
