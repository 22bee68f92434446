// An entity as a file gives it, whatever the file's format. What depends on the whole file, such as
// its space, is left open until Destination::Fit.
//
//   if (entity.is_box()) writer.Put(entity.IdIn(IdType::kInt), entity.box, entity.attributes);
//
// A plain value.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/files/file_row.h"
#include "client/cli/files/frames/moment.h"
#include "nearfield/geometry.h"
#include "nearfield/id.h"
#include "nearfield/polygon.h"
#include "nearfield/updates.h"

namespace nearfield::cli {

struct FileEntity {
  bool is_box() const { return box.min != box.max; }
  // It is no entity, and has only its frame.
  bool is_empty_frame() const { return entities_in_frame == 0U; }

  // The type of a new world's ids is known only once the last row has been read.
  Id IdIn(IdType type) const {
    return type == IdType::kInt && integer_id ? Id(*integer_id) : Id(id);
  }

  // As it was written, and its value if it can be taken for an integer.
  std::string id;
  std::optional<uint64_t> integer_id;
  // Of its position.
  Place place;
  // For a point, both corners are that point. For an outline, they bound it.
  Box box;
  Polygon outline;
  std::optional<Crossing> crossing;
  // Each is unset if the row has no such column, so that a put keeps the entity's own.
  Attributes attributes;  // But for the data and the fields, which that could not own.
  std::optional<std::string> data;
  std::optional<double> altitude;
  // In the order of Reading::fields. Those at the end may be left off.
  std::vector<std::optional<double>> fields;
  double frame = 0;
  // In place of `frame`, a date or a time.
  std::optional<ByDateOrder> moment;
  // What a recording says of the whole frame.
  std::optional<uint64_t> entities_in_frame;
};

}  // namespace nearfield::cli
