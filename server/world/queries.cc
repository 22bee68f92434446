#include "server/world/queries.h"

#include <cmath>

#include "server/world/checks.h"

namespace nearfield::server {
namespace {

enum class Need { kRequired, kOptional };

template <typename T>
absl::Status CheckShared(std::string_view field, Shared<T> column, size_t rows, Need need) {
  const size_t size = column.values.size();
  if (size == rows || size == 1 || (size == 0 && need == Need::kOptional)) return absl::OkStatus();
  return Invalid(field, " has ", size, " values for ", rows, rows == 1 ? " query" : " queries",
                 "; give one for each, or one for all");
}

absl::Status CheckDistances(std::string_view field, Shared<double> column, size_t rows, Need need) {
  NEARFIELD_TRY(CheckShared(field, column, rows, need));
  return CheckColumn(field, column.values, kDistanceRange);
}

absl::Status CheckBoxes(const QueryBatch& batch) {
  const size_t rows = batch.size();
  NEARFIELD_TRY(CheckLength("min_y", batch.y.size(), rows));
  NEARFIELD_TRY(CheckLength("max_x", batch.max_x.size(), rows));
  NEARFIELD_TRY(CheckLength("max_y", batch.max_y.size(), rows));
  NEARFIELD_TRY(CheckColumn("min_x", batch.x, kEdgeRange));
  NEARFIELD_TRY(CheckColumn("min_y", batch.y, kEdgeRange));
  NEARFIELD_TRY(CheckColumn("max_x", batch.max_x, kEdgeRange));
  NEARFIELD_TRY(CheckColumn("max_y", batch.max_y, kEdgeRange));
  NEARFIELD_TRY(CheckOrdered("min_x", batch.x, "max_x", batch.max_x));
  NEARFIELD_TRY(CheckOrdered("min_y", batch.y, "max_y", batch.max_y));
  for (size_t row = 0; batch.form.needs_center() && row < rows; ++row) {
    const Point center = batch[row].center;
    if (!(std::abs(center.x) <= kMaxCoordinate && std::abs(center.y) <= kMaxCoordinate)) {
      return Invalid("row ", row, ": distances are measured from the middle of the box, which is ",
                     Number(center.x), ",", Number(center.y), ", but must be within ±1e15");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPlaces(const QueryBatch& batch, std::string_view world, IdType id_type) {
  if (batch.around) return CheckIds(*batch.around, world, id_type);
  if (batch.shape == Shape::kBox) return CheckBoxes(batch);
  NEARFIELD_TRY(CheckLength("y", batch.y.size(), batch.size()));
  NEARFIELD_TRY(CheckColumn("x", batch.x, kCoordinateRange));
  return CheckColumn("y", batch.y, kCoordinateRange);
}

absl::Status CheckSizes(const QueryBatch& batch) {
  const size_t rows = batch.size();
  if (batch.shape == Shape::kCircle) {
    return CheckDistances("radius", batch.radius, rows, Need::kRequired);
  }
  if (batch.shape == Shape::kNearest) {
    NEARFIELD_TRY(CheckShared("k", batch.k, rows, Need::kRequired));
    for (size_t row = 0; row < batch.k.values.size(); ++row) {
      if (batch.k.values[row] == 0) return Invalid("row ", row, ": k is 0, but must be at least 1");
    }
    return CheckDistances("max_distance", batch.radius, rows, Need::kOptional);
  }
  if (!batch.around) return absl::OkStatus();
  NEARFIELD_TRY(CheckDistances("half_width", batch.half_width, rows, Need::kRequired));
  return CheckDistances("half_height", batch.half_height, rows, Need::kRequired);
}

}  // namespace

absl::Status CheckQueries(const QueryBatch& batch, std::string_view world, IdType id_type) {
  NEARFIELD_TRY(CheckPlaces(batch, world, id_type));
  NEARFIELD_TRY(CheckSizes(batch));
  NEARFIELD_TRY(CheckShared("any_tags", batch.any_tags, batch.size(), Need::kOptional));
  NEARFIELD_TRY(CheckShared("all_tags", batch.all_tags, batch.size(), Need::kOptional));
  return CheckShared("no_tags", batch.no_tags, batch.size(), Need::kOptional);
}

}  // namespace nearfield::server
