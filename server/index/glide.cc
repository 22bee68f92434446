#include "server/index/glide.h"

#include <algorithm>
#include <array>
#include <utility>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/index/glide.cc"
#include "hwy/foreach_target.h"
// It must come first.
#include "server/index/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

void GlideInto(Cells cells, CellColumn end, double fraction, const Box& bounds, Cell& out) {
  constexpr size_t kMostFound = 256;
  std::array<Word, kMostFound + kLanes> keys, xs, ys;
  size_t found = 0;
  for (const Cell* cell : cells) {
    const Packs<2, Extent::kPoint> packs(*cell);
    const Word* const ends = cell->Line(end);
    packs.ForEach([&](size_t at, size_t /*slot*/) HWY_ATTR {
      // A vacant lane gives NaN, which is within nothing.
      Mask within = hn::Eq(Splat(0), Splat(0));
      const auto along = [&](int axis) HWY_ATTR {
        const Vector from = packs.Low(axis, at);
        const Vector to = hn::BitCast(Doubles(), hn::Not(LoadWords(ends + at + axis * kLanes)));
        const Vector place = hn::Add(from, hn::Mul(hn::Sub(to, from), Splat(fraction)));
        within = hn::And(within, hn::And(hn::Ge(place, Splat(bounds.min[axis])),
                                         hn::Le(place, Splat(bounds.max[axis]))));
        return hn::BitCast(Words(), place);
      };
      const auto x = along(0);
      const auto y = along(1);
      StoreMatches(x, within, &xs[found]);
      StoreMatches(y, within, &ys[found]);
      found += StoreMatches(packs.Keys(at), within, &keys[found]);
      if (found < kMostFound) return;
      out.AddPoints({keys.data(), std::exchange(found, 0)}, xs.data(), ys.data());
    });
  }
  out.AddPoints({keys.data(), found}, xs.data(), ys.data());
}

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearfield::server {

HWY_EXPORT(GlideInto);

void Glide(const Cover& cover, CellColumn end, double fraction, const Box& bounds, Cell& out) {
  for (const Cell* cell : cover.cells().first(std::min<size_t>(cover.cells().size(), 8)))
    cell->PrefetchAll();
  HWY_DYNAMIC_DISPATCH(GlideInto)(cover.cells(), end, fraction, bounds, out);
}

}  // namespace nearfield::server
#endif
