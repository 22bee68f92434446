#include "server/index/scan.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/index/scan.cc"
#include "hwy/foreach_target.h"
// It must come first.
#include "server/index/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

HWY_INLINE Mask Passes(const TagFilter& filter, hn::Vec<Words> tags) {
  const Words words;
  const auto all = hn::Set(words, filter.all);
  auto passes = hn::And(hn::Eq(hn::And(tags, all), all),
                        hn::Eq(hn::And(tags, hn::Set(words, filter.none)), hn::Zero(words)));
  if (filter.any != 0) {
    passes = hn::AndNot(hn::Eq(hn::And(tags, hn::Set(words, filter.any)), hn::Zero(words)), passes);
  }
  return hn::RebindMask(Doubles(), passes);
}

// Every choice that the inner loop would have to make is already made.
template <Emit kEmit, bool kBoxes, bool kTags, typename Range>
HWY_INLINE uint64_t* ScanCell(const Cell& cell, Hit first_hit, const Range& range,
                              const TagFilter& filter, uint64_t* out) {
  const Packs<kBoxes> packs(cell);
  const Word* const tags = kTags ? cell.Line(Column::kTags) : nullptr;
  packs.ForEach([&](size_t offset, size_t slot) HWY_ATTR {
    Mask matches = packs.Test(range, offset);
    if constexpr (kTags) matches = hn::And(matches, Passes(filter, LoadWords(tags + offset)));
    out += StoreMatches(
        kEmit == Emit::kKeys ? LoadWords(packs.keys + offset) : CountingFrom(first_hit + slot),
        matches, out);
  });
  return out;
}

// `range` and `filter` are copies, so the compiler knows that stores to `out` do not change them.
template <Emit kEmit, typename Range>
HWY_INLINE uint64_t* ScanCells(Cells cells, const Range range, const TagFilter filter,
                               uint64_t* out) {
  const bool filters = !filter.PassesEverything();
  const bool passes_untagged = filter.Passes(0);
  for (size_t index = 0; index < cells.size(); ++index) {
    const Cell& cell = *cells[index];
    const Hit first = Hit{index} << 32;
    if (filters && cell.Has(Column::kTags)) {
      out = cell.holds_boxes() ? ScanCell<kEmit, true, true>(cell, first, range, filter, out)
                               : ScanCell<kEmit, false, true>(cell, first, range, filter, out);
    } else if (passes_untagged) {
      out = cell.holds_boxes() ? ScanCell<kEmit, true, false>(cell, first, range, filter, out)
                               : ScanCell<kEmit, false, false>(cell, first, range, filter, out);
    }
  }
  return out;
}

template <typename Range>
HWY_INLINE uint64_t* Scan(Cells cells, const Range& range, const TagFilter& filter, Emit emit,
                          uint64_t* out) {
  return emit == Emit::kKeys ? ScanCells<Emit::kKeys>(cells, range, filter, out)
                             : ScanCells<Emit::kHits>(cells, range, filter, out);
}

uint64_t* ScanBoxInto(Cells cells, const Box& box, const TagFilter& filter, Emit emit,
                      uint64_t* out) {
  return Scan(cells, BoxRange(box), filter, emit, out);
}

uint64_t* ScanCircleInto(Cells cells, const Space& space, const Circle& circle,
                         const TagFilter& filter, Emit emit, uint64_t* out) {
  if (space.wraps())
    return Scan(cells, CircleRange<true>(circle, space.period()), filter, emit, out);
  return Scan(cells, CircleRange<false>(circle), filter, emit, out);
}

int64_t CompiledTarget() { return HWY_TARGET; }

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearfield::server {
namespace {

// For all of `entities` to match, and for the whole vector that the last store writes.
size_t RoomToScan(size_t entities) { return entities + kLanes; }

}  // namespace

HWY_EXPORT(ScanBoxInto);
HWY_EXPORT(ScanCircleInto);
HWY_EXPORT(CompiledTarget);

void ScanRegion(const Cover& cover, const Region& region, const TagFilter& filter, Emit emit,
                Buffer<uint64_t>& out) {
  // Only a torus has several pieces, and its entities are points, so none is in two of them.
  uint64_t* end = Extend(out, RoomToScan(cover.entity_count()));
  for (const Box& piece : region) {
    end = HWY_DYNAMIC_DISPATCH(ScanBoxInto)(cover.cells(), piece, filter, emit, end);
  }
  out.resize(end - out.data());
}

void ScanCircle(const Cover& cover, const Space& space, const Circle& circle,
                const TagFilter& filter, Emit emit, Buffer<uint64_t>& out) {
  const uint64_t* end = HWY_DYNAMIC_DISPATCH(ScanCircleInto)(
      cover.cells(), space, circle, filter, emit, Extend(out, RoomToScan(cover.entity_count())));
  out.resize(end - out.data());
}

std::string_view ScanInstructionSet() {
  return hwy::TargetName(HWY_DYNAMIC_DISPATCH(CompiledTarget)());
}

}  // namespace nearfield::server
#endif
