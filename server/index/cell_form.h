// The columns that a cell can have, and which of them hold its entities' positions.

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "server/geometry/space.h"
#include "server/index/filter.h"

namespace nearfield::server {

enum class CellColumn : uint8_t {
  // A cell's form says which of these it has. The first are in the grid's terms.
  kX,
  kY,
  kKey,
  kZ,
  kMaxX,
  kMaxY,
  kMaxZ,
  kRadius,
  kLongitude,
  kLatitude,
  kMaxLongitude,
  kMaxLatitude,
  // The attributes, of which there may be 32. A cell gets one when it first needs it.
  kTags,
  kOutline,  // A pointer, which the caller keeps alive. Only boxes have one.
  kFirstField,
  kFirstPayload = kFirstField + kMostFields,  // Words that the index only carries along.
};

constexpr CellColumn operator+(CellColumn column, size_t steps) {
  return static_cast<CellColumn>(static_cast<size_t>(column) + steps);
}

constexpr CellColumn LowColumn(int axis) { return CellColumn::kX + (axis == 2 ? 3 : axis); }
constexpr CellColumn HighColumn(int axis) { return CellColumn::kMaxX + axis; }
constexpr CellColumn FieldColumn(size_t field) { return CellColumn::kFirstField + field; }

// The caller's own columns, numbered from 0 to 13.
constexpr CellColumn PayloadColumn(size_t number) { return CellColumn::kFirstPayload + number; }

// All the entities of one cell have the same.
enum class Extent : uint8_t { kPoint, kBox, kBall };

inline Extent ExtentOf(const Shape& in_grid) {
  return in_grid.radius != 0 ? Extent::kBall : in_grid.IsPoint() ? Extent::kPoint : Extent::kBox;
}

class CellForm {
 public:
  static constexpr size_t kAbsent = 0xff;

  constexpr CellForm(SpaceKind space, Extent extent)
      : code_(static_cast<int>(space) << 2 | static_cast<int>(extent)) {}
  constexpr explicit CellForm(uint8_t code) : code_(code) {}

  // 0 for points in a plane.
  constexpr uint8_t code() const { return code_; }
  constexpr SpaceKind space() const { return static_cast<SpaceKind>(code_ >> 2); }
  constexpr Extent extent() const { return static_cast<Extent>(code_ & 3); }
  constexpr int axes() const { return space() == SpaceKind::kPlane ? 2 : 3; }

  // How many columns it has.
  constexpr size_t size() const;

  // How many of its columns come before `column`, or kAbsent.
  constexpr size_t Rank(CellColumn column) const;

  // The column that has a coordinate as its owner gave it, which on the Earth is in degrees. The
  // high corner of a point is its low one.
  constexpr CellColumn AsGiven(CellColumn column) const {
    if (column >= HighColumn(0) && column <= HighColumn(2) && extent() != Extent::kBox) {
      column = LowColumn(static_cast<int>(column) - static_cast<int>(HighColumn(0)));
    }
    if (space() != SpaceKind::kEarth) return column;
    if (column <= CellColumn::kY) return CellColumn::kLongitude + static_cast<size_t>(column);
    if (column == CellColumn::kMaxX) return CellColumn::kMaxLongitude;
    return column == CellColumn::kMaxY ? CellColumn::kMaxLatitude : column;
  }

 private:
  uint8_t code_;
};

// For each form, the rank of each column before the attributes, and then its size.
inline constexpr auto kCellRanks = [] {
  std::array<std::array<uint8_t, 16>, 12> ranks = {};
  for (size_t code = 0; code < ranks.size(); ++code) {
    const CellForm form(code);
    const bool deep = form.axes() == 3;
    const bool boxes = form.extent() == Extent::kBox;
    const bool balls = form.extent() == Extent::kBall;
    const bool earth = form.space() == SpaceKind::kEarth;
    uint8_t size = 0;
    size_t column = 0;
    for (const bool has : {true, true, true, deep, boxes, boxes, boxes && deep, balls, earth, earth,
                           boxes && earth, boxes && earth}) {
      ranks[code][column++] = has ? size++ : CellForm::kAbsent;
    }
    ranks[code][column] = size;
  }
  return ranks;
}();

constexpr size_t CellForm::size() const { return Rank(CellColumn::kTags); }

constexpr size_t CellForm::Rank(CellColumn column) const {
  const auto index = static_cast<size_t>(column);
  return column <= CellColumn::kKey ? index : kCellRanks[code_][index];
}

}  // namespace nearfield::server
