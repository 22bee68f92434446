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

namespace nearfield::cli {

inline constexpr std::array kCorners = {Field::kMinX, Field::kMinY, Field::kMaxX, Field::kMaxY};
inline constexpr std::array kCoordinates = {Field::kX,    Field::kY,    Field::kMinX,
                                            Field::kMinY, Field::kMaxX, Field::kMaxY};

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
// Each field's column, from 0.
using ColumnMap = PerField<std::optional<size_t>>;

struct ColumnChoices {
  bool names_a_coordinate() const;

  // The columns that flags such as --x name.
  ColumnNames named;
  // Columns to pass over even if they have one of the usual names.
  std::vector<std::string> ignored;
  // Whether a frame column is needed. If not, one is passed over.
  bool frames = false;
};

// Where the names come from.
enum class NamesOf {
  kTable,
  kObject,   // A JSON object, which may leave out what a flag names, unless it is needed.
  kFeature,  // Likewise, and its geometry stands in for coordinates.
};

// The map has both of x and y, or all four corners, or all six; for a feature, none of them.
//
// Case, punctuation and a unit in brackets do not matter in a name. Two columns that could hold one
// field are a fault of the whole file, which names the flag that settles it.
absl::StatusOr<ColumnMap> MapColumns(const std::vector<std::string>& names,
                                     const ColumnChoices& choices,
                                     NamesOf source = NamesOf::kTable);

// Adds to `found` the names of the fields that it lacks.
void NoteColumns(const ColumnMap& map, const std::vector<std::string>& names, ColumnNames& found);

// Fails if a flag names a column that no row had.
absl::Status CheckFlagsWereUsed(const ColumnChoices& choices, const ColumnNames& found);

// Such as "x from "Lon", y from "Lat"", so that the user sees how a file was understood.
std::string DescribeColumns(const ColumnNames& found);

}  // namespace nearfield::cli
