#include "client/cli/files/columns/column_map.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/columns/column_name.h"
#include "client/cli/files/file_row.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// In order of preference, for a file that has none of the usual or the rarer names.
constexpr absl::string_view kNamesOfTracks = "individuallocalidentifier taglocalidentifier";
constexpr absl::string_view kNamesOfMoments =
    "timestamp datetime basedatetime timestamputc datetimeutc timeutc date";
constexpr absl::string_view kWordsOfCounts =
    "frame frameid framenumber frameno tick step timestep iteration generation turn round";

bool IsCorner(Field field) { return absl::c_linear_search(kCorners, field); }
bool IsPointField(Field field) { return field == Field::kX || field == Field::kY; }

std::vector<absl::string_view> Words(absl::string_view spaced) {
  return absl::StrSplit(spaced, ' ', absl::SkipEmpty());
}

// "Min X (m)" becomes "minx".
std::string Simplified(absl::string_view name) {
  std::string simple = absl::StrReplaceAll(name.substr(0, name.size() - BracketsOf(name).size()),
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

  absl::StatusOr<ColumnMap> Run(bool marked_fields) {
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
    if (choices_.frames) MapTimes();
    MapRadius();
    MapLowCorner();
    MapHeights();
    MapHemispheres();
    MapFields(marked_fields);
    for (const Column& column : kColumns) {
      if (column.of != nullptr && map_[column.field]) MapUnit(column);
    }
    status_.Update(CheckComplete());
    if (!status_.ok()) return status_;
    map_.unused = ColumnsWhere([&](size_t i) { return !names_[i].empty() && !IsUsed(i); });
    map_.unclaimed = ColumnsWhere([&](size_t i) { return !taken_[i]; });
    return map_;
  }

 private:
  bool has_geometry() const { return source_ == NamesOf::kFeature || source_ == NamesOf::kShape; }

  // Whether to look for the field by its names, rather than by what else the file has.
  bool IsSought(Field field) const {
    const ColumnNames& named = choices_.named;
    if (named[field] || absl::c_linear_search(kHeights, field)) return false;
    if (field == Field::kRadius || field == Field::kAltitude || field == Field::kDate) return false;
    if (field == Field::kEastWest || field == Field::kNorthSouth) return false;
    if (field == Field::kFrame || field == Field::kEntitiesInFrame) return choices_.frames;
    if (field == Field::kIdType) return source_ != NamesOf::kTable || map_[Field::kEntitiesInFrame];
    if (field == Field::kDataBase64) return source_ != NamesOf::kTable && !named[Field::kData];
    if (field == Field::kKind) return has_geometry();
    if (field == Field::kOutline) return !has_geometry() && !choices_.names_a_coordinate();
    if (!IsCorner(field) && !IsPointField(field)) return true;
    if (has_geometry()) return false;
    // Flags for one kind of position rule out the other.
    if (IsCorner(field)) return !named[Field::kX] && !named[Field::kY];
    return absl::c_none_of(kCorners, [&](Field corner) { return named[corner].has_value(); });
  }

  bool IsLacked(Field field) const {
    if (map_[field]) return false;
    // A stranger's column of that name would make entities vanish. An export has both.
    if (field == Field::kLifetime) return map_[Field::kTtl].has_value();
    if (field == Field::kOutline) return !map_[Field::kX] && !map_[Field::kY] && Corners() == 0;
    if (IsPointField(field)) return Corners() == 0;
    return !IsCorner(field) || (!map_[Field::kX] && !map_[Field::kY]);
  }

  size_t Corners() const {
    return absl::c_count_if(kCorners, [&](Field corner) { return map_[corner].has_value(); });
  }

  void MapTimes() {
    MapByPreference(Field::kId, kNamesOfTracks);
    MapByPreference(Field::kFrame, kNamesOfMoments);
    const std::optional<size_t> frame = map_[Field::kFrame];
    if (!frame) return;
    // The date of "UTC Time" is "UTC Date".
    const std::string& simple = simplified_[*frame];
    if (absl::StrContains(simple, "time")) {
      MapByPreference(Field::kDate, absl::StrReplaceAll(simple, {{"time", "date"}}));
    }
    MapByPreference(Field::kDate, ColumnOf(Field::kDate).usual_names);
    if (absl::c_linear_search(Words(kNamesOfMoments), simple) ||
        HasWord(names_[*frame], "date datetime timestamp")) {
      map_.frame_numbers = FrameNumbers::kDates;
    } else if (choices_.named[Field::kDate] || !HasWord(names_[*frame], kWordsOfCounts)) {
      map_.frame_numbers = FrameNumbers::kTimes;
    }
  }

  void MapHemispheres() {
    if (!map_[Field::kX] || !(map_.in_degrees || map_.on_earth)) return;
    MapByUsualNames(Field::kEastWest);
    MapByUsualNames(Field::kNorthSouth);
  }

  void MapUnit(const Column& column) {
    const Field field = column.field;
    const std::string name = NameOfEither(field, field);
    const bool is_coordinate = IsPointField(field) || IsCorner(field);
    const bool is_longitude = absl::EndsWith(column.name, "x");
    // What both names end with, as in "lon_s" and "lat_s", is no hemisphere.
    const Field other = is_longitude ? Field::kY : Field::kX;
    const bool shared =
        BracketsOf(name).empty() && CountsBackward(NameOfEither(other, other), is_longitude);
    if (is_coordinate && (map_.in_degrees || map_.on_earth) && !shared &&
        CountsBackward(name, is_longitude)) {
      map_.backward[field] = IsPointField(field);
      // Without brackets, as in "lon_west", it tells which edge this is.
      if (IsCorner(field) && !BracketsOf(name).empty()) {
        FailFile(absl::StrCat(Quoted(name),
                              " names a hemisphere, which would turn a box around; "
                              "write its degrees with signs, and rename it"));
      }
    }
    const std::optional<Unit> unit = UnitOf(name);
    if (!unit && field == Field::kRadius && map_.on_earth && !BracketsOf(name).empty()) {
      FailFile(absl::StrCat(Quoted(name),
                            " has an unknown unit; write m, km, ft, mi or nmi, or use --ignore"));
    }
    if (!unit) return;
    if (field == Field::kTtl || field == Field::kLifetime) {
      if (unit->kind == Unit::kTime) map_.scales[field] = unit->size;
    } else if (map_.on_earth ||
               (field == Field::kRadius && map_[Field::kOutline] && !map_[Field::kX])) {
      // An altitude keeps its unit.
      if (column.is_z() || unit->kind == Unit::kTime) return;
      map_.scales[field] = unit->size;
      if (is_coordinate == (unit->kind == Unit::kAngle)) return;
      FailFile(
          absl::StrCat(Quoted(name), " is not in ", is_coordinate ? "degrees" : "metres",
                       ", as it must be on the Earth; convert it, or make a plane with --flat"));
    } else if (const std::optional<Unit> of_x = UnitOf(NameOfEither(Field::kX, Field::kMinX));
               of_x && of_x->kind == Unit::kLength && unit->kind == Unit::kLength) {
      map_.scales[field] = unit->size / of_x->size;
    }
  }

  // Only points have one. Beside a polygon, it tells how that was drawn.
  void MapRadius() {
    if (map_[Field::kX] || source_ == NamesOf::kFeature) MapByUsualNames(Field::kRadius);
  }

  // The client libraries call a box's low corner x and y.
  void MapLowCorner() {
    if (Corners() != 2 || !map_[Field::kMaxX] || !map_[Field::kMaxY]) return;
    std::swap(map_[Field::kX], map_[Field::kMinX]);
    std::swap(map_[Field::kY], map_[Field::kMinY]);
  }

  void MapHeights() {
    const std::string x = NameOfEither(Field::kX, Field::kMinX);
    const std::string y = NameOfEither(Field::kY, Field::kMinY);
    map_.in_degrees = NamesDegrees(x, y);
    const std::optional<Space> space = choices_.space();
    if (space == Space::kPlane) return;
    if (NamesDegrees(y, x) && !map_.in_degrees && space != Space::kVolume) {
      FailFile(absl::StrFormat("x is the longitude, but got %s; swap it with %s, or give --flat",
                               Quoted(x), Quoted(y)));
    }
    map_.on_earth = space ? space == Space::kEarth : map_.in_degrees || has_geometry();
    if (map_.on_earth) {
      const WorldInfo* world = choices_.world;
      if (world != nullptr && !absl::c_linear_search(world->settings.fields, kAltitude)) return;
      if (!map_[Field::kZ])
        MapByPreference(Field::kAltitude, ColumnOf(Field::kAltitude).usual_names);
    }
    if (has_geometry() || map_[Field::kAltitude]) return;
    MapByUsualNames(Field::kZ);
    if (absl::c_linear_search(Words(ColumnOf(Field::kX).rarer_names), Simplified(x)) &&
        !map_[Field::kZ]) {
      MapByNames(ColumnOf(Field::kZ), ColumnOf(Field::kZ).rarer_names);
    }
    if (map_.on_earth || Corners() == 0) return;
    MapByUsualNames(Field::kMinZ);
    MapByUsualNames(Field::kMaxZ);
    if (map_[Field::kMaxZ] && !map_[Field::kMinZ] && !map_[Field::kX]) {
      std::swap(map_[Field::kZ], map_[Field::kMinZ]);
    }
  }

  void MapFields(bool marked_fields) {
    const auto is_marked = [&](size_t i) {
      return absl::StartsWithIgnoreCase(names_[i], kFieldPrefix);
    };
    // Where flags find the position among them, they are some other program's fields.
    const std::vector<size_t> marked = ColumnsWhere(is_marked);
    marked_fields &= absl::c_none_of(marked, [&](size_t i) { return IsUsed(i); });

    for (const auto& [name, column] : choices_.fields) {
      std::vector<size_t> columns = ColumnsNamed(column);
      if (columns.empty()) columns = ColumnsNamed(absl::StrCat(kFieldPrefix, column));
      if (columns.empty() && source_ == NamesOf::kTable) FailFlag(column, "--fields");
      MapField(name, columns);
    }
    for (const size_t i : marked) {
      if (marked_fields && !taken_[i]) {
        MapField(names_[i].substr(kFieldPrefix.size()),
                 ColumnsWhere([&](size_t other) { return names_[other] == names_[i]; }));
      }
    }
    if (choices_.world == nullptr) return;
    for (const std::string& name : choices_.world->settings.fields) {
      std::vector<size_t> columns = ColumnsNamed(name);
      std::erase_if(columns, [&](size_t i) { return taken_[i] && map_[Field::kAltitude] != i; });
      MapField(name, columns);
    }
  }

  void MapField(const std::string& name, const std::vector<size_t>& columns) {
    const auto same = [&](const MappedField& field) { return field.name == name; };
    if (columns.empty() || absl::c_any_of(map_.fields, same)) return;
    CheckOnlyOne(columns, "field " + Quoted(name), "rename one");
    if (!IsUtf8(name)) FailFile(absl::StrCat("the field ", Quoted(name), " needs an --encoding"));
    const size_t column = columns.front();
    map_.fields.push_back({name, column});
    taken_[column] = true;
    // It may be a coordinate or the frame too, but then no longer what its name alone suggests.
    for (const Column& other : kColumns) {
      const bool yields = other.part == Column::kAttribute || other.field == Field::kAltitude;
      if (yields && map_[other.field] == column && !choices_.named[other.field]) {
        map_[other.field].reset();
      }
    }
  }

  // In JSON, that goes for all that is nested in it.
  void Ignore(absl::string_view name) {
    const std::vector<size_t> columns = ColumnsNamed(name);
    if (columns.empty() && source_ == NamesOf::kTable) FailFlag(name, "--ignore");
    for (const size_t column : columns) {
      taken_[column] = true;
      if (source_ == NamesOf::kTable) continue;
      const std::string prefix = names_[column] + '.';
      for (size_t i = column + 1; i < names_.size() && names_[i].starts_with(prefix); ++i) {
        taken_[i] = true;
      }
    }
  }

  void MapByFlag(const Column& sought, absl::string_view name) {
    const std::vector<size_t> columns = ColumnsNamed(name);
    const bool optional = sought.part == Column::kAttribute || sought.field == Field::kZ;
    if (columns.empty() && (source_ == NamesOf::kTable || !optional)) FailFlag(name, sought.flag());
    Map(sought, columns, "rename one");
  }

  void MapByNames(const Column& sought, absl::string_view spaced_names) {
    const std::vector<absl::string_view> wanted = Words(spaced_names);
    const std::vector<size_t> columns = ColumnsWhere(
        [&](size_t i) { return !taken_[i] && absl::c_linear_search(wanted, simplified_[i]); });
    Map(sought, columns, "choose with " + (sought.help.empty() ? "--ignore" : sought.flag()));
  }

  void MapByUsualNames(Field field) {
    if (!choices_.named[field]) MapByNames(ColumnOf(field), ColumnOf(field).usual_names);
  }

  void MapByPreference(Field field, absl::string_view spaced_names) {
    for (const absl::string_view name : Words(spaced_names)) {
      if (!map_[field]) MapByNames(ColumnOf(field), name);
    }
  }

  void Map(const Column& sought, const std::vector<size_t>& columns, absl::string_view way_out) {
    if (columns.empty()) return;
    CheckOnlyOne(columns, absl::StrCat(sought.name, " column"), way_out);
    map_[sought.field] = columns.front();
    taken_[columns.front()] = true;
  }

  void CheckOnlyOne(const std::vector<size_t>& columns, absl::string_view what,
                    absl::string_view way_out) {
    if (columns.size() < 2) return;
    FailFile(absl::StrFormat("both %s and %s could be the %s; %s", Quoted(names_[columns[0]]),
                             Quoted(names_[columns[1]]), what, way_out));
  }

  absl::Status CheckComplete() const {
    const bool x = map_[Field::kX].has_value();
    const bool y = map_[Field::kY].has_value();
    if (Corners() != 0 && Corners() != kCorners.size()) {
      return Missing("full set of min_x, min_y, max_x and max_y",
                     "name the rest with flags such as --min-x, or for points give --x and --y");
    }
    if (map_[Field::kMinZ].has_value() != map_[Field::kMaxZ].has_value()) {
      return Missing("pair of min_z and max_z",
                     "name them with --min-z and --max-z, or give --flat");
    }
    if (x != y) return Missing(x ? "y" : "x", x ? "name it with --y" : "name it with --x");
    if (!x && Corners() == 0 && !has_geometry() && !map_[Field::kOutline]) {
      return Missing("x and y",
                     source_ == NamesOf::kTable
                         ? "name them with --x and --y, or give --columns if there is no header"
                         : "name them with --x and --y, or choose the objects with --rows or "
                           "--ignore");
    }
    if (choices_.frames && !map_[Field::kFrame]) return Missing("frame", "name it with --frame");
    return absl::OkStatus();
  }

  bool IsUsed(size_t column) const {
    return absl::c_any_of(kColumns,
                          [&](const Column& each) { return map_[each.field] == column; }) ||
           absl::c_any_of(map_.fields,
                          [&](const MappedField& each) { return each.column == column; });
  }

  std::string NameOfEither(Field first, Field second) const {
    const std::optional<size_t> column = map_[first] ? map_[first] : map_[second];
    return column ? names_[*column] : "";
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

  void FailFile(absl::string_view fault) { status_.Update(absl::FailedPreconditionError(fault)); }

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
  return named[Field::kOutline].has_value() ||
         absl::c_any_of(kCoordinates, [&](Field field) { return named[field].has_value(); });
}

std::optional<Space> ColumnChoices::space() const {
  if (world != nullptr) return world->settings.space;
  return flat ? std::optional(Space::kPlane) : std::nullopt;
}

absl::StatusOr<ColumnMap> MapColumns(const std::vector<std::string>& names,
                                     const ColumnChoices& choices, NamesOf source,
                                     bool marked_fields) {
  return Mapper(names, choices, source).Run(marked_fields);
}

}  // namespace nearfield::cli
