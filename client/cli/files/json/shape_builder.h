// Finds the bounding box of a GeoJSON geometry from its coordinates as they go by.
//
//   ShapeBuilder shape;
//   shape.AddCoordinate(0, x);
//   shape.AddCoordinate(1, y);
//   shape.EndArray(place);
//   Box box = shape.Finish(place).box;
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "client/cli/files/file_row.h"
#include "nearfield/geometry.h"

namespace nearfield::cli {

bool IsGeometryType(absl::string_view type);

class ShapeBuilder {
 public:
  // For the "type" of the geometry, and of each one within it.
  void CheckType(const Cell& type);

  // For all that is within "coordinates". `index` is the cell's in its own array.
  void AddCoordinate(size_t index, const Cell& cell);
  void StartArray(Place place);
  void EndArray(Place place);

  // `place` is the geometry's.
  Shape Finish(Place place) const;

 private:
  // The longitudes of the parts that lie mostly west of Greenwich, and of the others.
  struct Sides {
    void Add(double low, double high);

    double west_ends = -std::numeric_limits<double>::infinity();
    double east_begins = std::numeric_limits<double>::infinity();
  };

  std::optional<Crossing> CrossingOf(const Box& box) const;
  void Fail(Place place, absl::string_view fault);

  std::optional<Box> box_;
  std::optional<Box> part_;  // The line or the ring that is open.
  Sides parts_;
  Sides positions_;
  std::optional<bool> only_points_;  // Unset until a type shows it.
  bool has_bad_z_ = false;
  Point position_;
  size_t numbers_ = 0;  // In the innermost array so far.
  Place fault_place_;
  std::string fault_;
};

}  // namespace nearfield::cli
