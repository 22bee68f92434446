// Entities, changes and answers as plain values, for tests to write down and compare.

#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "server/columns/ids.h"
#include "server/columns/rings.h"
#include "server/geometry/outline.h"
#include "server/geometry/shape.h"
#include "server/index/filter.h"

namespace nearfield::server {

// An id that owns its text.
struct Name {
  // NOLINTBEGIN(google-explicit-constructor): tests write ids as literals.
  Name(int id) : integer(id) {}
  Name(uint64_t id) : integer(id) {}
  Name(const char* id) : text(id) {}
  Name(Id id) : integer(id.integer), text(id.text) {}
  // NOLINTEND(google-explicit-constructor)

  Id id() const { return {integer, text}; }
  friend auto operator<=>(const Name&, const Name&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Name& name) {
    return name.text.empty() ? out << name.integer : out << name.text;
  }

  uint64_t integer = 0;
  std::string text;
};

inline Box At(double x, double y, double z = 0) { return Box::At({x, y, z}); }

// Of one part, whose rings need not be closed.
inline SharedOutline OutlineOf(const std::vector<std::vector<Vertex>>& rings) {
  Rings open = {{static_cast<uint32_t>(rings.size())}};
  for (const std::vector<Vertex>& ring : rings) {
    open.point_counts.push_back(ring.size());
    open.points.insert(open.points.end(), ring.begin(), ring.end());
  }
  return MakeOutline(open, SpaceKind::kPlane).value();
}

// One row of a put.
struct Change {
  Name id;
  std::optional<Box> position;
  std::optional<uint64_t> tags;
  std::optional<std::string> data;
  std::optional<double> ttl;
  std::optional<double> radius;
  std::map<size_t, double> fields;
  std::optional<double> lifetime;
  SharedOutline outline;  // In place of the position, if it has one.
};

enum class RangeKind { kBox, kCircle, kNearest, kSegment, kCone, kPolygon };

// A query. The brute force reads this, and so shares nothing with the server's ranges.
struct Question {
  RangeKind shape = RangeKind::kCircle;
  std::optional<Id> around;
  Point center;
  Box box;                    // kBox. With `around`, relative to the center.
  double radius = kInfinity;  // kCircle and kNearest.
  uint32_t k = 0;             // kNearest.
  Filter filter;
  std::vector<Name> excluded;
  // A segment goes from the center to `way`, and has a radius and a k. A cone points that way. A
  // polygon has the heights of the box. With `around`, these three are relative to the entity.
  Point way;
  double degrees = 0;
  SharedOutline polygon;
};

// One row of an answer. What was not asked for is zero.
struct Entity {
  Name id;
  Shape position;
  uint64_t tags = 0;
  std::string data;
  double ttl = 0;
  double distance = 0;
  Point offset;
  std::array<double, kMostFields> fields = {};
  double lifetime = 0;
  Rings rings;
  double fraction = 0;
  Point touch;
  Point normal;

  friend bool operator==(const Entity&, const Entity&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Entity& entity) {
    return out << entity.id << "(" << entity.position.min.x << "," << entity.position.min.y << ")";
  }
};

using Names = std::vector<Name>;
using Entities = std::vector<Entity>;

}  // namespace nearfield::server
