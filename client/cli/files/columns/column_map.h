// Works out which of a file's columns holds what, from their names and the user's flags.
//
//   absl::StatusOr<ColumnMap> map = MapColumns({"Name", "Lat", "Lon"}, {});
//   (*map)[Field::kX];  // 2
//
// Thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/columns.h"
#include "nearfield/world.h"

namespace nearfield::cli {

inline constexpr std::array kCorners = {Field::kMinX, Field::kMinY, Field::kMaxX, Field::kMaxY};
inline constexpr std::array kCoordinates = {Field::kX,    Field::kY,    Field::kMinX,
                                            Field::kMinY, Field::kMaxX, Field::kMaxY};
inline constexpr std::array kHeights = {Field::kZ, Field::kMinZ, Field::kMaxZ};

inline constexpr size_t kMostFields = 16;
// Marks a column as one of the world's fields. It is also how {"fields": {"hp": 3}} is flattened.
inline constexpr absl::string_view kFieldPrefix = "fields.";
// The field that takes the heights of a file of longitudes and latitudes.
inline constexpr absl::string_view kAltitude = "altitude";

template <typename T>
class PerField {
 public:
  T& operator[](Field field) { return values_[static_cast<size_t>(field)]; }
  const T& operator[](Field field) const { return values_[static_cast<size_t>(field)]; }

 private:
  std::array<T, kColumns.size()> values_{};
};

// The name of each field's column.
using ColumnNames = PerField<std::optional<std::string>>;

// One of a world's fields, and the name of the column that fills it.
struct FieldSource {
  std::string name;
  std::string column;
};

struct MappedField {
  std::string name;
  size_t column = 0;
};

// What the name of the frames' column says of numbers in it.
enum class FrameNumbers { kCounts, kTimes, kDates };

// Each field's column, from 0.
struct ColumnMap : PerField<std::optional<size_t>> {
  std::vector<MappedField> fields;
  // Those that have a name, but no meaning.
  std::vector<size_t> unused;
  // Whether the coordinates are called longitude and latitude.
  bool in_degrees = false;
  // Whether they are bound for the Earth, as far as the names show.
  bool on_earth = false;
  // What a field's numbers are multiplied by, for the unit in its name.
  PerField<std::optional<double>> scales;
  // Whether its name says that its degrees count toward the west or the south.
  PerField<bool> backward;
  FrameNumbers frame_numbers = FrameNumbers::kCounts;
  // Those of `unused` that were not given to --ignore.
  std::vector<size_t> unclaimed;
};

struct ColumnChoices {
  bool names_a_coordinate() const;
  // Unset if the file decides.
  std::optional<Space> space() const;

  // The columns that flags such as --x name.
  ColumnNames named;
  std::vector<FieldSource> fields;
  // Columns to pass over even if they have one of the usual names.
  std::vector<std::string> ignored;
  // Whether a frame column is needed. If not, one is passed over.
  bool frames = false;
  // Whether a new world is a plane, whatever the file holds.
  bool flat = false;
  // The world, if it exists. Columns that are named after its fields fill them.
  const WorldInfo* world = nullptr;
};

// Where the names come from.
enum class NamesOf {
  kTable,
  kObject,   // A JSON object, which may leave out what a flag names, unless it is needed.
  kFeature,  // Likewise, and its geometry, a point, stands in for coordinates.
  kShape,    // Likewise, with a geometry that is no point.
};

// The map has both of x and y, or all four corners, or all six; for a feature, or
// beside an outline, perhaps none of them.
//
// Case, punctuation and a unit in brackets do not matter in finding a name. Two columns that could
// hold one field are a fault of the whole file, which names the flag that settles it. Without
// `marked_fields`, kFieldPrefix means nothing.
absl::StatusOr<ColumnMap> MapColumns(const std::vector<std::string>& names,
                                     const ColumnChoices& choices, NamesOf source = NamesOf::kTable,
                                     bool marked_fields = true);

}  // namespace nearfield::cli
