#include "client/cli/commands/entity_printer.h"

#include <string>
#include <vector>

namespace nearfield::cli {

std::vector<std::string> EntityColumnNames(bool with_distance) {
  std::vector<std::string> names = {"id",    "x",     "y",    "min_x", "min_y",
                                    "max_x", "max_y", "tags", "data",  "ttl"};
  if (with_distance) names.emplace_back("distance");
  return names;
}

Record RecordOf(const Row& row, bool with_distance) {
  const auto number_if = [](bool present, double number) {
    return present ? Value::Number(number) : Value();
  };
  const Box box = row.box();
  const bool is_box = row.is_box();
  Record record = {IdValue(row.id()),
                   number_if(!is_box, box.min.x),
                   number_if(!is_box, box.min.y),
                   number_if(is_box, box.min.x),
                   number_if(is_box, box.min.y),
                   number_if(is_box, box.max.x),
                   number_if(is_box, box.max.y),
                   row.tags() == 0 ? Value() : Value::Integer(row.tags()),
                   row.data().empty() ? Value() : Value::Text(std::string(row.data())),
                   number_if(row.ttl_seconds() > 0, row.ttl_seconds())};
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

Value IdValue(const Id& id) {
  return id.is_string() ? Value::StringId(id.string()) : Value::Integer(id.integer());
}

}  // namespace nearfield::cli
