// A frame is what the page draws of one region of a world: its entities as flat columns or, where
// they are too crowded to tell apart, how many are in each square of a grid.
//
//   Frame frame = MakeFrame(answer, rows, settings, {.sight = sight, .columns = 300, .rows = 200});
//
// page/data/frame.js reads the columns. Thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/map/sight.h"
#include "nearfield/entities.h"
#include "nearfield/world.h"

namespace nearfield::map {

// More than this are always sent as density, so that no world is too large for the page.
inline constexpr size_t kMostEntities = 400'000;

struct FrameOptions {
  // Across and up, it is finite, and no longer than an axis that wraps.
  Sight sight;
  // The grid that divides what is seen.
  size_t columns = 1;
  size_t rows = 1;
  // Density is sent if most entities are in squares that hold more than this. 0 always asks for it.
  double crowd = 0;
  // "tags", "owner", "z" or one of the world's fields.
  std::string color;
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

// What MakeFrame needs of the entities.
Columns ColumnsFor(const FrameOptions& options, const WorldSettings& world);

// Of these `rows` of `entities`.
Frame MakeFrame(const Entities& entities, const std::vector<uint32_t>& rows,
                const WorldSettings& world, const FrameOptions& options);

// A line of JSON, padded to a multiple of 8 bytes, and then the columns. It is empty if the frame's
// digest is the one that the page has.
std::string EncodeFrame(const Frame& frame, const std::string& known_digest);

}  // namespace nearfield::map
