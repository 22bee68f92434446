// An entity as a file gives it, whatever the file's format.
//
//   if (entity.is_box()) writer.Put(entity.id, entity.box, {.tags = entity.tags});
//
// A plain value.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nearfield/geometry.h"
#include "nearfield/id.h"

namespace nearfield::cli {

struct FileEntity {
  bool is_box() const { return box.min != box.max; }

  Id id;
  // For a point, both corners are that point.
  Box box;
  // Each is unset if the file has no such column, so that a put keeps the entity's own.
  std::optional<uint64_t> tags;
  std::optional<std::string> data;
  std::optional<double> ttl_seconds;
  double frame = 0;
};

}  // namespace nearfield::cli
