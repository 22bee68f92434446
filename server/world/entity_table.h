// Entities copied out of a world, as columns. Each column is empty or has a value for every row.

#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "server/index/buffer.h"
#include "server/index/geometry.h"
#include "server/world/ids.h"
#include "server/world/strings.h"

namespace nearfield::server {

// A row of an EntityTable.
using Row = uint32_t;

// The number under which a named writer owns entities. No two writers of a world ever have the
// same.
using Owner = uint64_t;
inline constexpr Owner kNobody = 0;

// The columns wanted besides ids.
struct Columns {
  bool position = false;
  bool tags = false;
  bool data = false;
  bool ttl = false;
  // These two are measured from a query's center.
  bool distance = false;
  bool offset = false;
  bool owner = false;
  bool deadline = false;

  static Columns AllOwn() { return {.position = true, .tags = true, .data = true, .ttl = true}; }

  bool measures() const { return distance || offset; }

  // About what a row takes, without its data and the text of a string id.
  size_t FixedBytes() const;

  friend bool operator==(const Columns&, const Columns&) = default;
};

struct EntityTable {
  IdList ids;
  Buffer<double> x, y;
  Buffer<double> max_x, max_y;  // Empty while every row is a point.
  Buffer<uint64_t> tags;
  Strings data;
  Buffer<double> ttl_seconds;
  Buffer<double> distance, dx, dy;
  Buffer<Owner> owners;
  Buffer<double> deadlines;

  size_t size() const { return ids.size(); }
  bool has_boxes() const { return !max_x.empty(); }

  Box position(size_t row) const {
    const Point min = {x[row], y[row]};
    return has_boxes() ? Box{min, {max_x[row], max_y[row]}} : Box::At(min);
  }

  // Makes room in the commonest columns.
  void Reserve(size_t rows, IdType id_type, const Columns& columns);

  void AddPosition(const Box& position);

  // Adds to the distance and offset columns, if they are in `columns`.
  void AddMeasures(Point offset, const Columns& columns) {
    if (columns.distance) distance.push_back(std::sqrt(offset.SquaredLength()));
    if (!columns.offset) return;
    dx.push_back(offset.x);
    dy.push_back(offset.y);
  }

  // Appends those columns of `rows` that are in `columns` and that `source`, another table, has.
  void AppendRows(const EntityTable& source, std::span<const Row> rows, const Columns& columns);

  // Keeps at most `rows` rows, and the memory.
  void Truncate(size_t rows);

  // At least what the rows from `first` up to `last` take in a message.
  size_t Bytes(size_t first, size_t last) const;
  size_t Bytes() const { return Bytes(0, size()); }

  // The end of the longest run of rows from `first` that takes at most `bytes`.
  size_t EndOfRowsWithin(size_t first, size_t bytes) const;
};

}  // namespace nearfield::server
