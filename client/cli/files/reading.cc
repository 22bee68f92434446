#include "client/cli/files/reading.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// JSON rows may all have names of their own.
constexpr size_t kMostPassedOver = 1000;

absl::Status NoRowHas(absl::string_view column, absl::string_view flag) {
  return absl::FailedPreconditionError(
      absl::StrFormat("no row has the column %s; give another to %s", Quoted(column), flag));
}

}  // namespace

absl::Status Reading::Note(const ColumnMap& map, const std::vector<std::string>& names) {
  for (const Column& sought : kColumns) {
    const std::optional<size_t> column = map[sought.field];
    if (column && !columns[sought.field]) columns[sought.field] = names[*column];
  }
  for (const MappedField& field : map.fields) {
    if (FieldNumber(field.name) == fields.size()) {
      fields.push_back({.name = field.name, .column = names[field.column]});
    }
  }
  for (const size_t column : map.unused) PassOver(names[column]);
  if (map[Field::kX] || map[Field::kMinX]) (map.in_degrees ? in_degrees : in_other_units) = true;
  if (fields.size() <= kMostFields) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the file has over %d fields, which is the most for a world; give some to --ignore",
      kMostFields));
}

void Reading::PassOver(const std::optional<std::string>& name) {
  if (name && passed_over.size() < kMostPassedOver && !absl::c_linear_search(passed_over, *name)) {
    passed_over.push_back(*name);
  }
}

void Reading::PassOver(Field field) { PassOver(std::exchange(columns[field], std::nullopt)); }

absl::Status Reading::CheckFlagsWereUsed(const ColumnChoices& choices) const {
  for (const Column& sought : kColumns) {
    const std::optional<std::string>& name = choices.named[sought.field];
    if (name && !columns[sought.field]) return NoRowHas(*name, sought.flag());
  }
  for (const FieldSource& field : choices.fields) {
    if (FieldNumber(field.name) == fields.size()) return NoRowHas(field.column, "--fields");
  }
  return absl::OkStatus();
}

size_t Reading::FieldNumber(absl::string_view name) const {
  return absl::c_find_if(fields, [&](const FieldSource& field) { return field.name == name; }) -
         fields.begin();
}

std::string Reading::Describe() const {
  std::vector<std::string> parts;
  if (!columns[Field::kId]) parts.emplace_back("id from the row number");
  for (const Column& sought : kColumns) {
    const std::optional<std::string>& name = columns[sought.field];
    if (!name || sought.field == Field::kIdType || sought.field == Field::kKind) continue;
    parts.emplace_back(sought.name);
    if (*name != sought.name) parts.back() += " from " + Quoted(*name);
  }
  for (const auto& [name, column] : fields) {
    parts.push_back("field " + Quoted(name));
    if (column != name && column != absl::StrCat(kFieldPrefix, name)) {
      parts.back() += column.empty() ? " from the geometry" : " from " + Quoted(column);
    }
  }
  parts.insert(parts.end(), remarks.begin(), remarks.end());
  if (has_bounded_shapes) parts.emplace_back("lines and collections as their bounding boxes");
  if (has_decimal_commas) parts.emplace_back("with decimal commas");
  if (const std::optional<DateOrder> order = timeline.chosen_order()) {
    parts.push_back(absl::StrCat("with ", NameOf(*order), " dates"));
  }
  return absl::StrCat(absl::StrJoin(parts, ", "), passed_over.empty() ? "" : "; passed over ",
                      QuotedList(passed_over));
}

}  // namespace nearfield::cli
