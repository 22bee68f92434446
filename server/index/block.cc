#include "server/index/block.h"

#include <algorithm>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/index/block.cc"
#include "hwy/foreach_target.h"
// It must come first.
#include "server/index/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

// Copies the entities of `holder` that touch `range` to the slots from `count` on, and returns the
// new count.
template <bool kFromBoxes, bool kToBoxes, typename Holder>
HWY_INLINE size_t Copy(const Holder& holder, const BoxRange range, Block& block, size_t count) {
  const Packs<kFromBoxes> from(holder);
  Word* const x = block.Line(Column::kX);
  Word* const y = block.Line(Column::kY);
  Word* const keys = block.Line(Column::kKey);
  Word* const max_x = kToBoxes ? block.Line(Column::kMaxX) : nullptr;
  Word* const max_y = kToBoxes ? block.Line(Column::kMaxY) : nullptr;
  from.ForEach([&](size_t offset, size_t /*slot*/) HWY_ATTR {
    const Mask matches = from.Test(range, offset);
    StoreMatches(LoadWords(from.x + offset), matches, x + count);
    StoreMatches(LoadWords(from.y + offset), matches, y + count);
    if constexpr (kToBoxes) {
      StoreMatches(LoadWords(from.max_x + offset), matches, max_x + count);
      StoreMatches(LoadWords(from.max_y + offset), matches, max_y + count);
    }
    count += StoreMatches(LoadWords(from.keys + offset), matches, keys + count);
  });
  return count;
}

template <typename Holder>
HWY_INLINE size_t CopyAny(const Holder& holder, const Box& box, Block& block, size_t count) {
  if (!block.holds_boxes()) return Copy<false, false>(holder, BoxRange(box), block, count);
  return holder.holds_boxes() ? Copy<true, true>(holder, BoxRange(box), block, count)
                              : Copy<false, true>(holder, BoxRange(box), block, count);
}

size_t GatherFromCells(Cells cells, const Region& region, Block& block) {
  size_t count = 0;
  for (const Box& piece : region) {
    for (const Cell* cell : cells) count = CopyAny(*cell, piece, block, count);
  }
  return count;
}

size_t GatherFromBlock(const Block& whole, const Box& box, Block& block) {
  return CopyAny(whole, box, block, 0);
}

template <bool kBoxes, Emit kEmit, typename Range>
HWY_INLINE size_t ScanOthers(const Block& block, const Range range, Key self, uint32_t* out) {
  const Packs<kBoxes> packs(block);
  size_t count = 0;
  packs.ForEach([&](size_t offset, size_t slot) HWY_ATTR {
    const auto keys = LoadWords(packs.keys + offset);
    const Mask is_self = hn::RebindMask(Doubles(), hn::Eq(keys, hn::Set(Words(), self)));
    count += StoreMatches(kEmit == Emit::kKeys ? keys : CountingFrom(slot),
                          hn::AndNot(is_self, packs.Test(range, offset)), out + count);
  });
  return count;
}

template <Emit kEmit>
size_t ScanBlock(const Block& block, const Space& space, const Circle& circle, Key self,
                 uint32_t* out) {
  if (space.wraps()) {
    return ScanOthers<false, kEmit>(block, CircleRange<true>(circle, space.period()), self, out);
  }
  const CircleRange<false> range(circle);
  return block.holds_boxes() ? ScanOthers<true, kEmit>(block, range, self, out)
                             : ScanOthers<false, kEmit>(block, range, self, out);
}

size_t WithinBlock(const Block& block, const Space& space, const Circle& circle, Key self,
                   Emit emit, uint32_t* out) {
  return emit == Emit::kKeys ? ScanBlock<Emit::kKeys>(block, space, circle, self, out)
                             : ScanBlock<Emit::kHits>(block, space, circle, self, out);
}

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearfield::server {

HWY_EXPORT(GatherFromCells);
HWY_EXPORT(GatherFromBlock);
HWY_EXPORT(WithinBlock);

void Block::Gather(const Cover& cover, const Region& region) {
  Open(cover.entity_count(), std::ranges::any_of(cover.cells(), &Cell::holds_boxes));
  Close(HWY_DYNAMIC_DISPATCH(GatherFromCells)(cover.cells(), region, *this));
}

void Block::Gather(const Block& whole, const Box& box) {
  Open(whole.size(), whole.holds_boxes());
  Close(HWY_DYNAMIC_DISPATCH(GatherFromBlock)(whole, box, *this));
}

void Block::Rearrange(const Block& whole, std::span<const uint64_t> order) {
  Open(order.size(), whole.holds_boxes());
  for (size_t column = 0; column < column_count(); ++column) {
    const Word* const from = whole.Line(static_cast<Column>(column));
    Word* to = Line(static_cast<Column>(column));
    for (const uint64_t word : order) *to++ = from[static_cast<Slot>(word)];
  }
  Close(order.size());
}

size_t Block::Within(const Space& space, const Circle& circle, Key self, Emit emit,
                     uint32_t* out) const {
  return HWY_DYNAMIC_DISPATCH(WithinBlock)(*this, space, circle, self, emit, out);
}

void Block::Open(size_t most, bool holds_boxes) {
  holds_boxes_ = holds_boxes;
  const size_t lines = (RoomToScan(most) + kLanes - 1) / kLanes;
  if (memory_.size() < lines * column_count()) memory_.resize(lines * column_count());
  words_ = reinterpret_cast<Word*>(memory_.data());
  capacity_ = lines * kLanes;
}

void Block::Close(size_t size) {
  size_ = size;
  for (size_t column = 0; column < column_count(); ++column) {
    std::fill_n(Line(static_cast<Column>(column)) + size, kLanes, column == 0 ? kVacant : 0);
  }
}

}  // namespace nearfield::server
#endif
