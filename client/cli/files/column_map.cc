#include "client/cli/files/column_map.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

struct FieldNames {
  Field field;
  absl::string_view name;
  absl::string_view usual_names;  // Simplified, and separated by spaces.
};

constexpr std::array<FieldNames, 11> kFields = {{
    {Field::kId, "id", "id entityid"},
    {Field::kX, "x", "x posx xpos positionx lon lng long longitude easting"},
    {Field::kY, "y", "y posy ypos positiony lat latitude northing"},
    {Field::kMinX, "min_x", "minx xmin minlon minlng"},
    {Field::kMinY, "min_y", "miny ymin minlat"},
    {Field::kMaxX, "max_x", "maxx xmax maxlon maxlng"},
    {Field::kMaxY, "max_y", "maxy ymax maxlat"},
    {Field::kTags, "tags", "tags"},
    {Field::kData, "data", "data"},
    {Field::kTtl, "ttl", "ttl ttlseconds"},
    {Field::kFrame, "frame", "frame frameid tick"},
}};

bool IsCorner(Field field) { return absl::c_linear_search(kCorners, field); }

// "Min X (m)" becomes "minx".
std::string Simplified(absl::string_view name) {
  std::string simple = absl::AsciiStrToLower(name.substr(0, name.find_first_of("([", 1)));
  std::erase_if(simple, [](unsigned char c) { return c < 0x80 && !absl::ascii_isalnum(c); });
  return simple;
}

// Gives each column one meaning at most.
class Mapper {
 public:
  explicit Mapper(const std::vector<std::string>& names) : names_(names), taken_(names.size()) {}

  absl::Status Ignore(absl::string_view name) {
    const std::vector<size_t> columns = ColumnsNamed(name);
    for (const size_t column : columns) taken_[column] = true;
    return columns.empty() ? NoSuchColumn(name, "ignore") : absl::OkStatus();
  }

  absl::Status MapByFlag(const FieldNames& field, absl::string_view name) {
    const std::vector<size_t> columns = ColumnsNamed(name);
    if (columns.empty()) return NoSuchColumn(name, field.name);
    return Map(field, columns, "rename one");
  }

  absl::Status MapByUsualName(const FieldNames& field) {
    const std::vector<absl::string_view> usual = absl::StrSplit(field.usual_names, ' ');
    const std::vector<size_t> columns = ColumnsWhere([&](size_t i) {
      return !taken_[i] && absl::c_linear_search(usual, Simplified(names_[i]));
    });
    if (columns.empty()) return absl::OkStatus();
    const absl::string_view flag = IsCorner(field.field) ? "ignore" : field.name;
    return Map(field, columns, absl::StrCat("choose with --", flag));
  }

  absl::StatusOr<ColumnMap> Finish(bool needs_frames) const {
    const auto corners = absl::c_count_if(kCorners, [&](Field f) { return map_[f].has_value(); });
    const bool x = map_[Field::kX].has_value();
    const bool y = map_[Field::kY].has_value();
    if (corners != 0 && corners != 4) {
      return Missing("full set of min_x, min_y, max_x and max_y", "for points, give --x and --y");
    }
    if (x != y || (!x && corners == 0)) {
      if (x || y) return Missing(x ? "y" : "x", x ? "name it with --y" : "name it with --x");
      return Missing("x and y",
                     "name them with --x and --y, give --columns if there is no header, or remove "
                     "any title above the header");
    }
    if (needs_frames && !map_[Field::kFrame]) return Missing("frame", "name it with --frame");
    return map_;
  }

 private:
  template <typename Predicate>
  std::vector<size_t> ColumnsWhere(Predicate matches) const {
    std::vector<size_t> columns;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (matches(i)) columns.push_back(i);
    }
    return columns;
  }

  // The exact spelling comes first, so that a flag can tell "x (m)" from "x (ft)".
  std::vector<size_t> ColumnsNamed(absl::string_view name) const {
    std::vector<size_t> exact = ColumnsWhere([&](size_t i) { return names_[i] == name; });
    if (!exact.empty()) return exact;
    return ColumnsWhere([&](size_t i) { return Simplified(names_[i]) == Simplified(name); });
  }

  absl::Status Map(const FieldNames& field, const std::vector<size_t>& columns,
                   absl::string_view way_out) {
    if (columns.size() > 1) {
      return absl::InvalidArgumentError(
          absl::StrFormat("both %s and %s could be the %s column; %s", Quoted(names_[columns[0]]),
                          Quoted(names_[columns[1]]), field.name, way_out));
    }
    map_[field.field] = columns.front();
    taken_[columns.front()] = true;
    return absl::OkStatus();
  }

  absl::Status NoSuchColumn(absl::string_view name, absl::string_view flag) const {
    return Missing(Quoted(name), absl::StrCat("give one of those to --", flag));
  }

  absl::Status Missing(absl::string_view what, absl::string_view way_out) const {
    return absl::InvalidArgumentError(
        absl::StrFormat("no %s among the columns %s; %s", what, QuotedList(names_), way_out));
  }

  const std::vector<std::string>& names_;
  std::vector<bool> taken_;
  ColumnMap map_;
};

}  // namespace

absl::StatusOr<ColumnMap> MapColumns(const std::vector<std::string>& names,
                                     const ColumnChoices& choices) {
  Mapper mapper(names);
  absl::Status status;
  for (const std::string& name : choices.ignored) status.Update(mapper.Ignore(name));
  for (const FieldNames& field : kFields) {
    if (const auto& name = choices.named[field.field])
      status.Update(mapper.MapByFlag(field, *name));
  }
  const bool only_points = choices.named[Field::kX] || choices.named[Field::kY];
  for (const FieldNames& field : kFields) {
    const bool unwanted =
        (only_points && IsCorner(field.field)) || (!choices.frames && field.field == Field::kFrame);
    if (!unwanted && !choices.named[field.field]) status.Update(mapper.MapByUsualName(field));
  }
  if (!status.ok()) return status;
  return mapper.Finish(choices.frames);
}

std::string DescribeColumns(const ColumnMap& map, const std::vector<std::string>& names) {
  std::vector<std::string> parts;
  if (!map[Field::kId]) parts.emplace_back("id from the row number");
  for (const FieldNames& field : kFields) {
    const std::optional<size_t> column = map[field.field];
    if (!column) continue;
    parts.emplace_back(field.name);
    if (names[*column] != field.name) parts.back() += " from " + Quoted(names[*column]);
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace nearfield::cli
