// The entities in one square of the grid, stored as columns so that a scan is a few SIMD loads.
//
//   Slot slot = cell.Add(key, Box::At({3, 4}));
//   cell.Set(Column::kTags, slot, 0b101);
//
// Every column is eight bytes wide. One that the cell lacks reads as zeros, and is added when
// something else is first written to it, so a column that a world never uses costs no memory.
//
// Not thread-safe: hold lock() shared to read, exclusively to change.

#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

#include "server/index/geometry.h"
#include "server/index/word_lock.h"

namespace nearfield::server {

// What the index knows an entity by. Its meaning is the caller's.
using Key = uint64_t;

// An entity's row in its cell. It changes when another entity leaves the cell.
using Slot = uint32_t;

enum class Column : uint8_t {
  kX,
  kY,
  kKey,
  kMaxX,  // These two are in cells that hold boxes, and only there.
  kMaxY,
  kTags,
  kFirstPayload,  // From here on, words that the index only carries along.
};

// The caller's own columns, numbered from 0 to 9.
constexpr Column PayloadColumn(int number) {
  return static_cast<Column>(static_cast<int>(Column::kFirstPayload) + number);
}

class Cell {
 public:
  // Columns start on a cache line and have room for a multiple of this many values, so a scan may
  // load whole vectors of up to this many.
  static constexpr uint32_t kLanes = 8;

  // Columns to write to. In a cell of points, the last two are null.
  struct Rows {
    Key* keys;
    double* x;
    double* y;
    double* max_x;
    double* max_y;

    void Set(size_t row, Key key, const Box& position) const {
      keys[row] = key;
      x[row] = position.min.x;
      y[row] = position.min.y;
      if (max_x == nullptr) return;
      max_x[row] = position.max.x;
      max_y[row] = position.max.y;
    }
  };

  Cell() = default;
  ~Cell();
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  // Makes a new cell one for boxes.
  void HoldBoxes() { columns_ |= Bit(Column::kMaxX) | Bit(Column::kMaxY); }

  WordLock& lock() const { return lock_; }
  uint32_t size() const { return size_.load(std::memory_order_relaxed); }
  bool holds_boxes() const { return Has(Column::kMaxX); }
  bool Has(Column column) const { return (columns_ & Bit(column)) != 0; }

  // A column that the cell has: doubles for coordinates, uint64_t for keys and tags.
  template <typename T>
  const T* Values(Column column) const {
    return reinterpret_cast<const T*>(Address(column, 0));
  }

  template <typename T = uint64_t>
  T Get(Column column, Slot slot) const {
    return Has(column) ? Load<T>(column, slot) : T{};
  }

  Key key(Slot slot) const { return Load<Key>(Column::kKey, slot); }

  Box position(Slot slot) const {
    const Point min = {Load<double>(Column::kX, slot), Load<double>(Column::kY, slot)};
    if (!holds_boxes()) return Box::At(min);
    return {min, {Load<double>(Column::kMaxX, slot), Load<double>(Column::kMaxY, slot)}};
  }

  // The slot of an entity that is here. Quick when `hint` is the low bits of that slot.
  Slot Find(Key wanted, uint16_t hint) const {
    return hint < size() && key(hint) == wanted ? hint : Search(wanted, hint);
  }

  // The new entity's other columns are zero.
  Slot Add(Key key, const Box& position) {
    const Slot slot = size();
    if (slot == capacity()) Grow();
    set_size(slot + 1);
    Store(Column::kKey, slot, key);
    SetPosition(slot, position);
    if (columns_ >= Bit(Column::kTags)) ZeroAttributes(slot);
    return slot;
  }

  void SetPosition(Slot slot, const Box& position) {
    Store(Column::kX, slot, position.min.x);
    Store(Column::kY, slot, position.min.y);
    if (!holds_boxes()) return;
    Store(Column::kMaxX, slot, position.max.x);
    Store(Column::kMaxY, slot, position.max.y);
  }

  // Sets the tags or a payload column.
  template <typename T>
  void Set(Column column, Slot slot, T value) {
    if (!Has(column)) {
      if (std::bit_cast<uint64_t>(value) == 0) return;
      Reshape(capacity(), columns_ | Bit(column));
    }
    Store(column, slot, value);
  }

  // Gives the entity in `slot` the tags and payload of the one in `source_slot` of `source`.
  void CopyAttributes(Slot slot, const Cell& source, Slot source_slot);

  // For those who save the entities that have changed. Slots share 16 marks, so a few unchanged
  // entities count as changed too. A mark follows its entity when that fills a hole.
  void Mark(Slot slot) { marks_ |= 1U << slot % 16; }
  bool IsMarked(Slot slot) const { return (marks_ >> slot % 16 & 1) != 0; }
  bool has_marks() const { return marks_ != 0; }
  void ClearMarks() { marks_ = 0; }

  // Fills the hole with the last entity.
  void Remove(Slot slot);

  // Replaces the entities of a cell that has no attributes, far faster than adding them one by one.
  // `fill` gets columns with `room` values each, and returns how many entities it wrote.
  template <typename Fill>
  void Refill(uint32_t room, Fill fill) {
    set_size(0);
    if (room > capacity()) Reshape((room + kLanes - 1) / kLanes * kLanes, columns_);
    const auto doubles = [&](Column column) {
      return Has(column) ? reinterpret_cast<double*>(Address(column, 0)) : nullptr;
    };
    set_size(fill(Rows{reinterpret_cast<Key*>(Address(Column::kKey, 0)), doubles(Column::kX),
                       doubles(Column::kY), doubles(Column::kMaxX), doubles(Column::kMaxY)}));
  }

  // Starts loading what a move of the entity in `slot` will touch. Needs no lock. (g++ deletes
  // calls to a function that only prefetches, unless it is inlined first.)
  [[gnu::always_inline]] void PrefetchRow(Slot slot) const {
    for (const Column column : {Column::kX, Column::kY, Column::kKey}) {
      // The block and the capacity may be from different moments, which a prefetch does not mind.
      const size_t offset = (size_t{capacity()} * static_cast<int>(column) + slot) * kWidth;
      Prefetch<kWrite>(reinterpret_cast<uintptr_t>(block()) + offset);
    }
  }

  // Starts loading the beginning of the columns that a scan reads. Needs no lock.
  [[gnu::always_inline]] void PrefetchColumns() const {
    // A fixed number of loads, since a loop of varying length is a branch mispredicted. The CPU
    // follows on by itself.
    constexpr size_t kLines = 5;
    const auto start = reinterpret_cast<uintptr_t>(block());
    const size_t stride = capacity() * kWidth;
    for (size_t line = 0; line < kLines; ++line) {
      for (size_t column = 0; column < 3; ++column)
        Prefetch<kRead>(start + column * stride + line * kLanes * kWidth);
    }
  }

 private:
  using ColumnBits = uint16_t;
  static constexpr size_t kWidth = 8;

  static constexpr ColumnBits Bit(Column column) { return 1U << static_cast<int>(column); }

  static constexpr int kRead = 0;
  static constexpr int kWrite = 1;

  template <int kIntent>
  [[gnu::always_inline]] static void Prefetch(uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the block.
    __builtin_prefetch(reinterpret_cast<void*>(address), kIntent);
  }

  void set_size(uint32_t size) { size_.store(size, std::memory_order_relaxed); }
  uint32_t capacity() const { return capacity_.load(std::memory_order_relaxed); }
  std::byte* block() const { return block_.load(std::memory_order_relaxed); }

  // How many columns stand before `column` in the block.
  size_t Rank(Column column) const {
    if (column <= Column::kMaxY) return static_cast<size_t>(column);
    return std::popcount<ColumnBits>(columns_ & (Bit(column) - 1));
  }

  std::byte* Address(Column column, Slot slot) const {
    return block() + (Rank(column) * capacity() + slot) * kWidth;
  }

  template <typename T>
  T Load(Column column, Slot slot) const {
    static_assert(sizeof(T) == kWidth);
    T value;
    std::memcpy(&value, Address(column, slot), kWidth);
    return value;
  }

  template <typename T>
  void Store(Column column, Slot slot, T value) {
    static_assert(sizeof(T) == kWidth);
    std::memcpy(Address(column, slot), &value, kWidth);
  }

  Slot Search(Key wanted, uint16_t hint) const;
  void ZeroAttributes(Slot slot);
  void Grow();
  void Reshape(uint32_t new_capacity, ColumnBits new_columns);

  mutable WordLock lock_;
  ColumnBits columns_ = Bit(Column::kX) | Bit(Column::kY) | Bit(Column::kKey);
  uint16_t marks_ = 0;
  // Atomic only so that prefetches may look without the lock.
  std::atomic<uint32_t> size_ = 0;
  std::atomic<uint32_t> capacity_ = 0;
  std::atomic<std::byte*> block_ = nullptr;
};

// Holds the one or two cells of a move exclusively, locking the lower address first.
class CellPairLock {
 public:
  CellPairLock(const Cell& a, const Cell& b)
      : first_(*std::min(&a, &b, std::less<>())), second_(&first_ == &a ? b : a) {
    first_.lock().lock();
    if (&second_ != &first_) second_.lock().lock();
  }
  ~CellPairLock() {
    if (&second_ != &first_) second_.lock().unlock();
    first_.lock().unlock();
  }
  CellPairLock(const CellPairLock&) = delete;
  CellPairLock& operator=(const CellPairLock&) = delete;

 private:
  const Cell& first_;
  const Cell& second_;
};

}  // namespace nearfield::server
