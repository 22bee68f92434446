#include "server/index/cell.h"

#include <new>

namespace nearfield::server {
namespace {

constexpr std::align_val_t kCacheLine{64};

// Calls `visit` with each column whose bit is set, from `first` on.
template <typename Visit>
void ForEachColumn(unsigned bits, Column first, Visit visit) {
  bits &= ~0U << static_cast<int>(first);
  for (; bits != 0; bits &= bits - 1) visit(static_cast<Column>(std::countr_zero(bits)));
}

// Room for `size` entities and a few more. Growing by a quarter keeps most of the memory in use.
uint32_t CapacityFor(uint32_t size) {
  return (size + size / 4 + Cell::kLanes) / Cell::kLanes * Cell::kLanes;
}

}  // namespace

Cell::~Cell() { ::operator delete(block(), kCacheLine); }

void Cell::CopyAttributes(Slot slot, const Cell& source, Slot source_slot) {
  ForEachColumn(source.columns_, Column::kTags, [&](Column column) {
    Set(column, slot, source.Load<uint64_t>(column, source_slot));
  });
}

void Cell::Remove(Slot slot) {
  const Slot last = size() - 1;
  set_size(last);
  if (IsMarked(last)) Mark(slot);
  ForEachColumn(columns_, Column::kX,
                [&](Column column) { Store(column, slot, Load<uint64_t>(column, last)); });
  if (size() == 0) {
    Reshape(0, columns_ & (Bit(Column::kTags) - 1));
  } else if (CapacityFor(size()) * 2 < capacity()) {
    Reshape(CapacityFor(size()), columns_);
  }
}

Slot Cell::Search(Key wanted, uint16_t hint) const {
  const Key* keys = Values<Key>(Column::kKey);
  for (size_t slot = hint; slot < size(); slot += size_t{1} << 16) {
    if (keys[slot] == wanted) return static_cast<Slot>(slot);
  }
  return static_cast<Slot>(std::find(keys, keys + size(), wanted) - keys);
}

void Cell::ZeroAttributes(Slot slot) {
  ForEachColumn(columns_, Column::kTags, [&](Column column) { Store(column, slot, uint64_t{0}); });
}

void Cell::Grow() { Reshape(CapacityFor(size()), columns_); }

void Cell::Reshape(uint32_t new_capacity, ColumnBits new_columns) {
  std::byte* new_block = nullptr;
  if (new_capacity > 0) {
    const size_t stride = new_capacity * kWidth;
    new_block =
        static_cast<std::byte*>(::operator new(stride* std::popcount(new_columns), kCacheLine));
    std::byte* out = new_block;
    ForEachColumn(new_columns, Column::kX, [&](Column column) {
      // Zeros after the values too: scans load those lanes, and stray denormals would slow them.
      const size_t used = Has(column) ? size() * kWidth : 0;
      if (used > 0) std::memcpy(out, Address(column, 0), used);
      std::memset(out + used, 0, stride - used);
      out += stride;
    });
  }
  ::operator delete(block(), kCacheLine);
  block_.store(new_block, std::memory_order_relaxed);
  capacity_.store(new_capacity, std::memory_order_relaxed);
  columns_ = new_columns;
}

}  // namespace nearfield::server
