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
#include "nearfield/history.h"
#include "nearfield/id.h"
#include "nearfield/polygon.h"
#include "nearfield/ticks.h"

namespace nearfield {

class Writer;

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

// Each of the next three may stand on the entity `around`, which is itself left out. Its
// coordinates are then offsets from that entity's middle. In a batch, all do so or none.

// What a ball touches on its way from start to end, in the order of that. Not on the Earth.
struct Segment {
  Point start;
  Point end;
  double radius = 0;
  // Keeps the first k hits, unless it is 0.
  uint32_t k = 0;
  std::optional<Id> around;
};

// The entities whose middle is within a radius of the apex, and within an angle of a direction. Not
// on the Earth.
struct Cone {
  Point apex;
  // Of any length but 0.
  Point toward;
  double radius = 0;
  // From edge to edge, up to 360.
  double angle_degrees = 0;
  std::optional<Id> around;
};

struct Heights {
  double min_z = 0;
  double max_z = 0;
};

// What touches a polygon.
struct PolygonRange {
  Polygon polygon;
  // Needed in a volume, and refused elsewhere.
  std::optional<Heights> heights;
  std::optional<Id> around;
};

// One query.
using Range = std::variant<Box, Circle, Nearest, BoxAround, CircleAround, NearestAround, Segment,
                           Cone, PolygonRange>;

// Any number of queries of one kind, such as a std::vector<Circle>.
using Ranges = std::variant<std::span<const Box>, std::span<const Circle>, std::span<const Nearest>,
                            std::span<const BoxAround>, std::span<const CircleAround>,
                            std::span<const NearestAround>, std::span<const Segment>,
                            std::span<const Cone>, std::span<const PolygonRange>>;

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
  // The rings of those that are outlines.
  bool outline = false;
  // Only for a query that is a segment. The touch is its point and its normal.
  bool fraction = false;
  bool touch = false;
};

// All that an entity was put with.
inline constexpr Columns kStoredColumns{
    .position = true, .tags = true, .data = true, .ttl = true, .all_fields = true, .outline = true};

enum class Order {
  kDefault,  // By distance for the nearest k, and by fraction for a segment; else by id if stepped.
  kNone,     // Whatever is fastest.
  kId,       // Ascending. Strings compare by bytes.
  kDistance,  // Nearest first, and by id among equals.
  kFraction,  // First touched first, and by id among equals. Only for a segment.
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
  // Unless null, the read sees all of this writer's changes so far, with no Flush before it. The
  // call ends the writer's batch, and the server answers once that is visible. It fails if the
  // writer does. The pointer is not kept.
  Writer* after = nullptr;
  // In a world with history, when to look, or in its place a moment for each query of the batch.
  Moment at;
  std::vector<Moment> at_each;
};

// One of the batches of World::QueryAll, as World::QueryBatch takes it.
struct Queries {
  Ranges ranges;
  // Any but `after`.
  QueryOptions options;
};

struct QueryAllOptions {
  // As in QueryOptions.
  Writer* after = nullptr;
};

// What a term is multiplied by, where d is the neighbor's distance. A neighbor at distance 0 adds
// nothing to a weighted sum.
enum class Weight {
  kNone,
  kInverse,        // 1/d
  kInverseSquare,  // 1/d²
};

// Something to add up over a subject's neighbors.
struct Sum {
  // One of the world's fields, or "dx", "dy" or "dz".
  std::string of;
  Weight weight = Weight::kNone;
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
  // With either, each subject has only its count and these sums, up to 64, and no list.
  std::vector<Sum> sums;
  bool count_only = false;
  // These two are as in QueryOptions.
  Writer* after = nullptr;
  Moment at;
};

// A pair counts if one of the two passes the first filters and the other the second.
struct OverlapsOptions {
  // Pairs that are at most this far apart count too.
  double margin = 0;
  TagFilter first_filter;
  TagFilter second_filter;
  std::vector<Where> first_where;
  std::vector<Where> second_where;
  // Any but distance and offset.
  Columns columns;
  // Any but by distance.
  Order order = Order::kDefault;
  // In a stepped world, the tick to answer from.
  TickChoice tick;
  // These two are as in QueryOptions.
  Writer* after = nullptr;
  Moment at;
};

struct GetOptions {
  Columns columns = kStoredColumns;
  // In a stepped world, the tick to answer from.
  TickChoice tick;
  // These two are as in QueryOptions.
  Writer* after = nullptr;
  Moment at;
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
  // These two are as in QueryOptions.
  Writer* after = nullptr;
  Moment at;
  // Only for World::ScanChunks in a stepped world, and not with `at`: goes on with a scan of every
  // later tick, until the call is ended. A tick is whole once `total` rows of it have come. A
  // caller that falls further behind than the server has memory for gets RESOURCE_EXHAUSTED.
  bool follow = false;
};

}  // namespace nearfield
