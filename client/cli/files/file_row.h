// A row of a table, or a JSON object, before anything is known of what its cells mean.
//
//   return FaultAt(row.cells[2].place, "it is empty");  // line 7, column 3: it is empty
//
// Plain values.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "nearfield/geometry.h"
#include "nearfield/polygon.h"

namespace nearfield::cli {

// These bound the memory that a row takes.
inline constexpr size_t kMostCells = 100'000;
inline constexpr size_t kLongestName = 256;  // Of a nested JSON value.

// The limits of the wire contract.
inline constexpr double kLargestCoordinate = 1e15;
inline constexpr absl::string_view kOutOfRange =
    "is out of range; keep coordinates from -1e15 to 1e15";

// Both count from 1. A column is a cell in a table, and a character in JSON.
struct Place {
  size_t line = 1;
  size_t column = 1;
};

struct Cell {
  enum class Kind {
    kTableText,   // May be escaped, as by EncodeCell.
    kJsonText,    // Also stands for true and false, and if empty for null.
    kJsonNumber,  // Has a point for decimals, whatever the file's strings have.
    kJsonNested,  // An object or an array, which has no text.
  };

  std::string text;
  Place place;
  Kind kind = Kind::kTableText;
};

// The longitudes between which a shape lies, going east across the antimeridian.
struct Crossing {
  double west = 0;
  double east = 0;
};

// A geometry with its bounding box, unless it has a fault.
struct Shape {
  // Its z is NaN if a third coordinate is no number, which matters only if that is kept.
  Box box;
  // Set if, on the Earth, that is narrower than the box.
  std::optional<Crossing> crossing;
  // Empty unless it is all polygons.
  Polygon outline;
  Place place;
  std::string fault;
};

struct FileRow {
  Place place;
  std::vector<Cell> cells;
  std::optional<Shape> shape;
};

// A fault of one row, past which reading can go on.
inline absl::Status FaultAt(Place place, absl::string_view fault) {
  return absl::InvalidArgumentError(
      absl::StrCat("line ", place.line, ", column ", place.column, ": ", fault));
}

// The same fault as one of the whole file: the rows after it are lost, or would only be guessed at.
inline absl::Status OfWholeFile(const absl::Status& fault) {
  return absl::FailedPreconditionError(fault.message());
}

inline bool IsOfOneRow(const absl::Status& fault) { return absl::IsInvalidArgument(fault); }

}  // namespace nearfield::cli
