// What the hot loops are made of: loads of a vector of entities at a time, and stores that keep the
// lanes that match.
//
// Highway compiles it once for each instruction set, so its guard toggles where others' are set.

#if defined(NEARFIELD_SERVER_INDEX_VECTORS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARFIELD_SERVER_INDEX_VECTORS_H
#undef NEARFIELD_SERVER_INDEX_VECTORS_H
#else
#define NEARFIELD_SERVER_INDEX_VECTORS_H
#endif

#include <algorithm>
#include <array>

#include "hwy/highway.h"
#include "server/index/cell.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, kLanes>;
using Words = hn::RebindToUnsigned<Doubles>;
using Vector = hn::Vec<Doubles>;
using Mask = hn::Mask<Doubles>;

// Twice as many lanes, of half the width.
using Floats = hn::CappedTag<float, size_t{2} * kLanes>;
using Halves = hn::RebindToUnsigned<Floats>;

// Kept moves the lanes that match to the front. With g++ 12, Highway 1.0.3's own Compress copies a
// table on every call, and its CompressStore is an instruction that AMD's CPUs run slowly.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL

HWY_INLINE hn::Vec<Words> Kept(hn::Vec<Words> values, Mask matches) {
  return {_mm512_mask_compress_epi64(values.raw, matches.raw, values.raw)};
}

HWY_INLINE hn::Vec<Halves> Kept(hn::Vec<Halves> values, hn::Mask<Floats> matches) {
  return {_mm512_mask_compress_epi32(values.raw, matches.raw, values.raw)};
}

#elif HWY_TARGET == HWY_AVX2

// For each mask of `kCount` lanes, the 32-bit parts of the kept lanes in order.
template <int kCount>
alignas(32) constexpr std::array<std::array<int32_t, 8>, 1 << kCount> kKeptParts = [] {
  std::array<std::array<int32_t, 8>, 1 << kCount> table{};
  for (int mask = 0; mask < 1 << kCount; ++mask) {
    int kept = 0;
    for (int part = 0; part < 8; ++part) {
      if ((mask >> part * kCount / 8 & 1) != 0) table[mask][kept++] = part;
    }
  }
  return table;
}();

template <int kCount>
HWY_INLINE __m256i KeptParts(__m256i values, int mask) {
  const auto* order = reinterpret_cast<const __m256i*>(kKeptParts<kCount>[mask].data());
  return _mm256_permutevar8x32_epi32(values, _mm256_load_si256(order));
}

HWY_INLINE hn::Vec<Words> Kept(hn::Vec<Words> values, Mask matches) {
  return {KeptParts<4>(values.raw, _mm256_movemask_pd(matches.raw))};
}

HWY_INLINE hn::Vec<Halves> Kept(hn::Vec<Halves> values, hn::Mask<Floats> matches) {
  return {KeptParts<8>(values.raw, _mm256_movemask_ps(matches.raw))};
}

#else

HWY_INLINE hn::Vec<Words> Kept(hn::Vec<Words> values, Mask matches) {
  return hn::Compress(values, hn::RebindMask(Words(), matches));
}

HWY_INLINE hn::Vec<Halves> Kept(hn::Vec<Halves> values, hn::Mask<Floats> matches) {
  return hn::Compress(values, hn::RebindMask(Halves(), matches));
}

#endif

// Writes a whole vector, and returns how much of it counts.
HWY_INLINE size_t StoreMatches(hn::Vec<Words> values, Mask matches, uint64_t* out) {
  hn::StoreU(Kept(values, matches), Words(), out);
  return hn::CountTrue(Doubles(), matches);
}

// Of the kVectors vectors of entities from `at`, writes those that pass, in 32 bits each. What it
// is given are functions of where a vector is. It writes whole vectors, of which count() values
// count.
#if HWY_TARGET == HWY_AVX2

// Unaligned stores are what a gather waits for, so two vectors are joined to make one store.
class Sieve {
 public:
  static constexpr size_t kVectors = 2;

  HWY_INLINE Sieve(size_t at, const auto& passes)
      : at_(at),
        mask_(_mm256_movemask_pd(passes(at).raw) | _mm256_movemask_pd(passes(at + 4).raw) << 4) {}

  HWY_INLINE size_t count() const { return hwy::PopCount(mask_); }
  HWY_INLINE bool HasAnyOf(const Sieve& other) const { return (mask_ & other.mask_) != 0; }

  HWY_INLINE void StoreFloats(const auto& doubles, uint32_t* out) const {
    const hn::Half<Floats> half;
    const auto floats = hn::Combine(Floats(), hn::DemoteTo(half, doubles(at_ + 4)),
                                    hn::DemoteTo(half, doubles(at_)));
    Store(hn::BitCast(Halves(), floats), out);
  }

  HWY_INLINE void StoreLowHalves(const auto& words, uint32_t* out) const {
    Store(hn::ConcatEven(Halves(), hn::BitCast(Halves(), words(at_ + 4)),
                         hn::BitCast(Halves(), words(at_))),
          out);
  }

 private:
  HWY_INLINE void Store(hn::Vec<Halves> values, uint32_t* out) const {
    hn::StoreU(hn::Vec<Halves>{KeptParts<8>(values.raw, mask_)}, Halves(), out);
  }

  const size_t at_;
  const int mask_;
};

#else

class Sieve {
 public:
  static constexpr size_t kVectors = 1;

  HWY_INLINE Sieve(size_t at, const auto& passes) : at_(at) {
    hn::StoreMaskBits(Doubles(), passes(at), bits_.data());
  }

  HWY_INLINE size_t count() const { return hn::CountTrue(Doubles(), matches()); }
  HWY_INLINE bool HasAnyOf(const Sieve& other) const { return (bits_[0] & other.bits_[0]) != 0; }

  HWY_INLINE void StoreFloats(const auto& doubles, uint32_t* out) const {
    const Vector kept = hn::BitCast(Doubles(), Kept(hn::BitCast(Words(), doubles(at_)), matches()));
    hn::StoreU(hn::BitCast(Bits(), hn::DemoteTo(hn::Rebind<float, Doubles>(), kept)), Bits(), out);
  }

  HWY_INLINE void StoreLowHalves(const auto& words, uint32_t* out) const {
    hn::StoreU(hn::TruncateTo(Bits(), Kept(words(at_), matches())), Bits(), out);
  }

 private:
  using Bits = hn::Rebind<uint32_t, Doubles>;

  HWY_INLINE Mask matches() const { return hn::LoadMaskBits(Doubles(), bits_.data()); }

  const size_t at_;
  std::array<uint8_t, 8> bits_ = {};  // With SVE a mask cannot be a member.
};

#endif

HWY_INLINE Vector Splat(double value) { return hn::Set(Doubles(), value); }
HWY_INLINE hn::Vec<Words> LoadWords(const Word* words) { return hn::Load(Words(), words); }
HWY_INLINE Vector LoadDoubles(const Word* words) {
  return hn::BitCast(Doubles(), LoadWords(words));
}

// The positions and keys of a cell in a grid of `kAxes`, to be read a vector at a time.
template <int kAxisCount, Extent kCellExtent>
class Packs {
 public:
  static constexpr int kAxes = kAxisCount;
  static constexpr Extent kExtent = kCellExtent;

  HWY_INLINE explicit Packs(const Cell& cell)
      : first_(cell.Line(CellColumn::kX)), size_(cell.size()), stride_(cell.stride()) {}

  // Calls visit(at, slot) for each `kVectors` vectors: where they are in the columns, and their
  // first slot.
  template <size_t kVectors = 1, typename Visit>
  HWY_INLINE void ForEach(Visit visit) const {
    for (size_t pack = 0, first = 0; first < size_; pack += stride_, first += kLanes) {
      for (size_t lane = 0; lane < kLanes; lane += kVectors * hn::Lanes(Doubles())) {
        visit(pack + lane, first + lane);
      }
    }
  }

  HWY_INLINE hn::Vec<Words> Keys(size_t at) const { return LoadWords(Line(CellColumn::kKey) + at); }
  HWY_INLINE Vector Load(CellColumn column, size_t at) const {
    return LoadDoubles(Line(column) + at);
  }
  HWY_INLINE Vector Low(int axis, size_t at) const { return Load(LowColumn(axis), at); }
  HWY_INLINE Vector High(int axis, size_t at) const {
    return Load(kExtent == Extent::kBox ? HighColumn(axis) : LowColumn(axis), at);
  }
  HWY_INLINE Vector Radius(size_t at) const {
    return kExtent == Extent::kBall ? Load(CellColumn::kRadius, at) : Splat(0);
  }
  HWY_INLINE Mask Occupied(size_t at) const { return hn::Lt(Low(0, at), Splat(kInfinity)); }

 private:
  // A cell in a volume has the same columns as one on the Earth, but for the last few.
  HWY_INLINE const Word* Line(CellColumn column) const {
    constexpr CellForm kForm(kAxes == 2 ? SpaceKind::kPlane : SpaceKind::kEarth, kExtent);
    return first_ + kForm.Rank(column) * kLanes;
  }

  const Word* const first_;
  const size_t size_;
  const size_t stride_;
};

// `first` and the numbers after it.
HWY_INLINE hn::Vec<Words> CountingFrom(Word first) {
  alignas(64) static constexpr std::array<Word, kLanes> kSteps = {0, 1, 2, 3, 4, 5, 6, 7};
  return hn::Add(LoadWords(kSteps.data()), hn::Set(Words(), first));
}

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
