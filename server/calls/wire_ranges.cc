#include "server/calls/wire_ranges.h"

#include "server/calls/decode.h"
#include "server/limits/checks.h"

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

QueryBatch Ranges(const v1::BoxQueries& m) {
  return {{},
          {Each("min_x", m.min_x()), Each("min_y", m.min_y()), Each("max_x", m.max_x()),
           Each("max_y", m.max_y())},
          [](Numbers n) -> Range {
            return BoxRange{{{n[0], n[1]}, {n[2], n[3]}}};
          }};
}

QueryBatch Ranges(const v1::BoxAroundQueries& m) {
  return {DecodeIds(m),
          {EachOrAll("half_width", m.half_width()), EachOrAll("half_height", m.half_height())},
          [](Numbers n) -> Range {
            return BoxRange::Reaching({n[0], n[1]});
          }};
}

QueryBatch Ranges(const v1::CircleQueries& m) {
  return {{},
          {Each("x", m.x()), Each("y", m.y()), EachOrAll("radius", m.radius())},
          [](Numbers n) -> Range {
            return Circle{{n[0], n[1]}, n[2]};
          }};
}

QueryBatch Ranges(const v1::CircleAroundQueries& m) {
  return {DecodeIds(m), {EachOrAll("radius", m.radius())}, [](Numbers n) -> Range {
            return Circle{{}, n[0]};
          }};
}

QueryBatch Ranges(const v1::NearestQueries& m) {
  return {{}, {Each("x", m.x()), Each("y", m.y()), HowFar(m), HowMany(m)}, [](Numbers n) -> Range {
            return Nearest{{{n[0], n[1]}, n[2]}, static_cast<uint32_t>(n[3])};
          }};
}

QueryBatch Ranges(const v1::NearestAroundQueries& m) {
  return {DecodeIds(m), {HowFar(m), HowMany(m)}, [](Numbers n) -> Range {
            return Nearest{{{}, n[0]}, static_cast<uint32_t>(n[1])};
          }};
}

ViewSpec Spec(const v1::BoxView& m) {
  return {BoxRange{{{m.min_x(), m.min_y()}, {m.max_x(), m.max_y()}}}, m.leave_margin()};
}

ViewSpec Spec(const v1::BoxAroundView& m) {
  return {BoxRange::Reaching({m.half_width(), m.half_height()}), m.leave_margin(),
          ViewSpec::Followed{m.id(), m.string_id()}};
}

ViewSpec Spec(const v1::CircleView& m) {
  return {Circle{{m.x(), m.y()}, m.radius()}, m.leave_radius()};
}

ViewSpec Spec(const v1::CircleAroundView& m) {
  return {Circle{{}, m.radius()}, m.leave_radius(), ViewSpec::Followed{m.id(), m.string_id()}};
}

}  // namespace

absl::StatusOr<QueryBatch> DecodeRanges(const v1::QueryRequest& request) {
  if (request.has_boxes()) return Ranges(request.boxes());
  if (request.has_circles()) return Ranges(request.circles());
  if (request.has_nearest()) return Ranges(request.nearest());
  if (request.has_boxes_around()) return Ranges(request.boxes_around());
  if (request.has_circles_around()) return Ranges(request.circles_around());
  if (request.has_nearest_around()) return Ranges(request.nearest_around());
  return Invalid(
      "the request has no queries; set boxes, circles, nearest, boxes_around, circles_around or "
      "nearest_around");
}

absl::StatusOr<ViewSpec> DecodeRange(const v1::View& view) {
  if (view.has_box()) return Spec(view.box());
  if (view.has_circle()) return Spec(view.circle());
  if (view.has_box_around()) return Spec(view.box_around());
  if (view.has_circle_around()) return Spec(view.circle_around());
  return Invalid("the view has no range; set box, circle, box_around or circle_around");
}

}  // namespace nearfield::server
