#include "client/cpp/src/requests.h"

#include <algorithm>
#include <functional>
#include <span>
#include <variant>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/wire_sizes.h"

namespace nearfield::internal {
namespace {

using google::protobuf::RepeatedField;

// The most that a query takes besides a string id: four coordinates and three tag masks.
constexpr size_t kQueryBytes = 7 * 8;
constexpr size_t kLongestStringIdBytes = kMaxStringIdLength + kStringIdOverhead;

void Encode(const Columns& columns, v1::Columns& out) {
  out.set_position(columns.position);
  out.set_tags(columns.tags);
  out.set_data(columns.data);
  out.set_ttl(columns.ttl);
  out.set_distance(columns.distance);
  out.set_offset(columns.offset);
}

void Encode(const TagFilter& filter, v1::TagFilter& out) {
  out.set_any_tags(filter.any_tags);
  out.set_all_tags(filter.all_tags);
  out.set_no_tags(filter.no_tags);
}

v1::Order Encode(Order order) {
  switch (order) {
    case Order::kNone:
      return v1::ORDER_NONE;
    case Order::kId:
      return v1::ORDER_ID;
    case Order::kDistance:
      return v1::ORDER_DISTANCE;
    case Order::kDefault:
      break;
  }
  return v1::ORDER_UNSPECIFIED;
}

template <typename Request>
void ChooseTick(const TickChoice& tick, Request& request) {
  if (tick.rule == TickChoice::Rule::kAtLeast) request.mutable_tick()->set_at_least(tick.number);
  if (tick.rule == TickChoice::Rule::kExactly) request.mutable_tick()->set_exactly(tick.number);
}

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

template <typename Query, typename Out>
void FillNearest(std::span<const Query> queries, Out& out) {
  FillShared(queries, &Query::k, out.mutable_k());
  FillShared(queries, &Query::max_distance, out.mutable_max_distance());
}

void Encode(std::span<const Box> boxes, v1::QueryRequest& request) {
  v1::BoxQueries& out = *request.mutable_boxes();
  for (const Box& box : boxes) {
    out.add_min_x(box.min.x);
    out.add_min_y(box.min.y);
    out.add_max_x(box.max.x);
    out.add_max_y(box.max.y);
  }
}

void Encode(std::span<const Circle> circles, v1::QueryRequest& request) {
  v1::CircleQueries& out = *request.mutable_circles();
  FillCenters(circles, out);
  FillShared(circles, &Circle::radius, out.mutable_radius());
}

void Encode(std::span<const Nearest> queries, v1::QueryRequest& request) {
  FillCenters(queries, *request.mutable_nearest());
  FillNearest(queries, *request.mutable_nearest());
}

void Encode(std::span<const BoxAround> queries, v1::QueryRequest& request) {
  v1::BoxAroundQueries& out = *request.mutable_boxes_around();
  FillIds(queries, out);
  FillShared(queries, &BoxAround::half_width, out.mutable_half_width());
  FillShared(queries, &BoxAround::half_height, out.mutable_half_height());
}

void Encode(std::span<const CircleAround> queries, v1::QueryRequest& request) {
  v1::CircleAroundQueries& out = *request.mutable_circles_around();
  FillIds(queries, out);
  FillShared(queries, &CircleAround::radius, out.mutable_radius());
}

void Encode(std::span<const NearestAround> queries, v1::QueryRequest& request) {
  FillIds(queries, *request.mutable_nearest_around());
  FillNearest(queries, *request.mutable_nearest_around());
}

void Encode(std::span<const TagFilter> filters, v1::QueryRequest& request) {
  if (filters.size() == 1 && filters.front() == TagFilter{}) return;
  FillShared(filters, &TagFilter::any_tags, request.mutable_any_tags());
  FillShared(filters, &TagFilter::all_tags, request.mutable_all_tags());
  FillShared(filters, &TagFilter::no_tags, request.mutable_no_tags());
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

// Calls `fill(first_row, row_count, request)` for each request.
template <typename Request, typename Filler>
Parts<Request> Split(const std::string& world, size_t rows, size_t row_bytes,
                     const ServerLimits& limits, Filler fill) {
  const size_t most = std::min(limits.max_queries, RoomForRows(limits) / row_bytes);
  Parts<Request> parts{.rows = rows, .rows_per_request = std::max<size_t>(most, 1)};
  for (size_t first = 0; first < rows || first == 0; first += parts.rows_per_request) {
    Request& request = parts.requests.emplace_back();
    request.set_world(world);
    fill(first, std::min(parts.rows_per_request, rows - first), request);
  }
  return parts;
}

template <typename Query>
absl::StatusOr<Parts<v1::QueryRequest>> SplitQueries(const std::string& world,
                                                     std::span<const Query> queries,
                                                     const QueryOptions& options,
                                                     const ServerLimits& limits) {
  const std::span<const TagFilter> filters = options.filters;
  if (!filters.empty() && filters.size() != queries.size()) {
    return absl::InvalidArgumentError(absl::StrCat("there are ", filters.size(), " filters for ",
                                                   queries.size(), " queries; give one for each"));
  }
  if (!filters.empty() && options.filter != TagFilter{}) {
    return absl::InvalidArgumentError("give filter or filters, not both");
  }
  size_t row_bytes = kQueryBytes;
  if constexpr (requires(Query query) { query.id; }) {
    if (absl::Status status = CheckCenterIds(queries); !status.ok()) return status;
    if (!queries.empty() && queries.front().id.is_string()) row_bytes += kLongestStringIdBytes;
  }
  const auto fill = [&](size_t first, size_t count, v1::QueryRequest& request) {
    Encode(queries.subspan(first, count), request);
    Encode(filters.empty() ? std::span(&options.filter, 1) : filters.subspan(first, count),
           request);
    Encode(options.columns, *request.mutable_columns());
    request.set_order(Encode(options.order));
    request.set_count_only(options.count_only);
    ChooseTick(options.tick, request);
  };
  return Split<v1::QueryRequest>(world, queries.size(), row_bytes, limits, fill);
}

}  // namespace

absl::StatusOr<Parts<v1::QueryRequest>> QueryRequests(const std::string& world,
                                                      const Ranges& ranges,
                                                      const QueryOptions& options,
                                                      const ServerLimits& limits) {
  return std::visit([&](auto queries) { return SplitQueries(world, queries, options, limits); },
                    ranges);
}

absl::StatusOr<Parts<v1::GetRequest>> GetRequests(const std::string& world, const Ids& ids,
                                                  const GetOptions& options,
                                                  const ServerLimits& limits) {
  const bool strings = !ids.strings.empty();
  if (strings && !ids.integers.empty()) return absl::InvalidArgumentError(kMixedIds);
  for (size_t row = 0; row < ids.strings.size(); ++row) {
    if (const char* fault = StringIdFault(ids.strings[row])) return RowError(row, fault);
  }
  const auto fill = [&](size_t first, size_t count, v1::GetRequest& request) {
    const auto copy = [&](const auto& from, auto* to) {
      to->Add(from.data() + first, from.data() + first + count);
    };
    strings ? copy(ids.strings, request.mutable_string_ids())
            : copy(ids.integers, request.mutable_ids());
    Encode(options.columns, *request.mutable_columns());
    ChooseTick(options.tick, request);
  };
  return Split<v1::GetRequest>(world, ids.size(), strings ? kLongestStringIdBytes : 8, limits,
                               fill);
}

v1::NeighborsRequest NeighborsRequest(const std::string& world, const NeighborsOptions& options) {
  v1::NeighborsRequest request;
  request.set_world(world);
  if (options.radius.has_value()) request.set_radius(*options.radius);
  request.set_k(options.k);
  Encode(options.subject_filter, *request.mutable_subject_filter());
  Encode(options.neighbor_filter, *request.mutable_neighbor_filter());
  Encode(options.columns, *request.mutable_columns());
  request.set_order(Encode(options.order));
  request.set_owner(SendableName(options.owner));
  ChooseTick(options.tick, request);
  return request;
}

v1::ScanRequest ScanRequest(const std::string& world, const ScanOptions& options) {
  v1::ScanRequest request;
  request.set_world(world);
  Encode(options.filter, *request.mutable_filter());
  Encode(options.columns, *request.mutable_columns());
  request.set_order(Encode(options.order));
  ChooseTick(options.tick, request);
  return request;
}

}  // namespace nearfield::internal
