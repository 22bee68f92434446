#include "client/cli/files/column_map.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/file_row.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

bool IsCorner(Field field) { return ColumnOf(field).part == Column::kOfBox; }
bool IsPointField(Field field) { return ColumnOf(field).part == Column::kOfPoint; }

// "Min X (m)" becomes "minx".
std::string Simplified(absl::string_view name) {
  std::string simple = absl::StrReplaceAll(name.substr(0, name.find_first_of("([", 1)),
                                           {{"\u00A0", ""}, {"\u200B", ""}, {"\uFEFF", ""}});
  absl::AsciiStrToLower(&simple);
  std::erase_if(simple, [](unsigned char c) { return c < 0x80 && !absl::ascii_isalnum(c); });
  return simple;
}

// Gives each column one meaning at most.
class Mapper {
 public:
  Mapper(const std::vector<std::string>& names, const ColumnChoices& choices, NamesOf source)
      : names_(names), choices_(choices), source_(source), taken_(names.size()) {
    for (const std::string& name : names) simplified_.push_back(Simplified(name));
  }

  absl::StatusOr<ColumnMap> Run() {
    for (const std::string& name : choices_.ignored) Ignore(name);
    for (const Column& sought : kColumns) {
      if (const auto& name = choices_.named[sought.field]) MapByFlag(sought, *name);
    }
    for (const Column& sought : kColumns) {
      if (IsSought(sought.field)) MapByNames(sought, sought.usual_names);
    }
    for (const Column& sought : kColumns) {
      if (IsSought(sought.field) && IsLacked(sought.field)) MapByNames(sought, sought.rarer_names);
    }
    status_.Update(CheckComplete());
    if (!status_.ok()) return status_;
    return map_;
  }

 private:
  // Whether to look for the field by its names.
  bool IsSought(Field field) const {
    const ColumnNames& named = choices_.named;
    if (named[field]) return false;
    if (field == Field::kFrame) return choices_.frames;
    if (field == Field::kIdType) return source_ != NamesOf::kTable;
    if (field == Field::kDataBase64) return source_ != NamesOf::kTable && !named[Field::kData];
    if (!IsCorner(field) && !IsPointField(field)) return true;
    if (source_ == NamesOf::kFeature) return false;
    // Flags for one kind of position rule out the other.
    if (IsCorner(field)) return !named[Field::kX] && !named[Field::kY];
    return absl::c_none_of(kCorners, [&](Field corner) { return named[corner].has_value(); });
  }

  bool IsLacked(Field field) const {
    if (map_[field]) return false;
    if (IsPointField(field)) return Corners() == 0;
    return !IsCorner(field) || (!map_[Field::kX] && !map_[Field::kY]);
  }

  size_t Corners() const {
    return absl::c_count_if(kCorners, [&](Field corner) { return map_[corner].has_value(); });
  }

  void Ignore(absl::string_view name) {
    const std::vector<size_t> columns = ColumnsNamed(name);
    for (const size_t column : columns) taken_[column] = true;
    if (columns.empty() && source_ == NamesOf::kTable) FailFlag(name, "--ignore");
  }

  void MapByFlag(const Column& sought, absl::string_view name) {
    const std::vector<size_t> columns = ColumnsNamed(name);
    const bool optional = sought.part == Column::kAttribute;
    if (columns.empty() && (source_ == NamesOf::kTable || !optional)) FailFlag(name, sought.flag());
    Map(sought, columns, "rename one");
  }

  void MapByNames(const Column& sought, absl::string_view spaced_names) {
    const std::vector<absl::string_view> wanted =
        absl::StrSplit(spaced_names, ' ', absl::SkipEmpty());
    const std::vector<size_t> columns = ColumnsWhere(
        [&](size_t i) { return !taken_[i] && absl::c_linear_search(wanted, simplified_[i]); });
    Map(sought, columns, "choose with " + (sought.help.empty() ? "--ignore" : sought.flag()));
  }

  void Map(const Column& sought, const std::vector<size_t>& columns, absl::string_view way_out) {
    if (columns.empty()) return;
    if (columns.size() > 1) {
      status_.Update(OfWholeFile(absl::InvalidArgumentError(
          absl::StrFormat("both %s and %s could be the %s column; %s", Quoted(names_[columns[0]]),
                          Quoted(names_[columns[1]]), sought.name, way_out))));
    }
    map_[sought.field] = columns.front();
    taken_[columns.front()] = true;
  }

  absl::Status CheckComplete() const {
    const bool x = map_[Field::kX].has_value();
    const bool y = map_[Field::kY].has_value();
    if (Corners() != 0 && Corners() != kCorners.size()) {
      return Missing("full set of min_x, min_y, max_x and max_y",
                     "name the rest with flags such as --min-x, or for points give --x and --y");
    }
    if (x != y) return Missing(x ? "y" : "x", x ? "name it with --y" : "name it with --x");
    if (!x && Corners() == 0 && source_ != NamesOf::kFeature) {
      return Missing("x and y",
                     source_ == NamesOf::kTable
                         ? "name them with --x and --y, or give --columns if there is no header"
                         : "name them with --x and --y, or choose the objects with --rows or "
                           "--ignore");
    }
    if (choices_.frames && !map_[Field::kFrame]) return Missing("frame", "name it with --frame");
    return absl::OkStatus();
  }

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
    const std::string simple = Simplified(name);
    return ColumnsWhere([&](size_t i) { return simplified_[i] == simple; });
  }

  void FailFlag(absl::string_view name, absl::string_view flag) {
    status_.Update(Missing(Quoted(name), absl::StrCat("give one of those to ", flag)));
  }

  absl::Status Missing(absl::string_view what, absl::string_view way_out) const {
    return absl::InvalidArgumentError(absl::StrFormat(
        "no %s among the columns %s; %s%s", what, names_.empty() ? "(none)" : QuotedList(names_),
        way_out, absl::c_all_of(names_, IsUtf8) ? "" : "; the names also need an --encoding"));
  }

  const std::vector<std::string>& names_;
  const ColumnChoices& choices_;
  NamesOf source_;
  std::vector<std::string> simplified_;
  std::vector<bool> taken_;
  ColumnMap map_;
  absl::Status status_;
};

}  // namespace

bool ColumnChoices::names_a_coordinate() const {
  return absl::c_any_of(kCoordinates, [&](Field field) { return named[field].has_value(); });
}

absl::StatusOr<ColumnMap> MapColumns(const std::vector<std::string>& names,
                                     const ColumnChoices& choices, NamesOf source) {
  return Mapper(names, choices, source).Run();
}

void NoteColumns(const ColumnMap& map, const std::vector<std::string>& names, ColumnNames& found) {
  for (const Column& sought : kColumns) {
    const std::optional<size_t> column = map[sought.field];
    if (column && !found[sought.field]) found[sought.field] = names[*column];
  }
}

absl::Status CheckFlagsWereUsed(const ColumnChoices& choices, const ColumnNames& found) {
  for (const Column& sought : kColumns) {
    const std::optional<std::string>& name = choices.named[sought.field];
    if (name && !found[sought.field]) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "no row has the column %s; give another to %s", Quoted(*name), sought.flag()));
    }
  }
  return absl::OkStatus();
}

std::string DescribeColumns(const ColumnNames& found) {
  std::vector<std::string> parts;
  if (!found[Field::kId]) parts.emplace_back("id from the row number");
  for (const Column& sought : kColumns) {
    const std::optional<std::string>& name = found[sought.field];
    if (!name || sought.field == Field::kIdType) continue;
    parts.emplace_back(sought.name);
    if (*name != sought.name) parts.back() += " from " + Quoted(*name);
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace nearfield::cli
