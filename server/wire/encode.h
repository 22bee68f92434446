// From the core's tables to messages.

#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "nearfield/v1/entities.pb.h"
#include "nearfield/v1/ticks.pb.h"
#include "server/columns/entity_table.h"
#include "server/index/buffer.h"
#include "server/search/timeline.h"
#include "server/wire/columns.h"
#include "server/world/world.h"

namespace nearfield::server {

// Adds `count` unset values and returns the first.
template <typename T>
T* Extend(google::protobuf::RepeatedField<T>& column, size_t count) {
  column.Reserve(column.size() + static_cast<int>(count));
  return column.AddNAlreadyReserved(static_cast<int>(count));
}

// Appends `rows` of a column, unless it is empty.
template <typename Bits, typename T>
void EncodeColumn(const Buffer<Bits>& column, RowRange rows,
                  google::protobuf::RepeatedField<T>& out) {
  static_assert(sizeof(Bits) == sizeof(T));
  if (column.empty() || rows.size() == 0) return;
  std::memcpy(Extend(out, rows.size()), &column[rows.first], rows.size() * sizeof(T));
}

// Into the answer to a query, or to Neighbors.
template <typename Answer>
void EncodeMeasures(const EntityTable& table, RowRange rows, Answer& out) {
  ForEachMeasureField<Answer>(
      [&](const auto& field) { EncodeColumn(table[field.column], rows, *(out.*field.write)()); });
}

inline void EncodeTouches(const EntityTable& table, RowRange rows, v1::Touches& out) {
  ForEachTouchField(
      [&](const auto& field) { EncodeColumn(table[field.column], rows, *(out.*field.write)()); });
}

// Into any message with `ids` and `string_ids`.
template <typename WithIds>
void EncodeIds(const IdList& ids, RowRange rows, WithIds& out) {
  EncodeColumn(ids.integers, rows, *out.mutable_ids());
  for (size_t row = rows.first; !ids.strings.empty() && row < rows.last; ++row) {
    out.add_string_ids(ids.strings[row].data(), ids.strings[row].size());
  }
}

// Encodes the tables of one world, which must outlive it. Not thread-safe.
class EntityEncoder {
 public:
  explicit EntityEncoder(const World& world) : world_(world) {}

  // For a table that will take long to send: its owners may be forgotten meanwhile.
  void LearnOwners(const EntityTable& table);

  // Into an empty message.
  void Encode(const EntityTable& table, RowRange rows, v1::Entities& out);

 private:
  const std::string& NameOf(Owner owner);

  const World& world_;
  absl::flat_hash_map<Owner, std::string> names_;
};

void EncodeTick(const Tick& tick, v1::Tick& out);

// For a unary answer that does not fit in a message. `call` is the one that streams it.
absl::Status TooLargeForUnary(std::string_view call);

}  // namespace nearfield::server
