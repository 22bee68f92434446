#include "client/cli/commands/entity_printer.h"

#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"

namespace nearfield::cli {
namespace {

Value BriefOutline(const Polygon& outline) {
  size_t points = 0;
  for (const Polygon::Part& part : outline.parts()) {
    for (const Polygon::Ring& ring : part) points += ring.size();
  }
  return outline.empty() ? Value() : Value::Text(absl::StrCat(points, " points"));
}

bool AnyHas(const Entities& entities, const Column& sparse) {
  if (sparse.field == Field::kOutline)
    return !absl::c_all_of(entities.outlines,
                           [](const Polygon& outline) { return outline.empty(); });
  return absl::c_any_of(entities.*sparse.number.sparse, [](double value) { return value != 0; });
}

}  // namespace

EntityLayout EntityLayout::Of(const WorldSettings& world, Format format) {
  EntityLayout layout = {.space = world.space,
                         .fields = world.fields,
                         .nests_fields = format == Format::kJson && !world.fields.empty(),
                         .brief_outlines = format == Format::kTable};
  for (const Column& column : kColumns) {
    if (column.is_sparse() && format != Format::kCsv) layout.sparse.insert(column.field);
  }
  return layout;
}

bool EntityLayout::Shows(const Column& column) const {
  if (column.is_sparse()) return sparse.contains(column.field);
  return column.part != Column::kOfFile && (space == Space::kVolume || !column.is_z());
}

std::string NameIn(Space space, const Column& column) {
  std::string name{column.name};
  const bool is_coordinate = column.part == Column::kOfPoint || column.part == Column::kOfBox;
  if (space != Space::kEarth || !is_coordinate) return name;
  return name.replace(name.size() - 1, 1, name.back() == 'x' ? "lon" : "lat");
}

std::vector<std::string> EntityColumnNames(const EntityLayout& layout) {
  std::vector<std::string> names;
  for (const Column& column : kColumns) {
    if (layout.Shows(column)) names.push_back(NameIn(layout.space, column));
  }
  if (layout.nests_fields) {
    names.emplace_back("fields");
  } else {
    names.insert(names.end(), layout.fields.begin(), layout.fields.end());
  }
  if (layout.owner) names.emplace_back("owner");
  if (layout.distance) names.emplace_back("distance");
  if (layout.fraction) names.emplace_back("fraction");
  if (!layout.touch) return names;
  for (const std::string point : {"touch", "normal"}) {
    names.insert(names.end(), {point + "_x", point + "_y"});
    if (layout.space == Space::kVolume) names.push_back(point + "_z");
  }
  return names;
}

Record RecordOf(const Row& row, const EntityLayout& layout) {
  Record record;
  record.reserve(kColumns.size());
  for (const Column& column : kColumns) {
    if (!layout.Shows(column)) continue;
    const bool brief = layout.brief_outlines && column.field == Field::kOutline;
    record.push_back(brief ? BriefOutline(row.outline()) : ValueOf(column, row));
  }
  Record nested;
  for (const std::string& field : layout.fields) {
    (layout.nests_fields ? nested : record).push_back(Value::Number(row.field(field)));
  }
  if (layout.nests_fields) record.push_back(Value::Object(layout.fields, nested));
  if (layout.owner) {
    record.push_back(row.owner().empty() ? Value() : Value::Text(std::string(row.owner())));
  }
  if (layout.distance) record.push_back(Value::Number(row.distance()));
  if (layout.fraction) record.push_back(Value::Number(row.fraction()));
  if (!layout.touch) return record;
  for (const Point& point : {row.touch(), row.normal()}) {
    record.insert(record.end(), {Value::Number(point.x), Value::Number(point.y)});
    if (layout.space == Space::kVolume) record.push_back(Value::Number(point.z.value_or(0)));
  }
  return record;
}

EntityPrinter::EntityPrinter(Format format, const WorldSettings& world, Output& out, Extras extras)
    : format_(format), out_(out), layout_(EntityLayout::Of(world, format)) {
  layout_.owner = extras.owner;
  layout_.distance = extras.distance;
  layout_.fraction = extras.fraction;
  layout_.touch = extras.touch;
}

Columns EntityPrinter::columns() const {
  if (format_ == Format::kIds) return {};
  Columns columns = kStoredColumns;
  columns.owner = layout_.owner;
  columns.distance = layout_.distance;
  columns.fraction = layout_.fraction;
  columns.touch = layout_.touch;
  return columns;
}

void EntityPrinter::Add(const Entities& entities) {
  for (const Column& column : kColumns) {
    if (!printer_.has_value() && column.is_sparse() && AnyHas(entities, column))
      layout_.sparse.insert(column.field);
  }
  RecordPrinter& printer = Printer();
  for (const Row row : entities) {
    printer.Add(format_ == Format::kIds ? Record{IdValue(row.id())} : RecordOf(row, layout_));
  }
}

RecordPrinter& EntityPrinter::Printer() {
  if (printer_.has_value()) return *printer_;
  return printer_.emplace(format_, "entities", EntityColumnNames(layout_), out_);
}

Value ValueOf(const Column& column, const Row& row) {
  if (column.field == Field::kId) return IdValue(row.id());
  if (column.field == Field::kTags) return row.tags() == 0 ? Value() : Value::Integer(row.tags());
  if (column.field == Field::kData) {
    return row.data().empty() ? Value() : Value::Text(std::string(row.data()));
  }
  if (column.field == Field::kOutline) {
    return row.outline().empty() ? Value() : Value::Text(row.outline().ToWkt());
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
