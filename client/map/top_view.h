// How the map's flat picture stands to a world's space. A volume is seen from the top, and the
// Earth with its degrees as they are.
//
//   absl::StatusOr<Answer> seen = world.Query(AtEveryHeight(region, settings));
//
// Thread-safe.

#pragma once

#include <optional>

#include "nearfield/entities.h"
#include "nearfield/geometry.h"
#include "nearfield/world.h"

namespace nearfield::map {

// The box of the world that lies behind one of the picture.
Box AtEveryHeight(Box flat, const WorldSettings& world);

// The part of `region` in which anything can be drawn, if any. Only a world that wraps on every
// axis is drawn round its seams. In any other, what a query finds past one belongs at the far side.
std::optional<Box> WithinSeams(Box region, const WorldSettings& world);

// Makes each box that crosses the antimeridian go on past 180 or -180, toward `longitude`.
void UnrollBoxes(double longitude, Entities& entities);

}  // namespace nearfield::map
