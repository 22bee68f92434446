// A frame is what the page draws of one region of a world: its entities as flat columns or, where
// they are too crowded to tell apart, how many are in each square of a grid.
//
//   Frame frame = MakeFrame(answer, settings, {.region = region, .columns = 300, .rows = 200});
//
// page/frame.js reads the columns. Thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nearfield/entities.h"
#include "nearfield/geometry.h"
#include "nearfield/world.h"

namespace nearfield::map {

// More than this are always sent as density, so that no world is too large for the page.
inline constexpr size_t kMostEntities = 400'000;

struct FrameOptions {
  // In a wrapping world it may cross the edges, but is no larger than the world.
  Box region;
  // The grid that divides the region.
  size_t columns = 1;
  size_t rows = 1;
  // Density is sent if most entities are in squares that hold more than this. 0 always asks for it.
  double crowd = 0;
  // Otherwise entities are grouped by tags.
  bool by_owner = false;
};

struct Frame {
  // Where a column is in `bytes`.
  struct Column {
    std::string name;
    size_t offset = 0;
    size_t length = 0;
  };

  // The values of the column "group" index this. Each is a tag mask in decimal or an owner's name;
  // is empty for no tags or no owner; or is absent for all that did not get a group of their own.
  std::vector<std::optional<std::string>> groups;
  std::vector<Column> columns;
  // Each column starts at a multiple of 8.
  std::string bytes;
};

Frame MakeFrame(const Entities& entities, const WorldSettings& world, const FrameOptions& options);

// The least box that holds all of `entities` but this share at each of its sides. There must be
// at least one.
Box ExtentOf(const Entities& entities, double share_left_out);

}  // namespace nearfield::map
