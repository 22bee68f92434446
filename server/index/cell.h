// The entities in one square of the grid, laid out so that a scan is a few SIMD loads.
//
//   Slot slot = cell.Add(key, Box::At({3, 4}));
//   cell.Set(CellColumn::kTags, slot, 0b101);
//
// They come in packs of eight. A pack has a cache line for each column, so a scan reads one run of
// memory, and one entity's values lie in neighboring lines. A column that the cell lacks reads as
// zeros, and is added when something else is first written to it, so a column that a world never
// uses costs no memory.
//
// Not thread-safe: hold lock() shared to read, exclusively to change.

#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "server/index/geometry.h"
#include "server/index/word_lock.h"

namespace nearfield::server {

// What the index knows an entity by. Its meaning is the caller's.
using Key = uint64_t;

// An entity's row in its cell. It changes when another entity leaves the cell.
using Slot = uint32_t;

enum class CellColumn : uint8_t {
  kX,
  kY,
  kKey,
  kMaxX,  // These two are in cells that hold boxes, and only there.
  kMaxY,
  kTags,
  kFirstPayload,  // From here on, words that the index only carries along.
};

// The caller's own columns, numbered from 0 to 9.
constexpr CellColumn PayloadColumn(int number) {
  return static_cast<CellColumn>(static_cast<int>(CellColumn::kFirstPayload) + number);
}

// The bits of any column's value.
using Word = uint64_t;

// The entities in a pack.
inline constexpr uint32_t kLanes = 8;

// The x of a lane with no entity. No range holds it, so a scan need not know where a cell ends.
inline constexpr Word kVacant = std::bit_cast<Word>(kInfinity);

class Cell {
 public:
  Cell() = default;
  ~Cell();
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  // Makes a new cell one for boxes.
  void HoldBoxes() { columns_ |= Bit(CellColumn::kMaxX) | Bit(CellColumn::kMaxY); }

  WordLock& lock() const { return lock_; }
  uint32_t size() const { return size_.load(std::memory_order_relaxed); }
  bool holds_boxes() const { return Has(CellColumn::kMaxX); }
  bool Has(CellColumn column) const { return (columns_ & Bit(column)) != 0; }

  // The first pack's line of a column that the cell has. Each next one is stride() words on.
  const Word* Line(CellColumn column) const { return Address(column, 0); }
  size_t stride() const { return stride_.load(std::memory_order_relaxed); }

  template <typename T = Word>
  T Get(CellColumn column, Slot slot) const {
    return Has(column) ? Load<T>(column, slot) : T{};
  }

  Key key(Slot slot) const { return Load<Key>(CellColumn::kKey, slot); }

  Box position(Slot slot) const {
    const Point min = {Load<double>(CellColumn::kX, slot), Load<double>(CellColumn::kY, slot)};
    if (!holds_boxes()) return Box::At(min);
    return {min, {Load<double>(CellColumn::kMaxX, slot), Load<double>(CellColumn::kMaxY, slot)}};
  }

  bool IsAt(Key wanted, Slot slot) const { return slot < size() && key(slot) == wanted; }

  // The slot of an entity that is here. Quick when `hint` is the low bits of that slot.
  Slot Find(Key wanted, uint16_t hint) const {
    return IsAt(wanted, hint) ? hint : Search(wanted, hint);
  }

  // Makes room for `count` more entities.
  void Reserve(uint32_t count);

  // Gives an empty cell for points an entity for each key.
  void Fill(std::span<const Key> keys, const Word* x, const Word* y);

  // The new entity's other columns are zero.
  Slot Add(Key key, const Box& position) {
    const Slot slot = size();
    if (slot == capacity_) Grow();
    set_size(slot + 1);
    Store(CellColumn::kKey, slot, key);
    SetPosition(slot, position);
    return slot;
  }

  void SetPosition(Slot slot, const Box& position) {
    Word* const row = Address(CellColumn::kX, slot);
    const auto store = [&](CellColumn column, double value) {
      row[Rank(column) * kLanes] = std::bit_cast<Word>(value);
    };
    store(CellColumn::kX, position.min.x);
    store(CellColumn::kY, position.min.y);
    if (!holds_boxes()) return;
    store(CellColumn::kMaxX, position.max.x);
    store(CellColumn::kMaxY, position.max.y);
  }

  // Sets the tags or a payload column.
  template <typename T>
  void Set(CellColumn column, Slot slot, T value) {
    if (!Has(column)) {
      if (std::bit_cast<Word>(value) == 0) return;
      Reshape(capacity_, columns_ | Bit(column));
    }
    Store(column, slot, value);
  }

  // Adds the entity in `slot` of `source`, with its tags, payload and mark, at a new position.
  Slot AddFrom(const Cell& source, Slot slot, const Box& position) {
    const Slot added = Add(source.key(slot), position);
    if (source.columns_ >= Bit(CellColumn::kTags)) CopyAttributes(added, source, slot);
    if (source.IsMarked(slot)) Mark(added);
    return added;
  }

  // For those who save the entities that have changed. Slots share 64 marks, so a few unchanged
  // entities count as changed too. A mark follows its entity when that fills a hole.
  void Mark(Slot slot) { marks_ |= uint64_t{1} << slot % 64; }
  bool IsMarked(Slot slot) const { return (marks_ >> slot % 64 & 1) != 0; }
  bool has_marks() const { return marks_ != 0; }
  void ClearMarks() { marks_ = 0; }

  // Fills the hole with the last entity.
  void Remove(Slot slot);

  // Keeps only the first `size` entities.
  void Truncate(uint32_t size);

  // Starts loading the position and key in `slot`, for a change. Needs no lock. (g++ deletes calls
  // to a function that only prefetches, unless it is inlined first.)
  [[gnu::always_inline]] void PrefetchRow(Slot slot) const {
    Prefetch</*kWrite=*/1, /*kLines=*/3>(slot / kLanes * stride());
  }

  // Starts loading the first packs, for a scan. The CPU follows on by itself.
  [[gnu::always_inline]] void PrefetchPacks() const { Prefetch</*kWrite=*/0, /*kLines=*/15>(0); }

  // Starts loading up to a few hundred entities, for a copy. Nobody may be changing the cell.
  [[gnu::always_inline]] void PrefetchAll() const {
    const size_t words = (std::min(size(), 256U) + kLanes - 1) / kLanes * stride();
    for (size_t word = 0; word < words; word += kLanes) __builtin_prefetch(packs() + word);
  }

 private:
  using ColumnBits = uint16_t;
  static constexpr size_t kLineBytes = kLanes * sizeof(Word);

  static constexpr ColumnBits Bit(CellColumn column) { return 1U << static_cast<int>(column); }

  // The memory and the stride may be from different moments, which a prefetch does not mind.
  template <int kWrite, size_t kLines>
  [[gnu::always_inline]] void Prefetch(size_t word) const {
    const uintptr_t start = reinterpret_cast<uintptr_t>(packs()) + word * sizeof(Word);
    for (size_t line = 0; line < kLines; ++line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the memory.
      __builtin_prefetch(reinterpret_cast<void*>(start + line * kLineBytes), kWrite);
    }
  }

  // The first whole cache line in `memory`. An aligned malloc takes several times as long.
  static Word* Aligned(void* memory) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it stays within the memory.
    return reinterpret_cast<Word*>((reinterpret_cast<uintptr_t>(memory) + kLineBytes - 1) &
                                   ~(kLineBytes - 1));
  }

  void set_size(uint32_t size) { size_.store(size, std::memory_order_relaxed); }
  Word* packs() const { return Aligned(memory_.load(std::memory_order_relaxed)); }

  // How many lines stand before that of `column` in a pack.
  size_t Rank(CellColumn column) const {
    if (column <= CellColumn::kMaxY) return static_cast<size_t>(column);
    return std::popcount<ColumnBits>(columns_ & (Bit(column) - 1));
  }

  Word* Address(CellColumn column, Slot slot) const {
    return packs() + slot / kLanes * stride() + Rank(column) * kLanes + slot % kLanes;
  }

  template <typename T>
  T Load(CellColumn column, Slot slot) const {
    return std::bit_cast<T>(*Address(column, slot));
  }

  template <typename T>
  void Store(CellColumn column, Slot slot, T value) {
    *Address(column, slot) = std::bit_cast<Word>(value);
  }

  Slot Search(Key wanted, uint16_t hint) const;
  void CopyAttributes(Slot slot, const Cell& source, Slot source_slot);
  void Grow();
  void Reshape(uint32_t new_capacity, ColumnBits new_columns);

  mutable WordLock lock_;
  // The atomics are so only that prefetches may look without the lock.
  std::atomic<uint32_t> size_ = 0;
  std::atomic<void*> memory_ = nullptr;
  std::atomic<uint16_t> stride_ = 0;
  ColumnBits columns_ = Bit(CellColumn::kX) | Bit(CellColumn::kY) | Bit(CellColumn::kKey);
  uint32_t capacity_ = 0;
  uint64_t marks_ = 0;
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
