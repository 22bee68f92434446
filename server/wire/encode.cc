#include "server/wire/encode.h"

#include <algorithm>
#include <span>

#include "server/limits/checks.h"
#include "server/wire/polygons.h"

namespace nearfield::server {
namespace {

void EncodeData(const Strings& data, RowRange rows, v1::Entities& out) {
  const std::string_view joined = data.Joined(rows.first, rows.last);
  out.set_data(joined.data(), joined.size());
  bool equal = true;
  for (size_t row = rows.first; equal && row < rows.last; ++row) {
    equal = data[row].size() == data[rows.first].size();
  }
  for (size_t row = rows.first; !equal && row < rows.last; ++row) {
    out.add_data_lengths(data[row].size());
  }
}

// Those of the table's columns that say something about `rows`.
ColumnSet ColumnsToSend(const EntityTable& table, RowRange rows) {
  const auto part = [&](const Column& column) {
    return std::span(table[column]).subspan(rows.first, rows.size());
  };
  ColumnSet columns = table.filled(kStored - kHighCorner - kSparseColumns);
  for (const Column& column : table.filled(kSparseColumns)) {
    if (std::ranges::any_of(part(column), [](Word value) { return value != 0; })) columns |= column;
  }
  for (size_t row = rows.first; table.has_boxes() && row < rows.last; ++row) {
    if (!table.position(row).IsPoint()) return columns | table.filled(kHighCorner);
  }
  return columns;
}

}  // namespace

void EntityEncoder::LearnOwners(const EntityTable& table) {
  for (const Owner owner : table[kOwner]) NameOf(owner);
}

const std::string& EntityEncoder::NameOf(Owner owner) {
  const auto [entry, is_new] = names_.try_emplace(owner);
  if (is_new) entry->second = world_.NameOf(owner);
  return entry->second;
}

void EntityEncoder::Encode(const EntityTable& table, RowRange rows, v1::Entities& out) {
  if (rows.size() == 0) return;
  EncodeIds(table.ids, rows, out);
  const ColumnSet columns = ColumnsToSend(table, rows);
  ForEachEntityField([&](const auto& field) {
    if (columns.Has(field.column)) EncodeColumn(table[field.column], rows, *(out.*field.write)());
  });
  for (const Column& column : columns& kFields) {
    v1::Field& field = *out.add_fields();
    field.set_name(world_.settings().fields[column.index - kFirstField]);
    EncodeColumn(table[column], rows, *field.mutable_values());
  }
  for (size_t row = rows.first; columns.Has(kOwner) && row < rows.last; ++row)
    out.add_owners(NameOf(table[kOwner][row]));
  for (size_t row = rows.first; columns.Has(kOutline) && row < rows.last; ++row)
    EncodePolygon(table.outline(row), *out.mutable_outlines());
  if (!table.data.empty()) EncodeData(table.data, rows, out);
}

void EncodeTick(const Tick& tick, v1::Tick& out) {
  out.set_number(tick.number);
  out.set_checksum(tick.checksum);
  for (const std::string& name : tick.stragglers) out.add_stragglers(name);
}

absl::Status TooLargeForUnary(std::string_view call) {
  return absl::ResourceExhaustedError(
      Text("the answer would not fit in one message of 4 MiB; use ", call));
}

}  // namespace nearfield::server
