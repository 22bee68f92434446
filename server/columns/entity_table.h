// Entities copied out of a world, as columns. Each column is empty or has a value for every row.

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "server/columns/ids.h"
#include "server/columns/schema.h"
#include "server/columns/strings.h"
#include "server/index/buffer.h"
#include "server/index/geometry.h"

namespace nearfield::server {

// A row of an EntityTable.
using Row = uint32_t;

// The rows from `first` up to `last`.
struct RowRange {
  size_t first;
  size_t last;

  size_t size() const { return last - first; }
};

// The number under which a named writer owns entities. No two writers of a world ever have the
// same.
using Owner = uint64_t;
inline constexpr Owner kNobody = 0;

struct EntityTable : ByColumn<Buffer<Word>> {
  IdList ids;
  Strings data;

  size_t size() const { return ids.size(); }
  bool has_boxes() const { return !(*this)[kMaxX].empty(); }

  // For a column of doubles.
  double Real(const Column& column, size_t row) const {
    return std::bit_cast<double>((*this)[column][row]);
  }
  void AddReal(const Column& column, double value) {
    (*this)[column].push_back(std::bit_cast<Word>(value));
  }

  Box position(size_t row) const {
    const Point min = {Real(kX, row), Real(kY, row)};
    return has_boxes() ? Box{min, {Real(kMaxX, row), Real(kMaxY, row)}} : Box::At(min);
  }

  void Reserve(size_t rows, IdType id_type, const Columns& columns);

  void AddPosition(const Box& position);

  // Adds to the distance and offset columns, if they are in `columns`.
  void AddMeasures(Point offset, const Columns& columns) {
    if (columns.distance) AddReal(kDistanceColumn, offset.Length());
    if (!columns.offset) return;
    AddReal(kDx, offset.x);
    AddReal(kDy, offset.y);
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
