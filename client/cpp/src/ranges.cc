#include "client/cpp/src/ranges.h"

#include <algorithm>
#include <functional>
#include <variant>

#include "client/cpp/src/checks.h"
#include "client/cpp/src/connection/wire_sizes.h"

namespace nearfield::internal {
namespace {

using google::protobuf::RepeatedField;

// The most that a query takes besides a string id: four coordinates and three tag masks.
constexpr size_t kQueryBytes = 7 * 8;

template <typename Kind>
concept OnEntity = requires(Kind range) {
  range.id;
};

template <typename Item, typename Getter, typename T>
void Fill(std::span<const Item> items, Getter get, RepeatedField<T>* column) {
  if (items.empty()) return;
  column->Reserve(items.size());
  T* out = column->AddNAlreadyReserved(items.size());
  for (const Item& item : items) *out++ = std::invoke(get, item);
}

// For a column in which one value may stand for all.
template <typename Item, typename T>
void FillShared(std::span<const Item> items, T Item::*member, RepeatedField<T>* column) {
  const auto like_first = [&](const Item& item) { return item.*member == items.front().*member; };
  const bool all_equal = !items.empty() && std::all_of(items.begin(), items.end(), like_first);
  Fill(all_equal ? items.first(1) : items, member, column);
}

template <typename Query, typename Out>
void FillCenters(std::span<const Query> queries, Out& out) {
  const auto x = [](const Query& query) { return query.center.x; };
  const auto y = [](const Query& query) { return query.center.y; };
  Fill(queries, x, out.mutable_x());
  Fill(queries, y, out.mutable_y());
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
  }
}

void Watch(const Box& box, const View& view, v1::View& out) {
  v1::BoxView& range = *out.mutable_box();
  range.set_min_x(box.min.x);
  range.set_min_y(box.min.y);
  range.set_max_x(box.max.x);
  range.set_max_y(box.max.y);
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
}

void Watch(const BoxAround& box, const View& view, v1::View& out) {
  v1::BoxAroundView& range = *out.mutable_box_around();
  SetCenter(box.id, range);
  range.set_half_width(box.half_width);
  range.set_half_height(box.half_height);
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

absl::StatusOr<size_t> EncodeQueries(const Ranges& ranges, std::span<const TagFilter> filters,
                                     v1::QueryRequest& request) {
  if (filters.size() > 1 || filters.front() != TagFilter{}) {
    FillShared(filters, &TagFilter::any_tags, request.mutable_any_tags());
    FillShared(filters, &TagFilter::all_tags, request.mutable_all_tags());
    FillShared(filters, &TagFilter::no_tags, request.mutable_no_tags());
  }
  const auto encode = [&]<typename Kind>(std::span<const Kind> queries) -> absl::StatusOr<size_t> {
    size_t bytes = kQueryBytes;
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
