#include "client/cli/commands/entity_printer.h"

#include <string>
#include <vector>

namespace nearfield::cli {

std::vector<std::string> EntityColumnNames(bool with_distance) {
  std::vector<std::string> names;
  for (const Column& column : kColumns) {
    if (column.part != Column::kOfFile) names.emplace_back(column.name);
  }
  if (with_distance) names.emplace_back("distance");
  return names;
}

Record RecordOf(const Row& row, bool with_distance) {
  Record record;
  record.reserve(kColumns.size());
  for (const Column& column : kColumns) {
    if (column.part != Column::kOfFile) record.push_back(ValueOf(column, row));
  }
  if (with_distance) record.push_back(Value::Number(row.distance()));
  return record;
}

EntityPrinter::EntityPrinter(Format format, Output& out, bool with_distance)
    : printer_(format, "entities", EntityColumnNames(with_distance), out) {
  if (format == Format::kIds) return;
  columns_ = kStoredColumns;
  columns_.distance = with_distance;
}

void EntityPrinter::Add(const Entities& entities) {
  for (const Row row : entities) {
    printer_.Add(columns_.position ? RecordOf(row, columns_.distance) : Record{IdValue(row.id())});
  }
}

Value ValueOf(const Column& column, const Row& row) {
  if (column.field == Field::kId) return IdValue(row.id());
  if (column.field == Field::kTags) return row.tags() == 0 ? Value() : Value::Integer(row.tags());
  if (column.field == Field::kData) {
    return row.data().empty() ? Value() : Value::Text(std::string(row.data()));
  }
  const bool present = column.part == Column::kAttribute
                           ? column.of(row) > 0
                           : row.is_box() == (column.part == Column::kOfBox);
  return present ? Value::Number(column.of(row)) : Value();
}

Value IdValue(const Id& id) {
  return id.is_string() ? Value::StringId(id.string()) : Value::Integer(id.integer());
}

}  // namespace nearfield::cli
