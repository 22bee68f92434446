// The columns of eight-byte numbers that entities and answers have. Whatever checks, stores, saves,
// hashes, copies or sends entities loops over this one table.
//
//   for (const Column& column : kSchema) {
//     if (wanted.Has(column)) Gather(source[column], rows, table[column]);
//   }
//
// Ids and data vary in width, and are kept beside these.

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "server/index/cell.h"
#include "server/index/geometry.h"

namespace nearfield::server {

struct Column;

// The columns wanted besides ids.
struct Columns {
  bool position = false;
  bool tags = false;
  bool data = false;
  bool ttl = false;
  bool distance = false;
  bool offset = false;
  bool owner = false;
  bool deadline = false;

  // Data, and the columns that have `use`.
  static constexpr Columns With(unsigned use);

  constexpr bool Has(const Column& column) const;
  bool measures() const { return distance || offset; }

  // About what a point's row takes, without its data and the text of a string id.
  constexpr size_t FixedBytes() const;

  friend bool operator==(const Columns&, const Columns&) = default;
};

struct Column {
  enum Use : unsigned {
    kSent = 1,    // Clients put it and read it.
    kViewed = 2,  // A view may ask for it.
    kHashed = 4,  // It is part of a tick's checksum.
  };

  std::string_view name;
  bool Columns::*asked_by;
  // With none it holds unsigned integers, and otherwise doubles. It is 0 until it is set.
  std::optional<Interval> legal;
  unsigned uses = 0;
  // Of a column that entities have. The tag names it in saves, and so never changes.
  CellColumn in_cell = CellColumn::kKey;
  char tag = 0;

  constexpr bool Is(Use use) const { return (uses & use) != 0; }
  constexpr size_t index() const;
};

inline constexpr unsigned kEveryUse = Column::kSent | Column::kViewed | Column::kHashed;

inline constexpr auto kSchema = std::to_array<Column>({
    // The position. A table of points has no high corner.
    {"x", &Columns::position, kCoordinates, kEveryUse, CellColumn::kX, 'x'},
    {"y", &Columns::position, kCoordinates, kEveryUse, CellColumn::kY, 'y'},
    {"max_x", &Columns::position, kCoordinates, kEveryUse, CellColumn::kMaxX, 'X'},
    {"max_y", &Columns::position, kCoordinates, kEveryUse, CellColumn::kMaxY, 'Y'},
    // The attributes. Payload columns 0 and 1 hold the data.
    {"tags", &Columns::tags, {}, kEveryUse, CellColumn::kTags, 't'},
    {"ttl_seconds", &Columns::ttl, kSeconds, Column::kSent, PayloadColumn(2), 'l'},
    {"deadline", &Columns::deadline, Interval{0, 1e11, "a time"}, 0, PayloadColumn(3), 'D'},
    {"owner", &Columns::owner, {}, 0, PayloadColumn(4), 'o'},
    // What is measured from a range's center.
    {"distance", &Columns::distance, kDistances},
    {"dx", &Columns::offset, kEdges},
    {"dy", &Columns::offset, kEdges},
});

consteval const Column& ColumnNamed(std::string_view name) {
  return kSchema.at(std::ranges::find(kSchema, name, &Column::name) - kSchema.begin());
}

constexpr size_t Column::index() const { return this - kSchema.data(); }

// Those that some code treats specially.
inline constexpr const Column& kX = ColumnNamed("x");
inline constexpr const Column& kY = ColumnNamed("y");
inline constexpr const Column& kMaxX = ColumnNamed("max_x");
inline constexpr const Column& kMaxY = ColumnNamed("max_y");
inline constexpr const Column& kTags = ColumnNamed("tags");
inline constexpr const Column& kTtl = ColumnNamed("ttl_seconds");
inline constexpr const Column& kDeadline = ColumnNamed("deadline");
inline constexpr const Column& kOwner = ColumnNamed("owner");
inline constexpr const Column& kDistanceColumn = ColumnNamed("distance");
inline constexpr const Column& kDx = ColumnNamed("dx");
inline constexpr const Column& kDy = ColumnNamed("dy");

// The parts of the table.
inline constexpr std::span kLowCorner(&kX, &kMaxX);
inline constexpr std::span kHighCorner(&kMaxX, &kTags);
inline constexpr std::span kAttributes(&kTags, &kDistanceColumn);
inline constexpr std::span kStored(&kX, &kDistanceColumn);
inline constexpr std::span kAllButPosition = std::span(kSchema).subspan(kTags.index());

// One `T` for each column.
template <typename T>
class ByColumn {
 public:
  T& operator[](const Column& column) { return values_[column.index()]; }
  const T& operator[](const Column& column) const { return values_[column.index()]; }

 private:
  std::array<T, kSchema.size()> values_;
};

// Those of the attributes that pass a test, for a loop over rows that should not ask again.
class SomeAttributes {
 public:
  explicit SomeAttributes(auto passes) {
    for (const Column& column : kAttributes) {
      if (passes(column)) columns_[size_++] = &column;
    }
  }

  const Column* const* begin() const { return columns_.data(); }
  const Column* const* end() const { return columns_.data() + size_; }

 private:
  std::array<const Column*, kAttributes.size()> columns_ = {};
  size_t size_ = 0;
};

constexpr Columns Columns::With(unsigned use) {
  Columns columns = {.data = true};
  for (const Column& column : kSchema) columns.*column.asked_by = (column.uses & use) != 0;
  return columns;
}

constexpr bool Columns::Has(const Column& column) const { return this->*column.asked_by; }

constexpr size_t Columns::FixedBytes() const {
  size_t numbers = 1 + (data ? 1 : 0) + (position ? kLowCorner.size() : 0);
  for (const Column& column : kAllButPosition) numbers += Has(column) ? 1 : 0;
  return numbers * sizeof(Word);
}

}  // namespace nearfield::server
