#include "server/wire/ranges.h"

#include <initializer_list>

#include "server/limits/checks.h"
#include "server/wire/decode.h"

namespace nearfield::server {
namespace {

using Numbers = const QueryBatch::Numbers&;
using Reals = const google::protobuf::RepeatedField<double>&;

RangeColumn Each(std::string_view name, Reals values) {
  return {name, RangeColumn::kForEach, {Span(values)}};
}

RangeColumn EachOrAll(std::string_view name, Reals values) {
  return {name, RangeColumn::kForEachOrAll, {Span(values)}};
}

RangeColumn HowMany(const auto& nearest) {
  return {"k", RangeColumn::kForEachOrAll, {}, {Span(nearest.k())}};
}

RangeColumn HowFar(const auto& nearest) {
  return {"max_distance", RangeColumn::kOptional, {Span(nearest.max_distance())}};
}

// Adds the columns for z, which come last, if the world has them.
absl::StatusOr<QueryBatch> WithZ(QueryBatch batch, std::initializer_list<RangeColumn> columns,
                                 const World& world) {
  for (const RangeColumn& column : columns) {
    if (batch.size() == 0 && column.size() == 0) continue;
    const absl::Status fits =
        CheckZ(column.name, column.size() > 0, world.name(), world.settings());
    if (!fits.ok()) return Invalid("row 0: ", fits.message());
    if (column.size() > 0) batch.columns.push_back(column);
  }
  return batch;
}

absl::StatusOr<QueryBatch> Ranges(const v1::BoxQueries& m, const World& world) {
  const auto make = [](Numbers n) -> Range {
    return BoxRange{{{n[0], n[1], n[4]}, {n[2], n[3], n[5]}}};
  };
  return WithZ({{},
                {Each("min_x", m.min_x()), Each("min_y", m.min_y()), Each("max_x", m.max_x()),
                 Each("max_y", m.max_y())},
                make},
               {Each("min_z", m.min_z()), Each("max_z", m.max_z())}, world);
}

absl::StatusOr<QueryBatch> Ranges(const v1::BoxAroundQueries& m, const World& world) {
  const auto make = [](Numbers n) -> Range { return BoxRange::Reaching({n[0], n[1], n[2]}); };
  return WithZ(
      {DecodeIds(m),
       {EachOrAll("half_width", m.half_width()), EachOrAll("half_height", m.half_height())},
       make},
      {EachOrAll("half_depth", m.half_depth())}, world);
}

absl::StatusOr<QueryBatch> Ranges(const v1::CircleQueries& m, const World& world) {
  const auto make = [](Numbers n) -> Range { return Circle{{n[0], n[1], n[3]}, n[2]}; };
  return WithZ({{}, {Each("x", m.x()), Each("y", m.y()), EachOrAll("radius", m.radius())}, make},
               {Each("z", m.z())}, world);
}

QueryBatch Ranges(const v1::CircleAroundQueries& m) {
  const auto make = [](Numbers n) -> Range { return Circle{{}, n[0]}; };
  return {DecodeIds(m), {EachOrAll("radius", m.radius())}, make};
}

absl::StatusOr<QueryBatch> Ranges(const v1::NearestQueries& m, const World& world) {
  const auto make = [](Numbers n) -> Range {
    return Nearest{{{n[0], n[1], n[4]}, n[2]}, static_cast<uint32_t>(n[3])};
  };
  return WithZ({{}, {Each("x", m.x()), Each("y", m.y()), HowFar(m), HowMany(m)}, make},
               {Each("z", m.z())}, world);
}

QueryBatch Ranges(const v1::NearestAroundQueries& m) {
  const auto make = [](Numbers n) -> Range {
    return Nearest{{{}, n[0]}, static_cast<uint32_t>(n[1])};
  };
  return {DecodeIds(m), {HowFar(m), HowMany(m)}, make};
}

absl::StatusOr<ViewSpec> Spec(const v1::BoxView& m, const World& world) {
  NEARFIELD_TRY(CheckZ("min_z", m.has_min_z(), world.name(), world.settings()));
  NEARFIELD_TRY(CheckZ("max_z", m.has_max_z(), world.name(), world.settings()));
  return ViewSpec{BoxRange{{{m.min_x(), m.min_y(), m.min_z()}, {m.max_x(), m.max_y(), m.max_z()}}},
                  m.leave_margin()};
}

absl::StatusOr<ViewSpec> Spec(const v1::BoxAroundView& m, const World& world) {
  NEARFIELD_TRY(CheckZ("half_depth", m.has_half_depth(), world.name(), world.settings()));
  return ViewSpec{BoxRange::Reaching({m.half_width(), m.half_height(), m.half_depth()}),
                  m.leave_margin(), ViewSpec::Followed{m.id(), m.string_id()}};
}

absl::StatusOr<ViewSpec> Spec(const v1::CircleView& m, const World& world) {
  NEARFIELD_TRY(CheckZ("z", m.has_z(), world.name(), world.settings()));
  return ViewSpec{Circle{{m.x(), m.y(), m.z()}, m.radius()}, m.leave_radius()};
}

ViewSpec Spec(const v1::CircleAroundView& m) {
  return {Circle{{}, m.radius()}, m.leave_radius(), ViewSpec::Followed{m.id(), m.string_id()}};
}

}  // namespace

absl::StatusOr<QueryBatch> DecodeRanges(const v1::QueryRequest& request, const World& world) {
  if (request.has_boxes()) return Ranges(request.boxes(), world);
  if (request.has_circles()) return Ranges(request.circles(), world);
  if (request.has_nearest()) return Ranges(request.nearest(), world);
  if (request.has_boxes_around()) return Ranges(request.boxes_around(), world);
  if (request.has_circles_around()) return Ranges(request.circles_around());
  if (request.has_nearest_around()) return Ranges(request.nearest_around());
  return Invalid(
      "the request has no queries; set boxes, circles, nearest, boxes_around, circles_around or "
      "nearest_around");
}

absl::StatusOr<ViewSpec> DecodeRange(const v1::View& view, const World& world) {
  if (view.has_box()) return Spec(view.box(), world);
  if (view.has_circle()) return Spec(view.circle(), world);
  if (view.has_box_around()) return Spec(view.box_around(), world);
  if (view.has_circle_around()) return Spec(view.circle_around());
  return Invalid("the view has no range; set box, circle, box_around or circle_around");
}

}  // namespace nearfield::server
