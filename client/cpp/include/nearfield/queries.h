// What can be asked of a world.
//
//   world.Query(Circle{{0, 0}, 50});
//   world.Query(NearestAround{.id = "bob", .k = 3},
//               {.filter = {.any_tags = kEnemy}, .columns = {.position = true}});
//
// Plain values.

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "nearfield/geometry.h"
#include "nearfield/id.h"
#include "nearfield/ticks.h"

namespace nearfield {

// The k entities nearest to a point. Equal distances go to the lower id.
struct Nearest {
  Point center;
  uint32_t k = 1;
  double max_distance = std::numeric_limits<double>::infinity();
};

// The next three start from the middle of an entity, which is itself left out.

struct BoxAround {
  Id id;
  double half_width = 0;
  double half_height = 0;
  // Needed in a volume, and refused elsewhere.
  std::optional<double> half_depth;
};

struct CircleAround {
  Id id;
  double radius = 0;
};

struct NearestAround {
  Id id;
  uint32_t k = 1;
  double max_distance = std::numeric_limits<double>::infinity();
};

// One query.
using Range = std::variant<Box, Circle, Nearest, BoxAround, CircleAround, NearestAround>;

// Any number of queries of one kind, such as a std::vector<Circle>.
using Ranges = std::variant<std::span<const Box>, std::span<const Circle>, std::span<const Nearest>,
                            std::span<const BoxAround>, std::span<const CircleAround>,
                            std::span<const NearestAround>>;

// Passes an entity with any of, all of and none of these tag bits. A part that is 0 always passes.
struct TagFilter {
  uint64_t any_tags = 0;
  uint64_t all_tags = 0;
  uint64_t no_tags = 0;

  bool operator==(const TagFilter&) const = default;
};

// Passes an entity whose value of one of the world's fields is from `min` to `max`, ends included.
// Of a list of up to 64, all must hold.
struct Where {
  std::string field;
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();

  bool operator==(const Where&) const = default;
};

// The columns wanted besides ids.
struct Columns {
  // With the radius of a ball.
  bool position = false;
  bool tags = false;
  bool data = false;
  // The time to live and the lifetime.
  bool ttl = false;
  // From the center to the entity's nearest point. Not for Get and Scan.
  bool distance = false;
  bool offset = false;
  // These of the world's fields, or all of them.
  std::vector<std::string> fields;
  bool all_fields = false;
  // Not for views.
  bool owner = false;
};

// All that an entity was put with.
inline constexpr Columns kStoredColumns{
    .position = true, .tags = true, .data = true, .ttl = true, .all_fields = true};

enum class Order {
  kDefault,   // By distance when the nearest k are asked for; else by id in a stepped world.
  kNone,      // Whatever is fastest.
  kId,        // Ascending. Strings compare by bytes.
  kDistance,  // Nearest first, and by id among equals.
};

struct QueryOptions {
  // Applies before the nearest k are chosen.
  TagFilter filter;
  // In place of `filter`: one for each query of the batch.
  std::vector<TagFilter> filters;
  Columns columns;
  Order order = Order::kDefault;
  // Returns counts and no entities.
  bool count_only = false;
  // In a stepped world, the tick to answer from.
  TickChoice tick;
  // Like `filter` and `filters`, these apply before the nearest k are chosen, and of each pair the
  // second has one for each query of the batch.
  std::vector<Where> where;
  std::vector<std::vector<Where>> wheres;
  // Entities to leave out. They need not exist.
  Ids excluded;
  std::vector<Ids> excluded_each;
};

// Give `radius`, `k` or both.
struct NeighborsOptions {
  std::optional<double> radius;
  // Keeps the nearest k, unless it is 0.
  uint32_t k = 0;
  // Whose neighbors are wanted, and who counts as one.
  TagFilter subject_filter;
  TagFilter neighbor_filter;
  Columns columns;
  // Of each subject's neighbors. When they are ordered, the subjects are in id order.
  Order order = Order::kDefault;
  // Unless empty, only the entities that the writer of this name owns are subjects. A name
  // that the world does not know gives NOT_FOUND, so wait until a new writer is open.
  std::string owner;
  // In a stepped world, the tick to answer from.
  TickChoice tick;
  // Beside the filters of tags.
  std::vector<Where> subject_where;
  std::vector<Where> neighbor_where;
};

struct GetOptions {
  Columns columns = kStoredColumns;
  // In a stepped world, the tick to answer from.
  TickChoice tick;
};

struct ScanOptions {
  TagFilter filter;
  Columns columns = kStoredColumns;
  // Any but by distance.
  Order order = Order::kDefault;
  // In a stepped world, the tick to answer from.
  TickChoice tick;
  std::vector<Where> where;
  // Unless empty, only the entities that the writer of this name owns. A name that the world does
  // not know gives NOT_FOUND.
  std::string owner;
};

}  // namespace nearfield
