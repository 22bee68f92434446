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
template <Emit kEmit, bool kBoxes, bool kTags, typename Test>
HWY_INLINE uint64_t* ScanCell(const Cell& cell, Hit first_hit, const Test& test,
                              const TagFilter& filter, uint64_t* out) {
  const Packs<kBoxes> packs(cell);
  const Word* const tags = kTags ? cell.Line(CellColumn::kTags) : nullptr;
  packs.ForEach([&](size_t offset, size_t slot) HWY_ATTR {
    Mask matches = packs.Passes(test, offset);
    if constexpr (kTags) matches = hn::And(matches, Passes(filter, LoadWords(tags + offset)));
    out += StoreMatches(
        kEmit == Emit::kKeys ? LoadWords(packs.keys + offset) : CountingFrom(first_hit + slot),
        matches, out);
  });
  return out;
}

// `test` and `filter` are copies, so the compiler knows that stores to `out` do not change them.
template <Emit kEmit, typename Test>
HWY_INLINE uint64_t* ScanCells(Cells cells, const Test test, const TagFilter filter,
                               uint64_t* out) {
  const bool filters = !filter.PassesEverything();
  const bool passes_untagged = filter.Passes(0);
  for (size_t index = 0; index < cells.size(); ++index) {
    const Cell& cell = *cells[index];
    const Hit first = Hit{index} << 32;
    if (filters && cell.Has(CellColumn::kTags)) {
      out = cell.holds_boxes() ? ScanCell<kEmit, true, true>(cell, first, test, filter, out)
                               : ScanCell<kEmit, false, true>(cell, first, test, filter, out);
    } else if (passes_untagged) {
      out = cell.holds_boxes() ? ScanCell<kEmit, true, false>(cell, first, test, filter, out)
                               : ScanCell<kEmit, false, false>(cell, first, test, filter, out);
    }
  }
  return out;
}

template <typename Test>
HWY_INLINE uint64_t* ScanWith(Cells cells, const Test& test, const TagFilter& filter, Emit emit,
                              uint64_t* out) {
  return emit == Emit::kKeys ? ScanCells<Emit::kKeys>(cells, test, filter, out)
                             : ScanCells<Emit::kHits>(cells, test, filter, out);
}

// One of these for each range.

uint64_t* ScanRange(Cells cells, const BoxRange& /*range*/, const auto& /*surface*/,
                    const Region& region, const TagFilter& filter, Emit emit, uint64_t* out) {
  // Only a torus has several pieces, and its entities are points, so none is in two of them.
  for (const Box& piece : region) out = ScanWith(cells, BoxTest(piece), filter, emit, out);
  return out;
}

uint64_t* ScanRange(Cells cells, const Circle& circle, const auto& surface,
                    const Region& /*region*/, const TagFilter& filter, Emit emit, uint64_t* out) {
  return ScanWith(cells, CircleTest(circle, surface), filter, emit, out);
}

uint64_t* ScanInto(Cells cells, const Space& space, const Range& range, const Region& region,
                   const TagFilter& filter, Emit emit, uint64_t* out) {
  return VisitIn(space, range, [&](const auto& typed, const auto& surface) HWY_ATTR {
    return ScanRange(cells, typed, surface, region, filter, emit, out);
  });
}

int64_t CompiledTarget() { return HWY_TARGET; }

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearfield::server {

HWY_EXPORT(ScanInto);
HWY_EXPORT(CompiledTarget);

void Scan(const Cover& cover, const Space& space, const Range& range, const Region& region,
          const TagFilter& filter, Emit emit, Buffer<uint64_t>& out) {
  // Room for all to match, and for the whole vector that the last store writes.
  uint64_t* const start = Extend(out, cover.entity_count() + kLanes);
  const uint64_t* const end =
      HWY_DYNAMIC_DISPATCH(ScanInto)(cover.cells(), space, range, region, filter, emit, start);
  out.resize(end - out.data());
}

std::string_view ScanInstructionSet() {
  return hwy::TargetName(HWY_DYNAMIC_DISPATCH(CompiledTarget)());
}

}  // namespace nearfield::server
#endif
