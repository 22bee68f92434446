// The columns of eight-byte numbers that entities and answers have. Whatever checks, stores, saves,
// hashes, copies or sends entities loops over this one table.
//
//   for (const Column& column : wanted & source.filled()) Gather(source[column], rows,
//   table[column]);
//
// Ids and data vary in width, and are kept beside these.

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "server/geometry/shape.h"
#include "server/index/cell.h"

namespace nearfield::server {

class ColumnSet;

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
  bool outline = false;
  bool fraction = false;
  bool touch = false;
  uint16_t fields = 0;  // A bit for each.

  // Data, those `fields`, and the other columns that have `use`.
  static constexpr Columns With(unsigned use, uint16_t fields = 0);

  constexpr ColumnSet numbers() const;
  bool measures() const { return distance || offset; }
  bool of_segment() const { return fraction || touch; }

  // About what a row takes, without its data and the text of a string id, where the entities have
  // the columns `held`.
  constexpr size_t FixedBytes(ColumnSet held) const;

  friend bool operator==(const Columns&, const Columns&) = default;
};

struct Column {
  enum Use : unsigned {
    kSent = 1,       // Clients put it and read it.
    kViewed = 2,     // A view may ask for it.
    kHashed = 4,     // It is part of a tick's checksum.
    kSparse = 8,     // A table may lack it while it is 0 in every row.
    kInVolume = 16,  // Other spaces lack it.
  };

  std::string_view name;
  bool Columns::*asked_by = nullptr;  // Unless it is a field.
  // With none it holds unsigned integers, and otherwise doubles. It is 0 until it is set.
  std::optional<Interval> legal;
  unsigned uses = 0;
  // Of a column that entities have. The tag names it in saves and checksums, and so never changes.
  CellColumn in_cell = CellColumn::kKey;
  char tag = 0;
  uint8_t index = 0;

  constexpr bool Is(Use use) const { return (uses & use) != 0; }
};

inline constexpr auto kSchema = [] {
  using C = Column;
  constexpr unsigned kEvery = C::kSent | C::kViewed | C::kHashed;
  constexpr Interval kTimes = {0, 1e11, "a time"};
  // clang-format off
  constexpr auto kNamed = std::to_array<Column>({
    // The position. A table of points and balls has no high corner.
    {"x",      &Columns::position, kCoordinates, kEvery,                CellColumn::kX,      'x'},
    {"y",      &Columns::position, kCoordinates, kEvery,                CellColumn::kY,      'y'},
    {"z",      &Columns::position, kCoordinates, kEvery | C::kInVolume, CellColumn::kZ,      'z'},
    {"max_x",  &Columns::position, kCoordinates, kEvery,                CellColumn::kMaxX,   'X'},
    {"max_y",  &Columns::position, kCoordinates, kEvery,                CellColumn::kMaxY,   'Y'},
    {"max_z",  &Columns::position, kCoordinates, kEvery | C::kInVolume, CellColumn::kMaxZ,   'Z'},
    {"radius", &Columns::position, kRadii,       kEvery | C::kSparse,   CellColumn::kRadius, 'r'},
    // The attributes. Payload columns 0 and 1 hold the data. An entity expires at its deadline,
    // which is the end of its time to live or of its lifetime, whichever comes first.
    {"tags",             &Columns::tags,     {},       kEvery,                CellColumn::kTags, 't'},
    {"ttl_seconds",      &Columns::ttl,      kSeconds, C::kSent,              PayloadColumn(2),  'l'},
    {"deadline",         &Columns::deadline, kTimes,   0,                     PayloadColumn(3),  'D'},
    {"owner",            &Columns::owner,    {},       0,                     PayloadColumn(4),  'o'},
    {"lifetime_seconds", &Columns::ttl,      kSeconds, C::kSent | C::kSparse, PayloadColumn(5),  'L'},
    {"end_of_lifetime",  &Columns::deadline, kTimes,   C::kSparse,            PayloadColumn(6),  'E'},
    // It holds pointers, to which whatever has the column keeps a share.
    {"outline", &Columns::outline, {}, kEvery | C::kSparse, CellColumn::kOutline, 'O'},
    // Where a segment first touches an entity.
    {"fraction", &Columns::fraction, kEdges},
    {"touch_x",  &Columns::touch,    kEdges},
    {"touch_y",  &Columns::touch,    kEdges},
    {"touch_z",  &Columns::touch,    kEdges, C::kInVolume},
    {"normal_x", &Columns::touch,    kEdges},
    {"normal_y", &Columns::touch,    kEdges},
    {"normal_z", &Columns::touch,    kEdges, C::kInVolume},
    // What is measured from a range's center.
    {"distance", &Columns::distance, kDistances},
    {"dx",       &Columns::offset,   kEdges},
    {"dy",       &Columns::offset,   kEdges},
    {"dz",       &Columns::offset,   kEdges, C::kInVolume},
  });
  // clang-format on
  // The fields, which are attributes too, come last. Each world has its own names for them.
  std::array<Column, kNamed.size() + kMostFields> all;
  std::ranges::copy(kNamed, all.begin());
  for (size_t field = 0; field < kMostFields; ++field) {
    all[kNamed.size() + field] = {
        "", nullptr, kFiniteNumbers, kEvery, FieldColumn(field), "0123456789abcdef"[field]};
  }
  for (size_t index = 0; index < all.size(); ++index) all[index].index = index;
  return all;
}();

consteval const Column& ColumnNamed(std::string_view name) {
  return kSchema.at(std::ranges::find(kSchema, name, &Column::name) - kSchema.begin());
}

inline constexpr size_t kFirstField = kSchema.size() - kMostFields;

constexpr const Column& Field(size_t number) { return kSchema[kFirstField + number]; }

// Those that some code treats specially.
inline constexpr const Column& kX = ColumnNamed("x");
inline constexpr const Column& kY = ColumnNamed("y");
inline constexpr const Column& kZ = ColumnNamed("z");
inline constexpr const Column& kMaxX = ColumnNamed("max_x");
inline constexpr const Column& kMaxY = ColumnNamed("max_y");
inline constexpr const Column& kMaxZ = ColumnNamed("max_z");
inline constexpr const Column& kRadius = ColumnNamed("radius");
inline constexpr const Column& kTags = ColumnNamed("tags");
inline constexpr const Column& kTtl = ColumnNamed("ttl_seconds");
inline constexpr const Column& kDeadline = ColumnNamed("deadline");
inline constexpr const Column& kOwner = ColumnNamed("owner");
inline constexpr const Column& kLifetime = ColumnNamed("lifetime_seconds");
inline constexpr const Column& kEndOfLifetime = ColumnNamed("end_of_lifetime");
inline constexpr const Column& kOutline = ColumnNamed("outline");
inline constexpr const Column& kFractionColumn = ColumnNamed("fraction");
inline constexpr const Column& kTouchX = ColumnNamed("touch_x");
inline constexpr const Column& kNormalX = ColumnNamed("normal_x");
inline constexpr const Column& kDistanceColumn = ColumnNamed("distance");
inline constexpr const Column& kDx = ColumnNamed("dx");
inline constexpr const Column& kDy = ColumnNamed("dy");
inline constexpr const Column& kDz = ColumnNamed("dz");

constexpr const Column& Low(int axis) { return kSchema[kX.index + axis]; }
constexpr const Column& High(int axis) { return kSchema[kMaxX.index + axis]; }

// Some of the columns. A loop over it costs nothing for the others.
class ColumnSet {
 public:
  struct Iterator {
    uint64_t bits;

    constexpr const Column& operator*() const { return kSchema[std::countr_zero(bits)]; }
    constexpr void operator++() { bits &= bits - 1; }
    friend bool operator==(Iterator, Iterator) = default;
  };

  constexpr ColumnSet() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr ColumnSet(const Column& column) : bits_(uint64_t{1} << column.index) {}

  static constexpr ColumnSet From(const Column& first, const Column& last) {
    return ColumnSet((uint64_t{2} << last.index) - (uint64_t{1} << first.index));
  }
  static constexpr ColumnSet OfFields(uint16_t fields) {
    return ColumnSet(uint64_t{fields} << kFirstField);
  }
  static constexpr ColumnSet With(Column::Use use) {
    ColumnSet found;
    for (const Column& column : kSchema) found |= column.Is(use) ? column : ColumnSet();
    return found;
  }

  constexpr bool Has(const Column& column) const { return (bits_ >> column.index & 1) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr size_t size() const { return std::popcount(bits_); }
  constexpr Iterator begin() const { return {bits_}; }
  constexpr Iterator end() const { return {0}; }

  constexpr ColumnSet operator|(ColumnSet other) const { return ColumnSet(bits_ | other.bits_); }
  constexpr ColumnSet operator&(ColumnSet other) const { return ColumnSet(bits_ & other.bits_); }
  constexpr ColumnSet operator-(ColumnSet other) const { return ColumnSet(bits_ & ~other.bits_); }
  constexpr void operator|=(ColumnSet other) { bits_ |= other.bits_; }
  friend bool operator==(ColumnSet, ColumnSet) = default;

 private:
  constexpr explicit ColumnSet(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

// The parts of the table.
inline constexpr ColumnSet kLowCorner = ColumnSet::From(kX, kZ);
inline constexpr ColumnSet kHighCorner = ColumnSet::From(kMaxX, kMaxZ);
inline constexpr ColumnSet kPosition = ColumnSet::From(kX, kRadius);
inline constexpr ColumnSet kMeasures = ColumnSet::From(kFractionColumn, kDz);
inline constexpr ColumnSet kFields = ColumnSet::OfFields(0xffff);
inline constexpr ColumnSet kStored = ColumnSet::From(kX, kSchema.back()) - kMeasures;
inline constexpr ColumnSet kAttributes = kStored - kPosition;
inline constexpr ColumnSet kSparseColumns = ColumnSet::With(Column::kSparse);
inline constexpr ColumnSet kVolumeColumns = ColumnSet::With(Column::kInVolume);

// Those that a table has only where its entities need them.
inline constexpr ColumnSet kOptionalColumns = kHighCorner | kSparseColumns | kVolumeColumns;

constexpr const Column& LowOf(const Column& high) { return Low(high.index - kMaxX.index); }

// Those that a space has.
constexpr ColumnSet ColumnsIn(SpaceKind space) {
  return (kStored | kMeasures) - (space == SpaceKind::kVolume ? ColumnSet() : kVolumeColumns);
}

// One list of values for each column.
template <typename List>
class ByColumn {
 public:
  List& operator[](const Column& column) {
    touched_ |= column;
    return lists_[column.index];
  }
  const List& operator[](const Column& column) const { return lists_[column.index]; }

  // Those of `among` that have any values.
  ColumnSet filled(ColumnSet among = kStored | kMeasures) const {
    ColumnSet found;
    for (const Column& column : touched_& among) {
      if (!lists_[column.index].empty()) found |= column;
    }
    return found;
  }

 private:
  ColumnSet touched_;
  std::array<List, kSchema.size()> lists_;
};

constexpr Columns Columns::With(unsigned use, uint16_t fields) {
  Columns columns = {.data = true, .fields = fields};
  for (size_t index = 0; index < kFirstField; ++index) {
    columns.*kSchema[index].asked_by |= (kSchema[index].uses & use) != 0;
  }
  return columns;
}

constexpr ColumnSet Columns::numbers() const {
  ColumnSet wanted = ColumnSet::OfFields(fields);
#pragma GCC unroll 32
  for (size_t index = 0; index < kFirstField; ++index) {
    wanted |= this->*kSchema[index].asked_by ? kSchema[index] : ColumnSet();
  }
  return wanted;
}

constexpr size_t Columns::FixedBytes(ColumnSet held) const {
  if (held.Has(kZ)) held |= kVolumeColumns & kMeasures;
  return (1 + (data ? 1 : 0) + (numbers() - (kOptionalColumns - held)).size()) * sizeof(Word);
}

}  // namespace nearfield::server
