// From messages to the core's types. Columns are borrowed, not copied, so a message must outlive
// what is made from it.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "nearfield/v1/entities.pb.h"
#include "nearfield/v1/history.pb.h"
#include "nearfield/v1/updates.pb.h"
#include "server/entities/batch.h"
#include "server/index/filter.h"
#include "server/limits/limits.h"
#include "server/search/queries.h"
#include "server/wire/columns.h"
#include "server/world/world.h"

namespace nearfield::server {

template <typename T>
std::span<const T> Span(const google::protobuf::RepeatedField<T>& column) {
  return {column.data(), static_cast<size_t>(column.size())};
}

// From any message with `ids` and `string_ids`.
template <typename WithIds>
IdColumn DecodeIds(const WithIds& message) {
  return {Span(message.ids()), {message.string_ids().begin(), message.string_ids().end()}};
}

using WhereList = google::protobuf::RepeatedPtrField<v1::Where>;

absl::StatusOr<Columns> DecodeColumns(const v1::Columns& message, const World& world);

// For a batch of queries, which checks them.
absl::StatusOr<std::vector<WhereColumn>> DecodeWhere(const WhereList& list, const World& world);

// For anything else.
absl::StatusOr<Filter> DecodeFilter(const v1::TagFilter& tags, const WhereList& where,
                                    const World& world);

absl::StatusOr<Exclusions> DecodeExclusions(const v1::Ids& ids, std::span<const uint32_t> counts,
                                            size_t queries, const World& world);

// `natural` is the order in which the search chooses, if it does.
absl::StatusOr<Order> DecodeOrder(int order, std::optional<Order> natural, const World& world);

// Decodes and checks a batch for `world`. `storage` owns `groups`.
absl::StatusOr<Batch> DecodeBatch(
    const google::protobuf::RepeatedPtrField<v1::UpdateGroup>& groups,
    const std::shared_ptr<const google::protobuf::MessageLite>& storage, const World& world,
    const Limits& limits);

inline Moments DecodeMoments(const v1::Moments& message) {
  return {{Span(message.frame())},
          {Span(message.to_frame())},
          {Span(message.fraction())},
          {Span(message.seconds_ago())}};
}

inline BatchName DecodeAfter(const v1::After& after) {
  return {after.writer(), after.generation(), after.sequence()};
}

// That a later message of a stream, if it names a world, names the stream's own.
absl::Status CheckSameWorld(const World& world, std::string_view name);

// That `world` has the incarnation that a request names, if it names one.
absl::Status CheckIncarnation(const World& world, uint64_t incarnation);

}  // namespace nearfield::server
