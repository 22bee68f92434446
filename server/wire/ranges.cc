#include "server/wire/ranges.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <vector>

#include "server/limits/checks.h"
#include "server/wire/decode.h"
#include "server/wire/polygons.h"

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

RangeColumn OrZero(std::string_view name, Reals values) {
  return {name, RangeColumn::kOptional, {Span(values)}, {}, 0};
}

// For ranges that stand at a place or, given ids, on entities, and all of whose columns are shared.
template <typename Queries>
QueryBatch Sharing(const Queries& m, std::initializer_list<RangeColumn> columns,
                   Range (*make)(Numbers)) {
  QueryBatch batch = {{}, columns, make};
  if (!m.ids().empty() || !m.string_ids().empty()) batch.around = DecodeIds(m);
  batch.rows = 0;
  for (const RangeColumn& column : columns) batch.rows = std::max(*batch.rows, column.size());
  return batch;
}

// The x, y and z of a start or an apex, which may be left out on an entity, come first. Then comes
// `other_z`, and then `rest`.
template <typename Queries>
absl::StatusOr<QueryBatch> FromPlace(const Queries& m, const RangeColumn& other_z,
                                     std::initializer_list<RangeColumn> rest,
                                     Range (*make)(Numbers), const World& world) {
  QueryBatch batch = Sharing(m, rest, make);
  const bool placed = !batch.around || !m.x().empty() || !m.y().empty() || !m.z().empty();
  const auto place = placed ? EachOrAll : OrZero;
  const std::array first = {place("x", m.x()), place("y", m.y()), OrZero("z", m.z()), other_z};
  batch.columns.insert(batch.columns.begin(), first.begin(), first.end());
  for (const RangeColumn& column : first) batch.rows = std::max(*batch.rows, column.size());
  if (batch.size() == 0) return batch;
  absl::Status fits = CheckZ(other_z.name, other_z.size() > 0, world.name(), world.settings());
  if (placed) fits.Update(CheckZ("z", !m.z().empty(), world.name(), world.settings()));
  if (!fits.ok()) return Invalid("row 0: ", fits.message());
  return batch;
}

absl::StatusOr<QueryBatch> Ranges(const v1::SegmentQueries& m, const World& world) {
  const auto make = [](Numbers n) -> Range {
    return Segment{{n[0], n[1], n[2]}, {n[4], n[5], n[3]}, n[6], static_cast<uint32_t>(n[7])};
  };
  return FromPlace(m, OrZero("end_z", m.end_z()),
                   {EachOrAll("end_x", m.end_x()),
                    EachOrAll("end_y", m.end_y()),
                    OrZero("radius", m.radius()),
                    {"k", RangeColumn::kOptional, {}, {Span(m.k())}, 0}},
                   make, world);
}

absl::StatusOr<QueryBatch> Ranges(const v1::ConeQueries& m, const World& world) {
  const auto make = [](Numbers n) -> Range {
    return Cone{{n[0], n[1], n[2]}, {n[4], n[5], n[3]}, n[6], n[7]};
  };
  return FromPlace(m, OrZero("toward_z", m.toward_z()),
                   {EachOrAll("toward_x", m.toward_x()), EachOrAll("toward_y", m.toward_y()),
                    EachOrAll("radius", m.radius()), EachOrAll("angle_degrees", m.angle_degrees())},
                   make, world);
}

absl::StatusOr<std::vector<SharedOutline>> RangePolygons(const v1::Polygons& polygons,
                                                         bool on_entity, const World& world) {
  if (polygons.part_counts().empty()) return Invalid("there is no polygon");
  const auto empty = std::ranges::find(polygons.part_counts(), 0U);
  if (empty != polygons.part_counts().end())
    return Invalid("row ", empty - polygons.part_counts().begin(), ": the polygon has no parts");
  return DecodePolygons(polygons, world.settings().space_kind, on_entity);
}

absl::StatusOr<QueryBatch> Ranges(const v1::PolygonQueries& m, const World& world) {
  const auto make = [](Numbers n) -> Range { return Polygon{nullptr, n[0], n[1]}; };
  QueryBatch batch = Sharing(m, {OrZero("min_z", m.min_z()), OrZero("max_z", m.max_z())}, make);
  batch.rows = std::max<size_t>(*batch.rows, m.polygons().part_counts_size());
  if (batch.size() == 0) return batch;
  for (const RangeColumn& column : batch.columns)
    NEARFIELD_TRY(CheckZ(column.name, column.size() > 0, world.name(), world.settings()));
  NEARFIELD_ASSIGN(batch.outlines, RangePolygons(m.polygons(), batch.around.has_value(), world));
  return batch;
}

std::optional<ViewSpec::Followed> FollowedBy(const auto& view) {
  if (!view.has_around()) return std::nullopt;
  return ViewSpec::Followed{view.around().id(), view.around().string_id()};
}

absl::Status CheckPlace(const auto& view, const World& world) {
  return view.has_around() && !view.has_z()
             ? absl::OkStatus()
             : CheckZ("z", view.has_z(), world.name(), world.settings());
}

absl::StatusOr<ViewSpec> Spec(const v1::SegmentView& m, const World& world) {
  NEARFIELD_TRY(CheckPlace(m, world));
  NEARFIELD_TRY(CheckZ("end_z", m.has_end_z(), world.name(), world.settings()));
  return ViewSpec{Segment{{m.x(), m.y(), m.z()}, {m.end_x(), m.end_y(), m.end_z()}, m.radius()},
                  m.leave_radius(), FollowedBy(m)};
}

absl::StatusOr<ViewSpec> Spec(const v1::ConeView& m, const World& world) {
  NEARFIELD_TRY(CheckPlace(m, world));
  NEARFIELD_TRY(CheckZ("toward_z", m.has_toward_z(), world.name(), world.settings()));
  return ViewSpec{Cone{{m.x(), m.y(), m.z()},
                       {m.toward_x(), m.toward_y(), m.toward_z()},
                       m.radius(),
                       m.angle_degrees()},
                  m.leave_radius(), FollowedBy(m)};
}

absl::StatusOr<ViewSpec> Spec(const v1::PolygonView& m, const World& world) {
  NEARFIELD_TRY(CheckZ("min_z", m.has_min_z(), world.name(), world.settings()));
  NEARFIELD_TRY(CheckZ("max_z", m.has_max_z(), world.name(), world.settings()));
  if (m.polygon().part_counts_size() > 1)
    return Invalid("a view has one polygon, but got ", m.polygon().part_counts_size());
  std::vector<SharedOutline> outlines;
  NEARFIELD_ASSIGN(outlines, RangePolygons(m.polygon(), m.has_around(), world));
  return ViewSpec{.range = Polygon{outlines[0].get(), m.min_z(), m.max_z()},
                  .around = FollowedBy(m),
                  .outline = outlines[0]};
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
  if (request.has_segments()) return Ranges(request.segments(), world);
  if (request.has_cones()) return Ranges(request.cones(), world);
  if (request.has_polygons()) return Ranges(request.polygons(), world);
  return Invalid(
      "the request has no queries; set boxes, circles, nearest, boxes_around, circles_around, "
      "nearest_around, segments, cones or polygons");
}

absl::StatusOr<ViewSpec> DecodeRange(const v1::View& view, const World& world) {
  if (view.has_box()) return Spec(view.box(), world);
  if (view.has_circle()) return Spec(view.circle(), world);
  if (view.has_box_around()) return Spec(view.box_around(), world);
  if (view.has_circle_around()) return Spec(view.circle_around());
  if (view.has_segment()) return Spec(view.segment(), world);
  if (view.has_cone()) return Spec(view.cone(), world);
  if (view.has_polygon()) return Spec(view.polygon(), world);
  return Invalid(
      "the view has no range; set box, circle, box_around, circle_around, segment, cone or "
      "polygon");
}

}  // namespace nearfield::server
