#include "client/cpp/src/reading/requests.h"

#include <span>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/ranges.h"

namespace nearfield::internal {
namespace {

v1::Order EncodeOrder(Order order) {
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

}  // namespace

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

absl::StatusOr<Parts<v1::QueryRequest>> QueryRequests(const std::string& world,
                                                      const Ranges& ranges,
                                                      const QueryOptions& options,
                                                      const ServerLimits& limits) {
  const size_t rows = std::visit([](auto queries) { return queries.size(); }, ranges);
  const std::span<const TagFilter> filters = options.filters;
  if (!filters.empty() && filters.size() != rows) {
    return absl::InvalidArgumentError(absl::StrCat("there are ", filters.size(), " filters for ",
                                                   rows, " queries; give one for each"));
  }
  if (!filters.empty() && options.filter != TagFilter{}) {
    return absl::InvalidArgumentError("give filter or filters, not both");
  }
  v1::QueryRequest request;
  const absl::StatusOr<size_t> row_bytes =
      EncodeQueries(ranges, filters.empty() ? std::span(&options.filter, 1) : filters, request);
  if (!row_bytes.ok()) return row_bytes.status();
  request.set_world(world);
  Encode(options.columns, *request.mutable_columns());
  request.set_order(EncodeOrder(options.order));
  request.set_count_only(options.count_only);
  ChooseTick(options.tick, request);
  return Parts<v1::QueryRequest>{std::move(request), rows, *row_bytes, limits};
}

absl::StatusOr<Parts<v1::GetRequest>> GetRequests(const std::string& world, const Ids& ids,
                                                  const GetOptions& options,
                                                  const ServerLimits& limits) {
  const bool strings = !ids.strings.empty();
  if (strings && !ids.integers.empty()) return absl::InvalidArgumentError(kMixedIds);
  for (size_t row = 0; row < ids.strings.size(); ++row) {
    if (const char* fault = StringIdFault(ids.strings[row])) return RowError(row, fault);
  }
  v1::GetRequest request;
  request.set_world(world);
  request.mutable_ids()->Add(ids.integers.begin(), ids.integers.end());
  request.mutable_string_ids()->Add(ids.strings.begin(), ids.strings.end());
  Encode(options.columns, *request.mutable_columns());
  ChooseTick(options.tick, request);
  return Parts<v1::GetRequest>{std::move(request), ids.size(), strings ? kLongestStringIdBytes : 8,
                               limits};
}

v1::NeighborsRequest NeighborsRequest(const std::string& world, const NeighborsOptions& options) {
  v1::NeighborsRequest request;
  request.set_world(world);
  if (options.radius.has_value()) request.set_radius(*options.radius);
  request.set_k(options.k);
  Encode(options.subject_filter, *request.mutable_subject_filter());
  Encode(options.neighbor_filter, *request.mutable_neighbor_filter());
  Encode(options.columns, *request.mutable_columns());
  request.set_order(EncodeOrder(options.order));
  request.set_owner(SendableName(options.owner));
  ChooseTick(options.tick, request);
  return request;
}

v1::ScanRequest ScanRequest(const std::string& world, const ScanOptions& options) {
  v1::ScanRequest request;
  request.set_world(world);
  Encode(options.filter, *request.mutable_filter());
  Encode(options.columns, *request.mutable_columns());
  request.set_order(EncodeOrder(options.order));
  ChooseTick(options.tick, request);
  return request;
}

}  // namespace nearfield::internal
