#include "client/cli/files/json/read_json.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "client/cli/files/json/json_parser.h"
#include "client/cli/files/json/outline.h"
#include "client/cli/files/json/row_builder.h"
#include "client/cli/files/row_parser.h"

namespace nearfield::cli {
namespace {

// Turns objects into entities, although each has columns of its own.
class Objects {
 public:
  explicit Objects(const ReadOptions& options)
      : choices_(options.choices),
        numbers_(options.decimal_mark, /*point_is_usual=*/true),
        parser_(numbers_, options.world) {}

  absl::StatusOr<FileEntity> Parse(const absl::StatusOr<NamedRow>& object) {
    ++rows_;
    if (!object.ok()) return object.status();
    const auto& [names, row] = *object;
    const bool by_shape = row.shape && !choices_.names_a_coordinate();
    const absl::StatusOr<ColumnMap>& map = MapOf(names, by_shape);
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
    NoteColumns(*map, names, columns_);
    has_shapes_ |= by_shape;
    return entity;
  }

  uint64_t rows() const { return rows_; }

  absl::StatusOr<Reading> Finish(bool string_ids) const {
    Reading reading{.columns = columns_, .string_ids = string_ids};
    if (has_shapes_) reading.remarks.emplace_back("position from the geometry");
    if (!have_ids_) return reading;
    if (absl::Status used = CheckFlagsWereUsed(choices_, columns_); !used.ok()) return used;
    return reading;
  }

 private:
  using Maps = absl::flat_hash_map<std::vector<std::string>, absl::StatusOr<ColumnMap>>;

  const absl::StatusOr<ColumnMap>& MapOf(const std::vector<std::string>& names, bool by_shape) {
    constexpr size_t kMostMapsKept = 64;
    Maps& maps = by_shape ? feature_maps_ : object_maps_;
    if (const auto known = maps.find(names); known != maps.end()) return known->second;
    if (maps.size() == kMostMapsKept) maps.clear();
    return maps[names] =
               MapColumns(names, choices_, by_shape ? NamesOf::kFeature : NamesOf::kObject);
  }

  const ColumnChoices& choices_;
  NumberReader numbers_;
  RowParser parser_;
  Maps object_maps_;
  Maps feature_maps_;
  uint64_t rows_ = 0;
  std::optional<bool> have_ids_;  // Unset until there is a good row.
  bool has_shapes_ = false;
  ColumnNames columns_;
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
  // One of many objects is an entity, whatever lists it has.
  absl::Status clear_if_alone;
  while (SkipToValue(input)) {
    const size_t line = input.place().line;
    RowBuilder builder(options, take);
    Outline outline(builder);
    const absl::Status parsed = ParseJsonValue(input, in_lines, outline);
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
  return objects.Finish(string_ids);
}

}  // namespace nearfield::cli
