#include "client/map/top_view.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>

namespace nearfield::map {

Box AtEveryHeight(Box flat, const WorldSettings& world) {
  if (world.space != Space::kVolume) return flat;
  flat.min.z = -std::numeric_limits<double>::infinity();
  flat.max.z = std::numeric_limits<double>::infinity();
  return flat;
}

std::optional<Box> WithinSeams(Box region, const WorldSettings& world) {
  const bool earth = world.space == Space::kEarth;
  const Box seams = earth ? Box({-180, -90}, {180, 90}) : world.bounds.value_or(Box());
  const auto cut = [&](char name, double Point::*axis) {
    if (!earth && world.wrap_axes.find(name) == std::string::npos) return true;
    region.min.*axis = std::max(region.min.*axis, seams.min.*axis);
    region.max.*axis = std::min(region.max.*axis, seams.max.*axis);
    return region.min.*axis < region.max.*axis;
  };
  if (!cut('x', &Point::x) || !cut('y', &Point::y)) return std::nullopt;
  return region;
}

void UnrollBoxes(double longitude, Entities& entities) {
  for (size_t row = 0; row < entities.max_x.size(); ++row) {
    double& west = entities.x[row];
    double& east = entities.max_x[row];
    if (west <= east) continue;
    if (longitude >= (west + east) / 2) {
      east += 360;
    } else {
      west -= 360;
    }
  }
}

}  // namespace nearfield::map
