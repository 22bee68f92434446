// A polygon, to look for as a range or to put as an entity's outline.
//
//   Polygon yard = Polygon::FromRing({{0, 0}, {10, 0}, {0, 10}});
//   absl::StatusOr<Polygon> pond = Polygon::FromWkt("POLYGON ((0 0, 4 0, 4 4, 0 0))");
//
// A point is inside if a ray from it crosses an odd number of edges, so winding never matters. A
// ring that is not closed is closed by the server.
//
// Immutable, and cheap to copy.

#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "nearfield/geometry.h"

namespace nearfield {

struct Vertex {
  double x = 0;
  double y = 0;

  bool operator==(const Vertex&) const = default;
};

class Polygon {
 public:
  using Ring = std::vector<Vertex>;
  // An outer ring, and then its holes.
  using Part = std::vector<Ring>;

  // Counting those that close the rings.
  static constexpr size_t kMostPoints = 200'000;

  // There is no other constructor, so that braces given to a put can only mean a point or a box.
  Polygon() = default;

  static Polygon FromRing(Ring ring);
  static Polygon FromRings(Part rings);
  static Polygon FromParts(std::vector<Part> parts);
  // These two take a polygon or a multipolygon, and pass over a third coordinate. They judge only
  // how it is written, and leave the rings to Check.
  static absl::StatusOr<Polygon> FromWkt(std::string_view text);
  // A geometry, or a feature that has one.
  static absl::StatusOr<Polygon> FromGeoJson(std::string_view text);

  bool empty() const { return parts_ == nullptr; }
  const std::vector<Part>& parts() const;

  // Whether the server would take its rings in such a space. Every call that takes one asks this.
  absl::Status Check(Space space = Space::kPlane) const;

  // Every number reads back as the same double.
  std::string ToWkt() const;

  bool operator==(const Polygon& other) const {
    return parts_ == other.parts_ || parts() == other.parts();
  }

 private:
  std::shared_ptr<const std::vector<Part>> parts_;
};

}  // namespace nearfield
