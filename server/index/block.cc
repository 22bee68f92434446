#include "server/index/block.h"

#include <algorithm>
#include <bit>
#include <limits>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/index/block.cc"
#include "hwy/foreach_target.h"
// It must come first.
#include "server/index/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

using Kind = Block::Kind;
using FloatVector = hn::Vec<Floats>;

// One axis of a frame, for turning a vector of coordinates into floats.
template <Kind kKind>
struct Scaler {
  double origin;
  double scale;
  double period;

  HWY_INLINE void Store(const Word* coordinates, Mask matches, uint32_t* out) const {
    const Vector kept = hn::BitCast(Doubles(), Kept(LoadWords(coordinates), matches));
    Vector offset = hn::Sub(kept, Splat(origin));
    if constexpr (kKind == Kind::kWrapped) {
      offset = hn::IfThenElse(hn::Gt(hn::Abs(offset), Splat(period / 2)),
                              hn::Sub(offset, hn::CopySign(Splat(period), offset)), offset);
    }
    offset = hn::Mul(offset, Splat(scale));
    // What is cut off a box here is further from every center than what is left.
    if constexpr (kKind == Kind::kBoxes) offset = hn::Min(hn::Max(offset, Splat(-2)), Splat(2));
    const hn::Rebind<uint32_t, Doubles> bits;
    hn::StoreU(hn::BitCast(bits, hn::DemoteTo(hn::Rebind<float, Doubles>(), offset)), bits, out);
  }
};

// Copies the entities of `cell` that touch `range` to the slots from `count` on, and returns the
// new count.
template <bool kFromBoxes, Kind kKind>
HWY_INLINE size_t Copy(const Cell& cell, const BoxTest range, Point period, Block& block,
                       size_t count) {
  const Packs<kFromBoxes> from(cell);
  const Scaler<kKind> across = {block.frame().origin.x, block.frame().scale, period.x};
  const Scaler<kKind> up = {block.frame().origin.y, block.frame().scale, period.y};
  uint32_t* const x = block.Line(CellColumn::kX);
  uint32_t* const y = block.Line(CellColumn::kY);
  uint32_t* const keys = block.Line(CellColumn::kKey);
  uint32_t* const max_x = kKind == Kind::kBoxes ? block.Line(CellColumn::kMaxX) : nullptr;
  uint32_t* const max_y = kKind == Kind::kBoxes ? block.Line(CellColumn::kMaxY) : nullptr;
  from.ForEach([&](size_t offset, size_t /*slot*/) HWY_ATTR {
    const Mask matches = from.Passes(range, offset);
    across.Store(from.x + offset, matches, x + count);
    up.Store(from.y + offset, matches, y + count);
    if constexpr (kKind == Kind::kBoxes) {
      across.Store(from.max_x + offset, matches, max_x + count);
      up.Store(from.max_y + offset, matches, max_y + count);
    }
    count += StoreMatches(LoadWords(from.keys + offset), matches, keys + count);
  });
  return count;
}

size_t GatherFromCells(Cells cells, const Region& region, Point period, Block& block) {
  size_t count = 0;
  for (const Box& piece : region) {
    const BoxTest range(piece);
    for (const Cell* cell : cells) {
      if (block.kind() == Kind::kPoints) {
        count = Copy<false, Kind::kPoints>(*cell, range, period, block, count);
      } else if (block.kind() == Kind::kWrapped) {
        count = Copy<false, Kind::kWrapped>(*cell, range, period, block, count);
      } else if (cell->holds_boxes()) {
        count = Copy<true, Kind::kBoxes>(*cell, range, period, block, count);
      } else {
        count = Copy<false, Kind::kBoxes>(*cell, range, period, block, count);
      }
    }
  }
  return count;
}

// One axis of a block, for measuring from a center to a vector of its entities.
template <Kind kKind>
struct Ruler {
  const uint32_t* low;
  const uint32_t* high;
  float center;
  float period;

  // The distance, or its negative.
  HWY_INLINE FloatVector Gap(size_t slot) const {
    const Floats floats;
    const auto offset = [&](const uint32_t* column) HWY_ATTR {
      return hn::Sub(hn::BitCast(floats, hn::Load(Halves(), column + slot)),
                     hn::Set(floats, center));
    };
    const FloatVector gap = offset(low);
    if constexpr (kKind == Kind::kBoxes) {
      return hn::Max(gap, hn::Min(offset(high), hn::Zero(floats)));
    } else if constexpr (kKind == Kind::kWrapped) {
      return hn::Min(hn::Abs(gap), hn::Sub(hn::Set(floats, period), hn::Abs(gap)));
    }
    return gap;
  }
};

template <Kind kKind>
HWY_INLINE std::array<Ruler<kKind>, 2> RulersFrom(Point center, const Block& block) {
  const Block::Frame& frame = block.frame();
  constexpr bool kBoxes = kKind == Kind::kBoxes;
  return {{{block.Line(CellColumn::kX), block.Line(kBoxes ? CellColumn::kMaxX : CellColumn::kX),
            static_cast<float>((center.x - frame.origin.x) * frame.scale), frame.period_x},
           {block.Line(CellColumn::kY), block.Line(kBoxes ? CellColumn::kMaxY : CellColumn::kY),
            static_cast<float>((center.y - frame.origin.y) * frame.scale), frame.period_y}}};
}

HWY_INLINE FloatVector SquaredLength(FloatVector x, FloatVector y) {
  return hn::MulAdd(x, x, hn::Mul(y, y));
}

HWY_INLINE FloatVector Squared(float length) { return hn::Set(Floats(), length * length); }

template <Kind kKind>
HWY_INLINE size_t CopyReached(const Block& whole, const Box& centers, Block& block) {
  const Floats floats;
  // The middle of the centers is rounded, so each side of it is measured.
  const Point middle = centers.Center();
  const auto half = [&](double below, double above) HWY_ATTR {
    return hn::Set(floats, static_cast<float>(std::max(below, above) * whole.frame().scale));
  };
  const FloatVector half_width = half(middle.x - centers.min.x, centers.max.x - middle.x);
  const FloatVector half_height = half(middle.y - centers.min.y, centers.max.y - middle.y);
  const FloatVector outer = Squared(whole.frame().outer_radius);
  const auto [across, up] = RulersFrom<kKind>(middle, whole);

  constexpr size_t kColumns = kKind == Kind::kBoxes ? 5 : 3;
  std::array<const uint32_t*, kColumns> from;
  std::array<uint32_t*, kColumns> to;
  for (size_t column = 0; column < kColumns; ++column) {
    from[column] = whole.Line(static_cast<CellColumn>(column));
    to[column] = block.Line(static_cast<CellColumn>(column));
  }
  size_t count = 0;
  for (size_t slot = 0, size = whole.size(); slot < size; slot += hn::Lanes(floats)) {
    const FloatVector dx =
        hn::Max(hn::Sub(hn::Abs(across.Gap(slot)), half_width), hn::Zero(floats));
    const FloatVector dy = hn::Max(hn::Sub(hn::Abs(up.Gap(slot)), half_height), hn::Zero(floats));
    const auto reached = hn::Le(SquaredLength(dx, dy), outer);
    for (size_t column = 0; column < kColumns; ++column) {
      hn::StoreU(Kept(hn::Load(Halves(), from[column] + slot), reached), Halves(),
                 to[column] + count);
    }
    count += hn::CountTrue(floats, reached);
  }
  return count;
}

size_t GatherFromBlock(const Block& whole, const Box& centers, Block& block) {
  if (whole.kind() == Kind::kPoints) return CopyReached<Kind::kPoints>(whole, centers, block);
  if (whole.kind() == Kind::kBoxes) return CopyReached<Kind::kBoxes>(whole, centers, block);
  return CopyReached<Kind::kWrapped>(whole, centers, block);
}

template <Kind kKind>
HWY_INLINE Block::Matches ScanOthers(const Block& block, Point center, uint32_t self,
                                     uint32_t* out) {
  const Floats floats;
  const auto [across, up] = RulersFrom<kKind>(center, block);
  const FloatVector outer = Squared(block.frame().outer_radius);
  const FloatVector inner = Squared(block.frame().inner_radius);
  const uint32_t* const all_keys = block.Line(CellColumn::kKey);
  FloatVector furthest = hn::Zero(floats);
  size_t count = 0;
  for (size_t slot = 0, size = block.size(); slot < size; slot += hn::Lanes(floats)) {
    const FloatVector squared = SquaredLength(across.Gap(slot), up.Gap(slot));
    const auto keys = hn::Load(Halves(), all_keys + slot);
    const auto is_self = hn::RebindMask(floats, hn::Eq(keys, hn::Set(Halves(), self)));
    const auto matches = hn::AndNot(is_self, hn::Le(squared, outer));
    furthest = hn::IfThenElse(matches, hn::Max(furthest, squared), furthest);
    hn::StoreU(Kept(keys, matches), Halves(), out + count);
    count += hn::CountTrue(floats, matches);
  }
  return {count, hn::AllTrue(floats, hn::Lt(furthest, inner))};
}

Block::Matches ScanBlock(const Block& block, Point center, uint32_t self, uint32_t* out) {
  if (block.kind() == Kind::kPoints) return ScanOthers<Kind::kPoints>(block, center, self, out);
  if (block.kind() == Kind::kBoxes) return ScanOthers<Kind::kBoxes>(block, center, self, out);
  return ScanOthers<Kind::kWrapped>(block, center, self, out);
}

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearfield::server {
namespace {

// More than twice what rounding to floats, and the few operations on them, can add to a distance
// between two positions within ±2.
constexpr double kFloatError = 0x1p-19;

// No two positions in a frame are half this far apart, so a longer period would change nothing.
constexpr double kLongestPeriod = 8;

Block::Frame FrameFor(const auto& surface, const Box& centers, double radius) {
  radius = std::min(radius, kMaxDistance);
  const Point origin = centers.Center();
  const double spread = std::max({origin.x - centers.min.x, centers.max.x - origin.x,
                                  origin.y - centers.min.y, centers.max.y - origin.y});
  const double scale = 1 / (spread + radius + surface.slack());
  const double margin = kFloatError + surface.slack() * scale;
  return {origin,
          scale,
          static_cast<float>(radius * scale + margin),
          static_cast<float>(std::max(radius * scale - margin, 0.0)),
          static_cast<float>(std::min(surface.period().x * scale, kLongestPeriod)),
          static_cast<float>(std::min(surface.period().y * scale, kLongestPeriod))};
}

}  // namespace

HWY_EXPORT(GatherFromCells);
HWY_EXPORT(GatherFromBlock);
HWY_EXPORT(ScanBlock);

void Block::Gather(const Grid& grid, const Space& space, const Box& centers, double radius,
                   Cover& cover) {
  space.Visit([&]<typename Surface>(const Surface& surface) {
    surface.Split(Reach(surface, centers, radius), reach_);
    cover.Find(grid, reach_);
    const Kind kind = Surface::kWraps                                          ? Kind::kWrapped
                      : std::ranges::any_of(cover.cells(), &Cell::holds_boxes) ? Kind::kBoxes
                                                                               : Kind::kPoints;
    Open(cover.entity_count(), kind, FrameFor(surface, centers, radius));
    Close(HWY_DYNAMIC_DISPATCH(GatherFromCells)(cover.cells(), reach_, surface.period(), *this));
  });
}

void Block::Narrow(const Block& whole, const Box& centers) {
  Open(whole.size(), whole.kind(), whole.frame());
  Close(HWY_DYNAMIC_DISPATCH(GatherFromBlock)(whole, centers, *this));
}

void Block::Rearrange(const Block& whole, std::span<const uint64_t> order) {
  Open(order.size(), whole.kind(), whole.frame());
  for (size_t column = 0; column < column_count(); ++column) {
    const uint32_t* const from = whole.Line(static_cast<CellColumn>(column));
    uint32_t* to = Line(static_cast<CellColumn>(column));
    for (const uint64_t word : order) *to++ = from[static_cast<Slot>(word)];
  }
  Close(order.size());
}

Block::Matches Block::Within(Point center, uint32_t self, uint32_t* out) const {
  return HWY_DYNAMIC_DISPATCH(ScanBlock)(*this, center, self, out);
}

void Block::Open(size_t most, Kind kind, const Frame& frame) {
  kind_ = kind;
  frame_ = frame;
  const size_t lines = most / kPadding + 2;
  if (memory_.size() < lines * column_count()) memory_.resize(lines * column_count());
  values_ = reinterpret_cast<uint32_t*>(memory_.data());
  capacity_ = lines * kPadding;
}

void Block::Close(size_t size) {
  size_ = size;
  for (size_t column = 0; column < column_count(); ++column) {
    std::fill_n(Line(static_cast<CellColumn>(column)) + size, kPadding,
                std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity()));
  }
}

}  // namespace nearfield::server
#endif
