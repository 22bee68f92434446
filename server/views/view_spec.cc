#include "server/views/view_spec.h"

#include <algorithm>

#include "server/world/checks.h"

namespace nearfield::server {
namespace {

absl::Status CheckFollowed(const ViewSpec::Followed& followed, std::string_view world,
                           IdType type) {
  IdColumn ids;
  if (followed.integer != 0) ids.integers = {&followed.integer, 1};
  if (!followed.text.empty() || type == IdType::kString) ids.strings = {followed.text};
  return CheckIds(ids, world, type);
}

absl::Status CheckCircle(const ViewSpec& spec) {
  NEARFIELD_TRY(CheckValue("x", spec.center.x, kCoordinateRange));
  NEARFIELD_TRY(CheckValue("y", spec.center.y, kCoordinateRange));
  NEARFIELD_TRY(CheckValue("radius", spec.radius, kDistanceRange));
  if (spec.leave_radius == 0) return absl::OkStatus();
  return CheckValue("leave_radius", spec.leave_radius,
                    {spec.radius, kInfinity, "at least the radius, or 0"});
}

absl::Status CheckBox(const ViewSpec& spec) {
  const Box& box = spec.box;
  NEARFIELD_TRY(CheckValue("leave_margin", spec.leave_margin, {0, kMaxDistance, "from 0 to 4e15"}));
  if (spec.around) {
    NEARFIELD_TRY(CheckValue("half_width", box.max.x, kDistanceRange));
    return CheckValue("half_height", box.max.y, kDistanceRange);
  }
  NEARFIELD_TRY(CheckValue("min_x", box.min.x, kEdgeRange));
  NEARFIELD_TRY(CheckValue("min_y", box.min.y, kEdgeRange));
  NEARFIELD_TRY(CheckValue("max_x", box.max.x, {box.min.x, kInfinity, "at least min_x"}));
  NEARFIELD_TRY(CheckValue("max_y", box.max.y, {box.min.y, kInfinity, "at least min_y"}));
  if (spec.k == 0) return absl::OkStatus();
  NEARFIELD_TRY(CheckValue("with a k, the middle's x", box.Center().x, kCoordinateRange));
  return CheckValue("with a k, the middle's y", box.Center().y, kCoordinateRange);
}

}  // namespace

Query ViewSpec::OuterQuery() const {
  Query query = {.shape = shape,
                 .center = shape == Shape::kBox && k > 0 && !around ? box.Center() : center,
                 .box = box.GrownBy({leave_margin, leave_margin}),
                 .radius = std::max(radius, leave_radius),
                 .k = k,
                 .filter = filter};
  if (around) query.around = around->id();
  // In a crowd, this looks at far fewer.
  if (shape == Shape::kCircle && k > 0 && !lingers()) query.shape = Shape::kNearest;
  return query;
}

absl::Status CheckView(const ViewSpec& spec, std::string_view world, IdType id_type) {
  if (spec.around) NEARFIELD_TRY(CheckFollowed(*spec.around, world, id_type));
  return spec.shape == Shape::kBox ? CheckBox(spec) : CheckCircle(spec);
}

}  // namespace nearfield::server
