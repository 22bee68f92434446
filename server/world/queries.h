// A batch of range queries, as columns borrowed from its request.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "server/index/geometry.h"
#include "server/index/tag_filter.h"
#include "server/world/entity_table.h"
#include "server/world/ids.h"
#include "server/world/shared_column.h"

namespace nearfield::server {

enum class Shape { kBox, kCircle, kNearest };

enum class Order { kNone, kId, kDistance };

struct Query {
  Shape shape = Shape::kCircle;
  // If set, the center is this entity's, and the entity is left out.
  std::optional<Id> around;
  Point center;
  Box box;                    // kBox. With `around`, relative to the center.
  double radius = kInfinity;  // kCircle and kNearest.
  uint32_t k = 0;             // kNearest.
  TagFilter filter;
};

// What is wanted of the entities that match.
struct AnswerForm {
  Columns columns;
  Order order = Order::kNone;
  bool count_only = false;

  bool needs_center() const {
    return !count_only && (columns.measures() || order == Order::kDistance);
  }
};

// Only the columns that its shape needs are read.
struct QueryBatch {
  Shape shape = Shape::kCircle;
  // The queries are around these entities, and have no x and y.
  std::optional<IdColumn> around;
  // The center, or the low corner of a box.
  std::span<const double> x, y;
  std::span<const double> max_x, max_y;
  Shared<double> half_width, half_height;
  // For the nearest, the greatest distance.
  Shared<double> radius;
  Shared<uint32_t> k;
  Shared<uint64_t> any_tags, all_tags, no_tags;
  AnswerForm form;

  size_t size() const { return around ? around->size() : x.size(); }

  Query operator[](size_t row) const {
    Query query = {.shape = shape,
                   .radius = radius.At(row, kInfinity),
                   .k = k.At(row),
                   .filter = {any_tags.At(row), all_tags.At(row), no_tags.At(row)}};
    if (around) {
      query.around = (*around)[row];
      query.box = Box::At({}).GrownBy({half_width.At(row), half_height.At(row)});
    } else if (shape == Shape::kBox) {
      query.box = {{x[row], y[row]}, {max_x[row], max_y[row]}};
      if (form.needs_center()) query.center = query.box.Center();
    } else {
      query.center = {x[row], y[row]};
    }
    return query;
  }
};

absl::Status CheckQueries(const QueryBatch& batch, std::string_view world, IdType id_type);

}  // namespace nearfield::server
