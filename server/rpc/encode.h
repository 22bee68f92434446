// From the core's tables to messages.

#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "nearfield/v1/entities.pb.h"
#include "nearfield/v1/ticks.pb.h"
#include "server/index/buffer.h"
#include "server/world/entity_table.h"
#include "server/world/population.h"
#include "server/world/timeline.h"

namespace nearfield::server {

// Adds `count` unset values and returns the first.
template <typename T>
T* Extend(google::protobuf::RepeatedField<T>& column, size_t count) {
  column.Reserve(column.size() + static_cast<int>(count));
  return column.AddNAlreadyReserved(static_cast<int>(count));
}

// Appends `rows` of a column, unless it is empty.
template <typename T>
void EncodeColumn(const Buffer<T>& column, RowRange rows, google::protobuf::RepeatedField<T>& out) {
  if (column.empty() || rows.size() == 0) return;
  std::copy_n(column.data() + rows.first, rows.size(), Extend(out, rows.size()));
}

// Into any message with `ids` and `string_ids`.
template <typename WithIds>
void EncodeIds(const IdList& ids, RowRange rows, WithIds& out) {
  EncodeColumn(ids.integers, rows, *out.mutable_ids());
  for (size_t row = rows.first; !ids.strings.empty() && row < rows.last; ++row) {
    out.add_string_ids(ids.strings[row].data(), ids.strings[row].size());
  }
}

// Into an empty message.
void EncodeEntities(const EntityTable& table, RowRange rows, v1::Entities& out);

void EncodeTick(const Tick& tick, v1::Tick& out);

// For a unary answer that does not fit in a message. `call` is the one that streams it.
absl::Status TooLargeForUnary(std::string_view call);

}  // namespace nearfield::server
