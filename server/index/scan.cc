#include "server/index/scan.h"

#include <algorithm>
#include <array>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/index/scan.cc"
#include "hwy/foreach_target.h"
// It must come first.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, Cell::kLanes>;
using Words = hn::RebindToUnsigned<Doubles>;
using Mask = hn::Mask<Doubles>;

// Kept moves the lanes that match to the front. With g++ 12, Highway 1.0.3's own Compress copies a
// table on every call, and its CompressStore is an instruction that AMD's CPUs run slowly.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL

HWY_INLINE hn::Vec<Words> Kept(hn::Vec<Words> values, Mask matches) {
  return {_mm512_mask_compress_epi64(values.raw, matches.raw, values.raw)};
}

#elif HWY_TARGET == HWY_AVX2

// For each mask of four lanes, the 32-bit halves of the kept lanes in order.
alignas(32) constexpr std::array<std::array<int32_t, 8>, 16> kKeptHalves = [] {
  std::array<std::array<int32_t, 8>, 16> table{};
  for (int mask = 0; mask < 16; ++mask) {
    int kept = 0;
    for (int half = 0; half < 8; ++half) {
      if ((mask >> half / 2 & 1) != 0) table[mask][kept++] = half;
    }
  }
  return table;
}();

HWY_INLINE hn::Vec<Words> Kept(hn::Vec<Words> values, Mask matches) {
  const hn::Repartition<int32_t, Words> halves;
  std::array<uint8_t, 8> bits;
  hn::StoreMaskBits(Doubles(), matches, bits.data());
  const auto order = hn::IndicesFromVec(halves, hn::Load(halves, kKeptHalves[bits[0]].data()));
  return hn::BitCast(Words(), hn::TableLookupLanes(hn::BitCast(halves, values), order));
}

#else

HWY_INLINE hn::Vec<Words> Kept(hn::Vec<Words> values, Mask matches) {
  return hn::Compress(values, hn::RebindMask(Words(), matches));
}

#endif

// These write a whole vector, and return how much of it counts.

HWY_INLINE size_t StoreMatches(hn::Vec<Words> values, Mask matches, uint64_t* out) {
  hn::StoreU(Kept(values, matches), Words(), out);
  return hn::CountTrue(Doubles(), matches);
}

HWY_INLINE size_t StoreMatches(hn::Vec<Words> values, Mask matches, uint32_t* out) {
  const hn::Rebind<uint32_t, Words> narrow;
  hn::StoreU(hn::TruncateTo(narrow, Kept(values, matches)), narrow, out);
  return hn::CountTrue(Doubles(), matches);
}

using Vector = hn::Vec<Doubles>;

HWY_INLINE Vector Splat(double value) { return hn::Set(Doubles(), value); }

// Each range below tests a vector of points and a vector of boxes.

struct BoxRange {
  Box box;

  HWY_INLINE Mask Test(Vector x, Vector y) const { return Test(x, y, x, y); }

  HWY_INLINE Mask Test(Vector min_x, Vector min_y, Vector max_x, Vector max_y) const {
    return hn::And(hn::And(hn::Ge(max_x, Splat(box.min.x)), hn::Le(min_x, Splat(box.max.x))),
                   hn::And(hn::Ge(max_y, Splat(box.min.y)), hn::Le(min_y, Splat(box.max.y))));
  }
};

template <bool kWraps>
struct CircleRange {
  Point center;
  double squared_radius;
  Point period;

  HWY_INLINE Mask Test(Vector x, Vector y) const {
    Vector dx = hn::Sub(x, Splat(center.x));
    Vector dy = hn::Sub(y, Splat(center.y));
    if constexpr (kWraps) {
      dx = hn::Min(hn::Abs(dx), hn::Sub(Splat(period.x), hn::Abs(dx)));
      dy = hn::Min(hn::Abs(dy), hn::Sub(Splat(period.y), hn::Abs(dy)));
    }
    // Not MulAdd: it rounds once on some CPUs and twice on others.
    return hn::Le(hn::Add(hn::Mul(dx, dx), hn::Mul(dy, dy)), Splat(squared_radius));
  }

  HWY_INLINE Mask Test(Vector min_x, Vector min_y, Vector max_x, Vector max_y) const {
    return Test(hn::Min(hn::Max(Splat(center.x), min_x), max_x),
                hn::Min(hn::Max(Splat(center.y), min_y), max_y));
  }
};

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

// One cell's columns, with every choice that the inner loop would have to make already made.
template <Emit kEmit, bool kBoxes, bool kTags>
struct CellScan {
  const double* x;
  const double* y;
  const double* max_x;
  const double* max_y;
  const uint64_t* keys;
  const uint64_t* tags;
  TagFilter filter;
  Hit first_hit;

  template <typename Range>
  HWY_INLINE Mask Test(const Range& range, size_t i) const {
    const Doubles d;
    Mask matches;
    if constexpr (kBoxes) {
      matches = range.Test(hn::Load(d, x + i), hn::Load(d, y + i), hn::Load(d, max_x + i),
                           hn::Load(d, max_y + i));
    } else {
      matches = range.Test(hn::Load(d, x + i), hn::Load(d, y + i));
    }
    if constexpr (kTags) matches = hn::And(matches, Passes(filter, hn::Load(Words(), tags + i)));
    return matches;
  }

  HWY_INLINE hn::Vec<Words> Emitted(size_t i) const {
    if constexpr (kEmit == Emit::kKeys) return hn::Load(Words(), keys + i);
    return hn::Add(hn::Iota(Words(), 0), hn::Set(Words(), first_hit + i));
  }
};

template <Emit kEmit, bool kBoxes, bool kTags>
HWY_INLINE CellScan<kEmit, kBoxes, kTags> ColumnsOf(const Cell& cell, Hit first_hit,
                                                    const TagFilter& filter) {
  return {.x = cell.Values<double>(Column::kX),
          .y = cell.Values<double>(Column::kY),
          .max_x = kBoxes ? cell.Values<double>(Column::kMaxX) : nullptr,
          .max_y = kBoxes ? cell.Values<double>(Column::kMaxY) : nullptr,
          .keys = cell.Values<uint64_t>(Column::kKey),
          .tags = kTags ? cell.Values<uint64_t>(Column::kTags) : nullptr,
          .filter = filter,
          .first_hit = first_hit};
}

template <Emit kEmit, bool kBoxes, bool kTags, typename Range>
HWY_INLINE uint64_t* ScanCell(const Cell& cell, Hit first_hit, const Range& range,
                              const TagFilter& filter, uint64_t* out) {
  const auto scan = ColumnsOf<kEmit, kBoxes, kTags>(cell, first_hit, filter);
  const size_t size = cell.size();
  const size_t lanes = hn::Lanes(Doubles());
  size_t i = 0;
  for (; i + lanes < size; i += lanes) {
    out += StoreMatches(scan.Emitted(i), scan.Test(range, i), out);
  }
  const Mask last = hn::And(scan.Test(range, i), hn::FirstN(Doubles(), size - i));
  return out + StoreMatches(scan.Emitted(i), last, out);
}

// `range` and `filter` are copies, so the compiler knows that stores to `out` do not change them.
template <Emit kEmit, typename Range>
uint64_t* ScanCells(Cells cells, const Range range, const TagFilter filter, uint64_t* out) {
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
  return Scan(cells, BoxRange{box}, filter, emit, out);
}

uint64_t* ScanCircleInto(Cells cells, const Space& space, const Circle& circle,
                         const TagFilter& filter, Emit emit, uint64_t* out) {
  const double squared = circle.radius * circle.radius;
  if (!space.wraps())
    return Scan(cells, CircleRange<false>{circle.center, squared}, filter, emit, out);
  return Scan(cells, CircleRange<true>{circle.center, squared, space.period()}, filter, emit, out);
}

size_t GatherPointsInto(const Cell& cell, const Box& box, Cell::Rows out) {
  const auto scan = ColumnsOf<Emit::kKeys, false, false>(cell, 0, {});
  const BoxRange range = {box};
  const auto bits = [](const double* values)
                        HWY_ATTR { return hn::BitCast(Words(), hn::Load(Doubles(), values)); };
  const size_t size = cell.size();
  size_t count = 0;
  for (size_t i = 0; i < size; i += hn::Lanes(Doubles())) {
    const size_t left = std::min<size_t>(size - i, Cell::kLanes);
    const Mask matches = hn::And(scan.Test(range, i), hn::FirstN(Doubles(), left));
    hn::StoreU(hn::BitCast(Doubles(), Kept(bits(scan.x + i), matches)), Doubles(), out.x + count);
    hn::StoreU(hn::BitCast(Doubles(), Kept(bits(scan.y + i), matches)), Doubles(), out.y + count);
    count += StoreMatches(scan.Emitted(i), matches, out.keys + count);
  }
  return count;
}

template <bool kBoxes, typename Range>
HWY_INLINE size_t ScanOthers(const Cell& block, const Range range, Key self, uint32_t* out) {
  const auto scan = ColumnsOf<Emit::kKeys, kBoxes, false>(block, 0, {});
  const auto others = [&](size_t i) HWY_ATTR {
    const auto is_self = hn::Eq(scan.Emitted(i), hn::Set(Words(), self));
    return hn::AndNot(hn::RebindMask(Doubles(), is_self), scan.Test(range, i));
  };
  const size_t size = block.size();
  const size_t lanes = hn::Lanes(Doubles());
  size_t count = 0;
  size_t i = 0;
  for (; i + lanes < size; i += lanes) {
    count += StoreMatches(scan.Emitted(i), others(i), out + count);
  }
  const Mask last = hn::And(others(i), hn::FirstN(Doubles(), size - i));
  return count + StoreMatches(scan.Emitted(i), last, out + count);
}

size_t ScanNeighborsInto(const Cell& block, const Space& space, const Circle& circle, Key self,
                         uint32_t* out) {
  const double squared = circle.radius * circle.radius;
  if (space.wraps()) {
    return ScanOthers<false>(block, CircleRange<true>{circle.center, squared, space.period()}, self,
                             out);
  }
  const CircleRange<false> range = {circle.center, squared};
  return block.holds_boxes() ? ScanOthers<true>(block, range, self, out)
                             : ScanOthers<false>(block, range, self, out);
}

int64_t CompiledTarget() { return HWY_TARGET; }

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearfield::server {

HWY_EXPORT(ScanBoxInto);
HWY_EXPORT(ScanCircleInto);
HWY_EXPORT(GatherPointsInto);
HWY_EXPORT(ScanNeighborsInto);
HWY_EXPORT(CompiledTarget);

namespace {

// For every entity to match, and for the whole vector that the last store writes.
size_t RoomFor(Cells cells) {
  size_t most = Cell::kLanes;
  for (const Cell* cell : cells) most += cell->size();
  return most;
}

}  // namespace

void ScanRegion(Cells cells, const Region& region, const TagFilter& filter, Emit emit,
                Buffer<uint64_t>& out) {
  // Only a torus has several pieces, and its entities are points, so none is in two of them.
  uint64_t* end = Extend(out, RoomFor(cells));
  for (const Box& piece : region) {
    end = HWY_DYNAMIC_DISPATCH(ScanBoxInto)(cells, piece, filter, emit, end);
  }
  out.resize(end - out.data());
}

void ScanCircle(Cells cells, const Space& space, const Circle& circle, const TagFilter& filter,
                Emit emit, Buffer<uint64_t>& out) {
  const uint64_t* end = HWY_DYNAMIC_DISPATCH(ScanCircleInto)(cells, space, circle, filter, emit,
                                                             Extend(out, RoomFor(cells)));
  out.resize(end - out.data());
}

void GatherPoints(Cells cells, const Region& region, Cell& block) {
  block.Refill(RoomFor(cells), [&](Cell::Rows rows) {
    size_t count = 0;
    for (const Cell* cell : cells) {
      for (const Box& piece : region) {
        const Cell::Rows rest = {rows.keys + count, rows.x + count, rows.y + count};
        count += HWY_DYNAMIC_DISPATCH(GatherPointsInto)(*cell, piece, rest);
      }
    }
    return count;
  });
}

size_t ScanNeighbors(const Cell& block, const Space& space, const Circle& circle, Key self,
                     uint32_t* out) {
  if (block.size() == 0) return 0;
  return HWY_DYNAMIC_DISPATCH(ScanNeighborsInto)(block, space, circle, self, out);
}

std::string_view ScanInstructionSet() {
  return hwy::TargetName(HWY_DYNAMIC_DISPATCH(CompiledTarget)());
}

}  // namespace nearfield::server
#endif
