// Entities gathered out of cells into plain columns, so that each of many circles can be tested
// against them in a single run of SIMD compares, with no cells to look up.
//
//   block.Gather(cover, region);
//   size_t count = block.Within(space, circle, self, Emit::kKeys, out);
//
// Only positions and keys are copied, and keys must fit in 32 bits. Not thread-safe.

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "server/index/buffer.h"
#include "server/index/cell.h"
#include "server/index/cover.h"
#include "server/index/scan.h"
#include "server/index/space.h"

namespace nearfield::server {

class Block {
 public:
  // Each of these replaces its entities.

  // With those of `cover` that touch `region`.
  void Gather(const Cover& cover, const Region& region);
  // With those of `whole` that touch `box`, in the order that they have there.
  void Gather(const Block& whole, const Box& box);
  // With those in the slots of `whole` that the low halves of `order` name.
  void Rearrange(const Block& whole, std::span<const uint64_t> order);

  // Writes the key or the slot of each entity that touches `circle`, except `self`, in order, and
  // returns how many. `out` needs RoomToScan(size()).
  size_t Within(const Space& space, const Circle& circle, Key self, Emit emit, uint32_t* out) const;

  size_t size() const { return size_; }
  bool holds_boxes() const { return holds_boxes_; }
  Key key(Slot slot) const { return Line(Column::kKey)[slot]; }

  Box position(Slot slot) const {
    const auto get = [&](Column column) { return std::bit_cast<double>(Line(column)[slot]); };
    const Point min = {get(Column::kX), get(Column::kY)};
    return holds_boxes_ ? Box{min, {get(Column::kMaxX), get(Column::kMaxY)}} : Box::At(min);
  }

  // As in a cell, but each column is in one piece.
  const Word* Line(Column column) const { return words_ + static_cast<size_t>(column) * capacity_; }
  Word* Line(Column column) { return words_ + static_cast<size_t>(column) * capacity_; }
  static constexpr size_t stride() { return kLanes; }

 private:
  struct alignas(kLanes * sizeof(Word)) CacheLine {
    std::array<Word, kLanes> words;
  };

  size_t column_count() const { return holds_boxes_ ? 5 : 3; }
  void Open(size_t most, bool holds_boxes);
  void Close(size_t size);

  Buffer<CacheLine> memory_;
  Word* words_ = nullptr;
  size_t capacity_ = 0;
  size_t size_ = 0;
  bool holds_boxes_ = false;
};

}  // namespace nearfield::server
