// Finds the bounding box of a GeoJSON geometry, and the rings of a polygon, from its coordinates as
// they go by.
//
//   ShapeBuilder shape;
//   shape.StartArray(place);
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
#include <vector>

#include "absl/strings/string_view.h"
#include "client/cli/files/file_row.h"
#include "nearfield/geometry.h"
#include "nearfield/polygon.h"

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
  // Adds the array that has just ended to the one around it, by how deep its positions lie.
  void Gather(size_t depth);

  std::optional<Box> box_;
  std::optional<Box> part_;  // The line or the ring that is open.
  Sides parts_;
  Sides positions_;
  std::optional<bool> only_points_;  // Unset until a type shows it.
  bool has_bad_z_ = false;
  std::optional<bool> only_polygons_;  // Likewise.
  // The type may come last, so any geometry is gathered as if it were polygons.
  Polygon::Ring ring_;
  Polygon::Part rings_;
  std::vector<Polygon::Part> polygons_;
  size_t points_ = 0;
  // For each open array, how many levels of arrays it is, down to its positions. 0 if it has none.
  std::vector<size_t> depths_;
  Point position_;
  size_t numbers_ = 0;  // In the innermost array so far.
  Place fault_place_;
  std::string fault_;
};

}  // namespace nearfield::cli
