#include "client/cli/files/json/read_json.h"

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/files/json/json_parser.h"
#include "client/cli/files/json/marks.h"
#include "client/cli/files/json/outline.h"
#include "client/cli/files/json/row_builder.h"
#include "client/cli/files/row_parser.h"

namespace nearfield::cli {
namespace {

// Other programs have a member called "fields" too, but seldom with only numbers in it.
bool MarksFields(const NamedRow& object) {
  for (size_t i = 0; i < object.names.size(); ++i) {
    const Cell& cell = object.row.cells[i];
    if (absl::StartsWithIgnoreCase(object.names[i], kFieldPrefix) &&
        (cell.kind == Cell::Kind::kJsonNested ||
         (!cell.text.empty() && !LooksLikeNumber(cell.text)))) {
      return false;
    }
  }
  return true;
}

// Whether a column only holds others, or is part of GeoJSON's own frame.
bool IsStructure(const std::vector<std::string>& names, size_t column, bool is_feature) {
  const std::string& name = names[column];
  if (column + 1 < names.size() && names[column + 1].starts_with(name + '.')) return true;
  constexpr std::array kMembers = {"feature",     "properties", "geometry", "geometries",
                                   "coordinates", "bbox",       "crs"};
  return is_feature && name != "properties.id" &&
         absl::c_linear_search(kMembers, name.substr(0, name.find('.')));
}

// Turns objects into entities, although each has columns of its own.
class Objects {
 public:
  explicit Objects(const ReadOptions& options)
      : choices_(options.choices),
        numbers_(options.decimal_mark, /*point_is_usual=*/true),
        parser_(numbers_, options) {}

  absl::StatusOr<FileEntity> Parse(const absl::StatusOr<NamedRow>& object) {
    ++rows_;
    if (!object.ok()) return object.status();
    const auto& [names, row] = *object;
    const bool by_shape = row.shape && !choices_.names_a_coordinate();
    const absl::StatusOr<ColumnMap>& map = MapOf(*object, by_shape);
    if (!map.ok()) {
      return absl::Status(map.status().code(),
                          FaultAt(row.place, map.status().message()).message());
    }
    absl::StatusOr<FileEntity> entity = parser_.Parse(row, rows_, names, *map);
    if (!entity.ok()) return entity;

    // The number of one row could be the id of another.
    const bool has_id = (*map)[Field::kId].has_value();
    if (has_id != have_ids_.value_or(has_id)) {
      const absl::Status mixed =
          FaultAt(row.place,
                  "some rows have an id and others have none; give them all one, choose "
                  "another column with --id, or number the rows with --ignore id");
      // Skipping from here on would keep only the rows that lack one.
      return has_id ? OfWholeFile(mixed) : mixed;
    }
    have_ids_ = has_id;
    has_shapes_ |= by_shape;
    return entity;
  }

  uint64_t rows() const { return rows_; }

  absl::StatusOr<Reading> Finish(const Marks& marks, bool string_ids) {
    Reading reading = parser_.Finish();
    reading.string_ids |= string_ids;
    if (!have_ids_) return OfNoRows(std::move(reading), marks);
    if (!*have_ids_) reading.columns[Field::kId].reset();
    if (has_shapes_) {
      reading.remarks.emplace_back("position from the geometry");
      reading.in_degrees |= marks.crs_in_degrees || !marks.other_crs;
      reading.in_other_units |= marks.other_crs;
      if (marks.other_crs) reading.remarks.emplace_back("with a crs that is not in degrees");
    }
    if (absl::Status used = reading.CheckFlagsWereUsed(choices_); !used.ok()) return used;
    return reading;
  }

 private:
  using Maps = absl::flat_hash_map<std::vector<std::string>, absl::StatusOr<ColumnMap>>;

  absl::StatusOr<Reading> OfNoRows(Reading reading, const Marks& marks) const {
    const absl::StatusOr<ColumnMap> map = MapColumns(marks.columns, choices_, NamesOf::kObject);
    if (!map.ok()) return reading;
    if (absl::Status noted = reading.Note(*map, marks.columns); !noted.ok()) return noted;
    reading.has_z = (*map)[Field::kZ].has_value();
    return reading;
  }

  const absl::StatusOr<ColumnMap>& MapOf(const NamedRow& object, bool by_shape) {
    constexpr size_t kMostMapsKept = 64;
    const std::vector<std::string>& names = object.names;
    const std::optional<Shape>& shape = object.row.shape;
    NamesOf source = NamesOf::kObject;
    if (shape && by_shape) {
      const auto& [low, high] = shape->box;
      const bool is_point = low.x == high.x && low.y == high.y && !(low.z < high.z);
      source = is_point ? NamesOf::kFeature : NamesOf::kShape;
    }
    const bool marks_fields = MarksFields(object);
    Maps& maps = maps_[{source, marks_fields}];
    if (const auto known = maps.find(names); known != maps.end()) return known->second;
    if (maps.size() == kMostMapsKept) maps.clear();

    absl::StatusOr<ColumnMap>& map = maps[names] =
        MapColumns(names, choices_, source, marks_fields);
    if (!map.ok()) return map;
    std::erase_if(map->unused, [&](size_t i) { return IsStructure(names, i, shape.has_value()); });
    if (absl::Status noted = parser_.reading().Note(*map, names); !noted.ok()) map = noted;
    return map;
  }

  const ColumnChoices& choices_;
  NumberReader numbers_;
  RowParser parser_;
  std::map<std::pair<NamesOf, bool>, Maps> maps_;
  uint64_t rows_ = 0;
  std::optional<bool> have_ids_;  // Unset until there is a good row.
  bool has_shapes_ = false;
};

// Passes over commas, comments, a code fence, the record separator of RFC 8142, and the byte-order
// marks of files that were joined. Returns whether anything follows.
bool SkipToValue(TextInput& input) {
  while (true) {
    while (input.Peek() != TextInput::kEnd && absl::ascii_isspace(input.Peek())) input.Take();
    if (input.Consume("//") || input.Consume("#") || input.Consume("```")) {
      input.SkipLine();
    } else if (!input.Consume(",") && !input.Consume("\x1E") && !input.Consume("\x1A") &&
               !input.Consume(kByteOrderMark)) {
      return input.Peek() != TextInput::kEnd;
    }
  }
}

}  // namespace

absl::StatusOr<Reading> ReadJson(TextInput& input, const ReadOptions& options, EntitySink sink) {
  Objects objects(options);
  absl::Status taken;
  const auto take = [&](const absl::StatusOr<NamedRow>& object) {
    return taken = sink(objects.Parse(object));
  };
  // Once a row has had a line to itself, a broken one cannot run on into the next.
  bool in_lines = false;
  bool string_ids = false;
  Marks marks;
  // One of many objects is an entity, whatever lists it has.
  absl::Status clear_if_alone;
  while (SkipToValue(input)) {
    const size_t line = input.place().line;
    RowBuilder builder(options, take);
    Outline outline(builder);
    MarkFinder finder(marks, outline);
    const absl::Status parsed = ParseJsonValue(input, in_lines, finder);
    if (absl::Status clear = outline.CheckListsTaken(options); !clear.ok()) return clear;
    if (objects.rows() == 1) clear_if_alone = outline.CheckListsPassedOver(options);
    if (!taken.ok()) return taken;
    const bool on_one_line = input.place().line == line;
    if (parsed.ok()) {
      in_lines |= on_one_line && builder.was_row();
      string_ids |= builder.has_string_ids();
      continue;
    }
    // Within a collection, there is no telling where the next row starts.
    if (!IsOfOneRow(parsed) || !on_one_line || builder.had_rows()) {
      return OfWholeFile(parsed);
    }
    if (!take(parsed).ok()) return taken;
    input.SkipLine();
  }
  if (objects.rows() == 1 && !clear_if_alone.ok()) return clear_if_alone;
  return objects.Finish(marks, string_ids);
}

}  // namespace nearfield::cli
