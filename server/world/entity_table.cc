#include "server/world/entity_table.h"

#include <algorithm>

namespace nearfield::server {
namespace {

// What a message spends on marking the length of one string.
constexpr size_t kLengthBytes = 3;

template <typename T>
void Gather(const Buffer<T>& from, std::span<const Row> rows, Buffer<T>& to) {
  if (from.empty()) return;
  T* out = Extend(to, rows.size());
  for (const Row row : rows) *out++ = from[row];
}

void Gather(const Strings& from, std::span<const Row> rows, Strings& to) {
  if (from.empty()) return;
  if (from.bytes() == 0) return to.AddEmpty(rows.size());
  for (const Row row : rows) to.Add(from[row]);
}

size_t BytesOf(const Strings& column, size_t first, size_t last) {
  return column.empty() ? 0 : column.Joined(first, last).size() + (last - first) * kLengthBytes;
}

// Calls `visit` with each column of eight-byte values, the ids aside.
template <typename Table, typename Visit>
void ForEachNumberColumn(Table& table, Visit visit) {
  for (auto* column : {&table.x, &table.y, &table.max_x, &table.max_y, &table.ttl_seconds,
                       &table.distance, &table.dx, &table.dy, &table.deadlines}) {
    visit(*column);
  }
  visit(table.tags);
  visit(table.owners);
}

}  // namespace

size_t Columns::FixedBytes() const {
  const size_t numbers = 1 + (position ? 2 : 0) + (tags ? 1 : 0) + (data ? 1 : 0) + (ttl ? 1 : 0) +
                         (distance ? 1 : 0) + (offset ? 2 : 0);
  return numbers * sizeof(double);
}

void EntityTable::Reserve(size_t rows, IdType id_type, const Columns& columns) {
  if (id_type == IdType::kInt) ids.integers.reserve(rows);
  if (columns.tags) tags.reserve(rows);
  if (!columns.position) return;
  x.reserve(rows);
  y.reserve(rows);
}

void EntityTable::AddPosition(const Box& position) {
  if (has_boxes() || !position.IsPoint()) {
    if (!has_boxes()) {
      max_x = x;
      max_y = y;
    }
    max_x.push_back(position.max.x);
    max_y.push_back(position.max.y);
  }
  x.push_back(position.min.x);
  y.push_back(position.min.y);
}

void EntityTable::AppendRows(const EntityTable& source, std::span<const Row> rows,
                             const Columns& columns) {
  Gather(source.ids.integers, rows, ids.integers);
  Gather(source.ids.strings, rows, ids.strings);
  if (columns.position && (has_boxes() || source.has_boxes())) {
    for (const Row row : rows) AddPosition(source.position(row));
  } else if (columns.position) {
    Gather(source.x, rows, x);
    Gather(source.y, rows, y);
  }
  if (columns.tags) Gather(source.tags, rows, tags);
  if (columns.data) Gather(source.data, rows, data);
  if (columns.ttl) Gather(source.ttl_seconds, rows, ttl_seconds);
  if (columns.owner) Gather(source.owners, rows, owners);
  if (columns.distance) Gather(source.distance, rows, distance);
  if (columns.offset) {
    Gather(source.dx, rows, dx);
    Gather(source.dy, rows, dy);
  }
}

void EntityTable::Truncate(size_t rows) {
  ids.Truncate(rows);
  data.Truncate(rows);
  ForEachNumberColumn(*this, [&](auto& column) { column.resize(std::min(rows, column.size())); });
}

size_t EntityTable::Bytes(size_t first, size_t last) const {
  size_t numbers = ids.integers.empty() ? 0 : 1;
  ForEachNumberColumn(*this, [&](const auto& column) { numbers += column.empty() ? 0 : 1; });
  return (last - first) * numbers * sizeof(double) + BytesOf(ids.strings, first, last) +
         BytesOf(data, first, last);
}

size_t EntityTable::EndOfRowsWithin(size_t first, size_t bytes) const {
  if (Bytes(first, size()) <= bytes) return size();
  size_t fits = first;
  for (size_t too_far = size(); too_far - fits > 1;) {
    const size_t middle = (fits + too_far) / 2;
    (Bytes(first, middle) <= bytes ? fits : too_far) = middle;
  }
  return fits;
}

}  // namespace nearfield::server
