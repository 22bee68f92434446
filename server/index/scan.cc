#include "server/index/scan.h"

#include <array>
#include <bit>

#include "absl/functional/function_ref.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/index/scan.cc"
#include "hwy/foreach_target.h"
// It must come first.
#include "server/index/vector_tests.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

// The exact test of a range.
using Holds = absl::FunctionRef<bool(const Shape&)>;

// What is left of a filter to test in one cell, whose missing columns are zeros.
class CellFilter {
 public:
  CellFilter(const Filter& filter, const Cell& cell) : filter_(filter) {
    if (filter.tests_tags() && cell.Has(CellColumn::kTags)) {
      tags_ = cell.Line(CellColumn::kTags);
    } else {
      passes_none_ = !filter.PassesTags(0);
    }
    for (const Where& where : filter.where) {
      if (cell.Has(FieldColumn(where.field))) {
        fields_[field_count_++] = {cell.Line(FieldColumn(where.field)), &where};
      } else {
        passes_none_ |= !where.Passes(0);
      }
    }
  }

  bool passes_none() const { return passes_none_; }

  HWY_INLINE Mask Narrow(Mask matches, size_t at) const {
    if (tags_ != nullptr) matches = hn::And(matches, PassesTags(LoadWords(tags_ + at)));
    for (size_t i = 0; i < field_count_; ++i) {
      const auto& [line, where] = fields_[i];
      matches = hn::And(matches, InArc(where->min, where->max, LoadDoubles(line + at)));
    }
    return matches;
  }

 private:
  struct Field {
    const Word* line;
    const Where* where;
  };

  HWY_INLINE Mask PassesTags(hn::Vec<Words> tags) const {
    const Words words;
    const auto lacks_all = [&](uint64_t bits) HWY_ATTR {
      return hn::Eq(hn::And(tags, hn::Set(words, bits)), hn::Zero(words));
    };
    const auto all = hn::Set(words, filter_.all);
    auto passes = hn::And(hn::Eq(hn::And(tags, all), all), lacks_all(filter_.none));
    if (filter_.any != 0) passes = hn::AndNot(lacks_all(filter_.any), passes);
    return hn::RebindMask(Doubles(), passes);
  }

  const Filter& filter_;
  const Word* tags_ = nullptr;
  std::array<Field, Filter::kMostWhere> fields_;
  size_t field_count_ = 0;
  bool passes_none_ = false;
};

struct NoFilter {
  HWY_INLINE Mask Narrow(Mask matches, size_t /*at*/) const { return matches; }
};

// Of the lanes from `slot` that are `doubtful`, those that the exact test refuses.
HWY_NOINLINE Mask Refused(Mask doubtful, const Cell& cell, size_t slot, Holds holds) {
  std::array<uint8_t, 8> bits = {};
  hn::StoreMaskBits(Doubles(), doubtful, bits.data());
  for (unsigned left = bits[0]; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    if (holds(cell.position(slot + lane))) bits[0] ^= 1 << lane;
  }
  return hn::LoadMaskBits(Doubles(), bits.data());
}

// One scan. It is kept in a local, so the compiler knows that stores to `out` do not change it.
template <typename Surface, typename Test>
struct Scanner {
  Test test;
  Holds holds;
  Emit emit;

  // Every choice that the inner loop would have to make is already made.
  template <Extent kExtent, bool kOutlines = false>
  HWY_INLINE uint64_t* ScanPacks(const Cell& cell, Hit first_hit, const auto& filter,
                                 bool emits_keys, uint64_t* out) const {
    const Packs<Surface::kGridAxes, kExtent> packs(cell);
    const Word* const outlines = kOutlines ? cell.Line(CellColumn::kOutline) : nullptr;
    packs.ForEach([&](size_t at, size_t slot) HWY_ATTR {
      Mask matches = filter.Narrow(test.Passes(packs, at), at);
      Mask doubtful = NoLanes();
      if constexpr (!Test::kExact) doubtful = hn::AndNot(test.Surely(packs, at), matches);
      if constexpr (kOutlines) {
        const auto is_plain = hn::Eq(LoadWords(outlines + at), hn::Zero(Words()));
        doubtful = hn::Or(doubtful, hn::AndNot(hn::RebindMask(Doubles(), is_plain), matches));
      }
      if ((!Test::kExact || kOutlines) && !hn::AllFalse(Doubles(), doubtful)) {
        matches = hn::AndNot(Refused(doubtful, cell, slot, holds), matches);
      }
      out +=
          StoreMatches(emits_keys ? packs.Keys(at) : CountingFrom(first_hit + slot), matches, out);
    });
    return out;
  }

  HWY_INLINE uint64_t* ScanCell(const Cell& cell, Hit first_hit, const auto& filter,
                                uint64_t* out) const {
    const Extent extent = cell.form().extent();
    const bool keys = emit == Emit::kKeys;
    // The commonest scan gets a loop of its own.
    if constexpr (std::is_same_v<decltype(filter), const NoFilter&>) {
      if (extent == Extent::kPoint && keys)
        return ScanPacks<Extent::kPoint>(cell, 0, filter, true, out);
    }
    if (extent == Extent::kPoint)
      return ScanPacks<Extent::kPoint>(cell, first_hit, filter, keys, out);
    if constexpr (Surface::kHoldsOutlines) {
      if (extent == Extent::kBox && cell.Has(CellColumn::kOutline))
        return ScanPacks<Extent::kBox, /*kOutlines=*/true>(cell, first_hit, filter, keys, out);
    }
    if constexpr (!Surface::kWraps) {
      if (extent == Extent::kBox)
        return ScanPacks<Extent::kBox>(cell, first_hit, filter, keys, out);
    }
    return ScanPacks<Extent::kBall>(cell, first_hit, filter, keys, out);
  }
};

template <typename AnyScanner>
HWY_NOINLINE uint64_t* ScanFiltered(Cells cells, const AnyScanner& shared, const Filter& filter,
                                    uint64_t* out) {
  const AnyScanner scanner = shared;
  for (size_t index = 0; index < cells.size(); ++index) {
    const CellFilter in_cell(filter, *cells[index]);
    if (!in_cell.passes_none())
      out = scanner.ScanCell(*cells[index], Hit{index} << 32, in_cell, out);
  }
  return out;
}

template <typename AnyRange, typename Surface>
HWY_NOINLINE uint64_t* ScanRange(Cells cells, const AnyRange& range, const Surface& surface,
                                 const Filter& filter, Emit emit, uint64_t* out) {
  const auto holds = [&](const Shape& entity) { return range.Holds(surface, entity); };
  using AnyScanner = Scanner<Surface, decltype(TestOf(range, surface))>;
  // The tests of the other ranges cost too much for a loop with no filter to matter.
  if constexpr (!kIsThin<AnyRange>) {
    if (filter.PassesEverything()) {
      const AnyScanner scanner = {TestOf(range, surface), holds, emit};
      for (size_t index = 0; index < cells.size(); ++index) {
        out = scanner.ScanCell(*cells[index], Hit{index} << 32, NoFilter(), out);
      }
      return out;
    }
  }
  return ScanFiltered(cells, AnyScanner{TestOf(range, surface), holds, emit}, filter, out);
}

uint64_t* ScanInto(Cells cells, const Space& space, const Range& range, const Filter& filter,
                   Emit emit, uint64_t* out) {
  return VisitIn(space, range, [&]<typename Typed>(const Typed& typed, const auto& surface) {
    // The nearest are chosen from a circle.
    using Scanned = std::conditional_t<std::is_same_v<Typed, Nearest>, Circle, Typed>;
    return ScanRange<Scanned>(cells, typed, surface, filter, emit, out);
  });
}

int64_t CompiledTarget() { return HWY_TARGET; }

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearfield::server {

HWY_EXPORT(ScanInto);
HWY_EXPORT(CompiledTarget);

void Scan(const Cover& cover, size_t first, size_t end, const Space& space, const Range& range,
          const Filter& filter, Emit emit, Buffer<uint64_t>& out) {
  // Room for all to match, and for the whole vector that the last store writes.
  uint64_t* const start = Extend(out, cover.entity_count() + kLanes);
  uint64_t* const stop = HWY_DYNAMIC_DISPATCH(ScanInto)(cover.cells().subspan(first, end - first),
                                                        space, range, filter, emit, start);
  if (first > 0 && emit == Emit::kHits) {
    for (Hit& hit : std::span(start, stop)) hit += Hit{first} << 32;
  }
  out.resize(stop - out.data());
}

std::string_view ScanInstructionSet() {
  return hwy::TargetName(HWY_DYNAMIC_DISPATCH(CompiledTarget)());
}

}  // namespace nearfield::server
#endif
