#include "server/columns/entity_table.h"

#include <algorithm>

namespace nearfield::server {
namespace {

// What a message spends on marking the length of one string.
constexpr size_t kLengthBytes = 3;

void Gather(const Buffer<Word>& from, std::span<const Row> rows, Buffer<Word>& to) {
  if (from.empty()) return;
  Word* out = Extend(to, rows.size());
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

}  // namespace

void EntityTable::Reserve(size_t rows, IdType id_type, const Columns& columns) {
  if (id_type == IdType::kInt) ids.integers.reserve(rows);
  for (const auto part : {kLowCorner, kAttributes}) {
    for (const Column& column : part) {
      if (columns.Has(column)) (*this)[column].reserve(rows);
    }
  }
}

void EntityTable::AddPosition(const Box& position) {
  if (has_boxes() || !position.IsPoint()) {
    if (!has_boxes()) {
      (*this)[kMaxX] = (*this)[kX];
      (*this)[kMaxY] = (*this)[kY];
    }
    AddReal(kMaxX, position.max.x);
    AddReal(kMaxY, position.max.y);
  }
  AddReal(kX, position.min.x);
  AddReal(kY, position.min.y);
}

void EntityTable::AppendRows(const EntityTable& source, std::span<const Row> rows,
                             const Columns& columns) {
  Gather(source.ids.integers, rows, ids.integers);
  Gather(source.ids.strings, rows, ids.strings);
  if (columns.position && (has_boxes() || source.has_boxes())) {
    for (const Row row : rows) AddPosition(source.position(row));
  } else if (columns.position) {
    for (const Column& column : kLowCorner) Gather(source[column], rows, (*this)[column]);
  }
  for (const Column& column : kAllButPosition) {
    if (columns.Has(column)) Gather(source[column], rows, (*this)[column]);
  }
  if (columns.data) Gather(source.data, rows, data);
}

void EntityTable::Truncate(size_t rows) {
  ids.Truncate(rows);
  data.Truncate(rows);
  for (const Column& column : kSchema) {
    if ((*this)[column].size() > rows) (*this)[column].resize(rows);
  }
}

size_t EntityTable::Bytes(size_t first, size_t last) const {
  size_t numbers = ids.integers.empty() ? 0 : 1;
  for (const Column& column : kSchema) numbers += (*this)[column].empty() ? 0 : 1;
  return (last - first) * numbers * sizeof(Word) + BytesOf(ids.strings, first, last) +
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
