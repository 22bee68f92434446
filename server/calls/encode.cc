#include "server/calls/encode.h"

#include "server/limits/checks.h"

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

bool AnyBox(const EntityTable& table, RowRange rows) {
  for (size_t row = rows.first; table.has_boxes() && row < rows.last; ++row) {
    if (!table.position(row).IsPoint()) return true;
  }
  return false;
}

}  // namespace

void EncodeEntities(const EntityTable& table, RowRange rows, v1::Entities& out) {
  if (rows.size() == 0) return;
  EncodeIds(table.ids, rows, out);
  const bool boxes = AnyBox(table, rows);
  ForEachEntityField([&](const auto& field) {
    if (!boxes && field.column.index() - kMaxX.index() < kHighCorner.size()) return;
    EncodeColumn(table[field.column], rows, *(out.*field.write)());
  });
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
