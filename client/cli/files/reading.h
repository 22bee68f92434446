// How a file was understood, which grows as its rows are read.
//
//   Reading reading;
//   absl::Status noted = reading.Note(map, names);
//   reading.Describe();  // id, x from "Lon", y from "Lat"; passed over "Name"
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/columns/column_map.h"
#include "client/cli/files/frames/timeline.h"

namespace nearfield::cli {

struct Reading {
  // For each set of columns that rows have. Fails if the file then has too many fields.
  absl::Status Note(const ColumnMap& map, const std::vector<std::string>& names);
  // Lists a column that is of no use, if there is one, or takes back its meaning and lists it.
  void PassOver(const std::optional<std::string>& name);
  void PassOver(Field field);

  // Fails if a flag names a column that no row had.
  absl::Status CheckFlagsWereUsed(const ColumnChoices& choices) const;
  // Its place in `fields`, or the size of that.
  size_t FieldNumber(absl::string_view name) const;

  std::string Describe() const;
  bool is_recording() const { return columns[Field::kEntitiesInFrame].has_value(); }

  Timeline timeline{std::nullopt};
  ColumnNames columns;
  std::vector<FieldSource> fields;
  std::vector<std::string> passed_over;
  // Whether any position is longitude and latitude, and whether any is not.
  bool in_degrees = false;
  bool in_other_units = false;
  // Whether any row has a z, or with no rows, the header.
  bool has_z = false;
  // Whether any has only one z, whether any has several, and whether those are in a geometry.
  bool has_level_z = false;
  bool has_slopes = false;
  bool has_z_in_geometry = false;
  // Whether any row is an outline, and whether any is only the bounding box of its geometry.
  bool has_outlines = false;
  bool has_bounded_shapes = false;
  // Whether the column of altitudes serves any row.
  bool has_altitudes = false;
  bool has_decimal_commas = false;
  // Whether the frames are numbers that stand for dates.
  bool has_dates_as_numbers = false;
  // Whether the file says that its ids are strings, whatever they look like.
  bool string_ids = false;
  // For the user: whatever else was worked out and is not the most common case.
  std::vector<std::string> remarks;
};

}  // namespace nearfield::cli
