#include "client/cpp/src/ranges.h"

#include <optional>
#include <span>
#include <type_traits>
#include <variant>

#include "client/cpp/src/checks.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/fill.h"

namespace nearfield::internal {
namespace {

// The most that a query takes for each axis, besides a string id: two coordinates.
constexpr size_t kAxisBytes = 2 * 8;

template <typename Kind>
concept OnEntity = requires(Kind range) {
  range.id;
};

// What a range has only in a volume.
template <typename Kind>
std::optional<double> ZOf(const Kind& range) {
  if constexpr (requires { range.center; }) return range.center.z;
  if constexpr (requires { range.min; }) return range.min.z;
  if constexpr (requires { range.half_depth; }) return range.half_depth;
  return std::nullopt;
}

// CheckZ has made sure that the first speaks for all.
template <typename Query>
bool HaveZ(std::span<const Query> queries) {
  return !queries.empty() && ZOf(queries.front()).has_value();
}

template <typename Query, typename Out>
void FillCenters(std::span<const Query> queries, Out& out) {
  const auto x = [](const Query& query) { return query.center.x; };
  const auto y = [](const Query& query) { return query.center.y; };
  const auto z = [](const Query& query) { return *query.center.z; };
  Fill(queries, x, out.mutable_x());
  Fill(queries, y, out.mutable_y());
  if (HaveZ(queries)) Fill(queries, z, out.mutable_z());
}

template <typename Query, typename Out>
void FillIds(std::span<const Query> queries, Out& out) {
  for (const Query& query : queries) {
    query.id.is_string() ? out.add_string_ids(query.id.string()) : out.add_ids(query.id.integer());
  }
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
  FillCenters(circles, out);
  FillShared(circles, &Circle::radius, out.mutable_radius());
}

void Watch(const Circle& circle, const View& view, v1::View& out) {
  v1::CircleView& range = *out.mutable_circle();
  range.set_x(circle.center.x);
  range.set_y(circle.center.y);
  if (circle.center.z.has_value()) range.set_z(*circle.center.z);
  range.set_radius(circle.radius);
  range.set_leave_radius(view.leave_radius);
}

void Ask(std::span<const Nearest> queries, v1::QueryRequest& request) {
  FillCenters(queries, *request.mutable_nearest());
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

// The wire has a z for every query of a batch, or for none.
template <typename Query>
absl::Status CheckZ(std::span<const Query> queries) {
  const bool in_volume = HaveZ(queries);
  for (size_t row = 0; row < queries.size(); ++row) {
    if constexpr (std::is_same_v<Query, Box>) {
      if (queries[row].min.z.has_value() != queries[row].max.z.has_value()) {
        return RowError(row, "only one corner of the box has a z");
      }
    }
    if (ZOf(queries[row]).has_value() == in_volume) continue;
    return RowError(row, in_volume ? "the query has no z, but that of row 0 has one"
                                   : "the query has a z, but that of row 0 has none");
  }
  return absl::OkStatus();
}

template <typename Query>
absl::Status CheckCenterIds(std::span<const Query> queries) {
  for (size_t row = 0; row < queries.size(); ++row) {
    const Id& id = queries[row].id;
    if (id.is_string() != queries.front().id.is_string()) return RowError(row, kMixedIds);
    if (!id.is_string()) continue;
    if (const char* fault = StringIdFault(id.string())) return RowError(row, fault);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<size_t> EncodeQueries(const Ranges& ranges, v1::QueryRequest& request) {
  const auto encode = [&]<typename Kind>(std::span<const Kind> queries) -> absl::StatusOr<size_t> {
    if (absl::Status status = CheckZ(queries); !status.ok()) return status;
    size_t bytes = (HaveZ(queries) ? 3 : 2) * kAxisBytes;
    if constexpr (OnEntity<Kind>) {
      if (absl::Status status = CheckCenterIds(queries); !status.ok()) return status;
      if (!queries.empty() && queries.front().id.is_string()) bytes += kLongestStringIdBytes;
    }
    Ask(queries, request);
    return bytes;
  };
  return std::visit(encode, ranges);
}

const char* RangeFault(const View& view) {
  const auto fault = [&]<typename Kind>(const Kind& range) -> const char* {
    if constexpr (requires { range.radius; }) {
      if (view.leave_margin != 0) return "a circle has no leave_margin; give leave_radius";
    } else if (view.leave_radius != 0) {
      return "a box has no leave_radius; give leave_margin";
    }
    if constexpr (OnEntity<Kind>) {
      if (range.id.is_string()) return StringIdFault(range.id.string());
    }
    return nullptr;
  };
  return std::visit(fault, view.range);
}

void EncodeRange(const View& view, v1::View& out) {
  std::visit([&](const auto& range) { Watch(range, view, out); }, view.range);
}

}  // namespace nearfield::internal
