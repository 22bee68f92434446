#include "server/index/cell.h"

#include <cstring>
#include <new>

namespace nearfield::server {
namespace {

// Calls `visit` with each column whose bit is set, from `first` on.
template <typename Visit>
void ForEachColumn(unsigned bits, CellColumn first, Visit visit) {
  bits &= ~0U << static_cast<int>(first);
  for (; bits != 0; bits &= bits - 1) visit(static_cast<CellColumn>(std::countr_zero(bits)));
}

uint32_t WholePacks(uint32_t size) { return (size + kLanes - 1) / kLanes * kLanes; }

// Room for `size` entities and some more. Cells of a usual size waste little memory. A larger one
// is most likely in a world that is growing, and would be copied too often.
uint32_t CapacityFor(uint32_t size) {
  constexpr uint32_t kUsual = 80;
  return WholePacks(size + (size <= kUsual ? size / 8 : size / 2) + 1);
}

// `row` points at an entity's x.
void Vacate(Word* row, size_t stride) {
  row[0] = kVacant;
  for (size_t word = kLanes; word < stride; word += kLanes) row[word] = 0;
}

}  // namespace

Cell::~Cell() { ::operator delete(memory_.load(std::memory_order_relaxed)); }

void Cell::Reserve(uint32_t count) {
  if (size() + count > capacity_) Reshape(WholePacks(size() + count), columns_);
}

void Cell::Fill(std::span<const Key> keys, const Word* x, const Word* y) {
  const auto count = static_cast<uint32_t>(keys.size());
  Reserve(count);
  const auto copy = [&](CellColumn column, const Word* values) {
    Word* line = Address(column, 0);
    for (size_t packs = count / kLanes; packs-- > 0; line += stride(), values += kLanes) {
      std::memcpy(line, values, kLineBytes);
    }
    for (size_t lane = 0; lane < count % kLanes; ++lane) line[lane] = values[lane];
  };
  copy(CellColumn::kX, x);
  copy(CellColumn::kY, y);
  copy(CellColumn::kKey, keys.data());
  set_size(count);
}

void Cell::CopyAttributes(Slot slot, const Cell& source, Slot source_slot) {
  ForEachColumn(source.columns_, CellColumn::kTags, [&](CellColumn column) {
    Set(column, slot, source.Load<Word>(column, source_slot));
  });
}

void Cell::Remove(Slot slot) {
  const Slot last = size() - 1;
  if (IsMarked(last)) Mark(slot);
  Word* const hole = Address(CellColumn::kX, slot);
  const Word* const filler = Address(CellColumn::kX, last);
  for (size_t word = 0, end = stride(); word < end; word += kLanes) hole[word] = filler[word];
  Truncate(last);
}

void Cell::Truncate(uint32_t new_size) {
  for (Slot slot = size(); new_size > 0 && slot-- > new_size;) {
    Vacate(Address(CellColumn::kX, slot), stride());
  }
  set_size(new_size);
  if (new_size == 0) {
    Reshape(0, columns_ & (Bit(CellColumn::kTags) - 1));
  } else if (CapacityFor(new_size) * 2 < capacity_) {
    Reshape(CapacityFor(new_size), columns_);
  }
}

Slot Cell::Search(Key wanted, uint16_t hint) const {
  for (size_t slot = hint; slot < size(); slot += size_t{1} << 16) {
    if (key(slot) == wanted) return static_cast<Slot>(slot);
  }
  // A vacant lane's key is 0 too, but those come last.
  const Word* keys = Line(CellColumn::kKey);
  for (Slot first = 0;; first += kLanes, keys += stride()) {
    for (Slot lane = 0; lane < kLanes; ++lane) {
      if (keys[lane] == wanted) return first + lane;
    }
  }
}

void Cell::Grow() { Reshape(CapacityFor(size()), columns_); }

void Cell::Reshape(uint32_t new_capacity, ColumnBits new_columns) {
  const bool same_columns = new_columns == columns_ && capacity_ > 0;
  const size_t new_stride = same_columns ? stride() : std::popcount(new_columns) * size_t{kLanes};
  void* new_memory = nullptr;
  if (new_capacity > 0) {
    const size_t words = new_capacity / kLanes * new_stride;
    new_memory = ::operator new(words * sizeof(Word) + kLineBytes - alignof(std::max_align_t));
    Word* const start = Aligned(new_memory);
    Word* out = start;
    if (same_columns) {
      out = std::copy_n(packs(), WholePacks(size()) / kLanes * new_stride, out);
    } else {
      for (Slot first = 0; first < size(); first += kLanes) {
        ForEachColumn(new_columns, CellColumn::kX, [&](CellColumn column) {
          out = Has(column) ? std::copy_n(Address(column, first), kLanes, out)
                            : std::fill_n(out, kLanes, Word{0});
        });
      }
    }
    std::fill(out, start + words, Word{0});
    for (; out < start + words; out += new_stride) std::fill_n(out, kLanes, kVacant);
  }
  ::operator delete(memory_.load(std::memory_order_relaxed));
  memory_.store(new_memory, std::memory_order_relaxed);
  stride_.store(new_stride, std::memory_order_relaxed);
  capacity_ = new_capacity;
  columns_ = new_columns;
}

}  // namespace nearfield::server
