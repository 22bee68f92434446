// The tests of ranges, for a vector of entities at a time. Each has:
//
//   Passes(packs, at)   the lanes that the range may hold, and never a vacant one
//   kExact              whether it holds all of those
//   Surely(packs, at)   if not, those that need no second look
//
// An outline passes as its box does, and always needs a second look. They use no MulAdd, which
// rounds once on some CPUs and twice on others.
//
// Highway compiles it once for each instruction set, so its guard toggles where others' are set.

#if defined(NEARFIELD_SERVER_INDEX_VECTOR_TESTS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NEARFIELD_SERVER_INDEX_VECTOR_TESTS_H
#undef NEARFIELD_SERVER_INDEX_VECTOR_TESTS_H
#else
#define NEARFIELD_SERVER_INDEX_VECTOR_TESTS_H
#endif

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "server/geometry/range.h"
#include "server/index/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace nearfield::server::HWY_NAMESPACE {

HWY_INLINE Vector Square(Vector value) { return hn::Mul(value, value); }

// As ArcHolds.
HWY_INLINE Mask InArc(double min, double max, Vector value) {
  const Mask after = hn::Ge(value, Splat(min));
  const Mask before = hn::Le(value, Splat(max));
  return min <= max ? hn::And(after, before) : hn::Or(after, before);
}

// The length of the shorter way round.
HWY_INLINE Vector Shortest(Vector offset, double period) {
  return hn::Min(hn::Abs(offset), hn::Sub(Splat(period), hn::Abs(offset)));
}

HWY_INLINE Vector ShortestSigned(Vector offset, double period) {
  return hn::IfThenElse(hn::Gt(hn::Abs(offset), Splat(period / 2)),
                        hn::Sub(offset, hn::CopySign(Splat(period), offset)), offset);
}

template <bool kWraps>
class BoxTest {
 public:
  static constexpr bool kExact = true;

  // `box` is folded. Balls count as `leeway` times their size.
  BoxTest(const Box& box, Point period, double leeway = 1)
      : box_{Finite(box.min), Finite(box.max)}, period_(period), leeway_(leeway) {}

  template <typename AnyPacks>
  HWY_INLINE Mask Passes(const AnyPacks& packs, size_t at) const {
    if constexpr (AnyPacks::kExtent == Extent::kBall) {
      Vector squared = hn::Add(Square(Gap(packs, 0, at)), Square(Gap(packs, 1, at)));
      if constexpr (AnyPacks::kAxes == 3) squared = hn::Add(squared, Square(Gap(packs, 2, at)));
      const Mask near = hn::Le(hn::Sqrt(squared), hn::Mul(packs.Radius(at), Splat(leeway_)));
      return hn::And(near, packs.Occupied(at));
    }
    Mask passes = hn::And(Overlaps(packs, 0, at), Overlaps(packs, 1, at));
    if constexpr (AnyPacks::kAxes == 3) passes = hn::And(passes, Overlaps(packs, 2, at));
    return kWraps ? hn::And(passes, packs.Occupied(at)) : passes;
  }

 private:
  // Still beyond every entity, but short of the vacant lanes.
  static Point Finite(Point corner) {
    const auto finite = [](double edge) {
      return std::min(std::max(edge, -kMaxDistance), kMaxDistance);
    };
    return {finite(corner.x), finite(corner.y), finite(corner.z)};
  }

  HWY_INLINE Mask Overlaps(const auto& packs, int axis, size_t at) const {
    if constexpr (kWraps) return InArc(box_.min[axis], box_.max[axis], packs.Low(axis, at));
    return hn::And(hn::Ge(packs.High(axis, at), Splat(box_.min[axis])),
                   hn::Le(packs.Low(axis, at), Splat(box_.max[axis])));
  }

  HWY_INLINE Vector Gap(const auto& packs, int axis, size_t at) const {
    const Vector below = hn::Sub(Splat(box_.min[axis]), packs.Low(axis, at));
    const Vector above = hn::Sub(packs.Low(axis, at), Splat(box_.max[axis]));
    if constexpr (!kWraps) return hn::Max(hn::Max(below, above), Splat(0));
    const Vector gap = hn::Min(Shortest(below, period_[axis]), Shortest(above, period_[axis]));
    return hn::IfThenZeroElse(Overlaps(packs, axis, at), gap);
  }

  Box box_;
  Point period_;
  double leeway_;
};

template <bool kWraps>
class CircleTest {
 public:
  static constexpr bool kExact = true;

  CircleTest(const Circle& circle, Point period)
      : center_(circle.center),
        radius_(std::min(circle.radius, kMaxDistance)),
        squared_limit_(circle.squared_limit),
        period_(period) {}

  template <typename AnyPacks>
  HWY_INLINE Mask Passes(const AnyPacks& packs, size_t at) const {
    const Vector squared = SquaredDistance(packs, at);
    if constexpr (AnyPacks::kExtent != Extent::kBall) return hn::Le(squared, Splat(squared_limit_));
    return hn::Le(hn::Sub(hn::Sqrt(squared), packs.Radius(at)), Splat(radius_));
  }

  // To a box, or to the middle of anything else.
  template <typename AnyPacks>
  HWY_INLINE Vector SquaredDistance(const AnyPacks& packs, size_t at) const {
    const Vector squared = hn::Add(Square(Gap(packs, 0, at)), Square(Gap(packs, 1, at)));
    if constexpr (AnyPacks::kAxes == 3) return hn::Add(squared, Square(Gap(packs, 2, at)));
    return squared;
  }

 private:
  template <typename AnyPacks>
  HWY_INLINE Vector Gap(const AnyPacks& packs, int axis, size_t at) const {
    Vector nearest = packs.Low(axis, at);
    if constexpr (AnyPacks::kExtent == Extent::kBox) {
      nearest = hn::Max(hn::Min(Splat(center_[axis]), packs.High(axis, at)), nearest);
    }
    const Vector offset = hn::Sub(nearest, Splat(center_[axis]));
    return kWraps ? Shortest(offset, period_[axis]) : offset;
  }

  Point center_;
  double radius_;
  double squared_limit_;
  Point period_;
};

class EarthBoxTest {
 public:
  static constexpr bool kExact = false;

  explicit EarthBoxTest(const Box& box)
      : degrees_(Earth().Fold(box)), bounds_(Earth().InGrid(box), {}) {}

  template <typename AnyPacks>
  HWY_INLINE Mask Passes(const AnyPacks& packs, size_t at) const {
    if constexpr (AnyPacks::kExtent != Extent::kPoint) return bounds_.Passes(packs, at);
    // A point on the antimeridian or on a pole has other longitudes too.
    const Mask has_others =
        hn::Or(hn::Eq(hn::Abs(packs.Load(CellColumn::kLongitude, at)), Splat(180)),
               hn::Eq(hn::Abs(packs.Load(CellColumn::kLatitude, at)), Splat(90)));
    return hn::And(hn::Or(Surely(packs, at), has_others), packs.Occupied(at));
  }

  HWY_INLINE Mask Surely(const auto& packs, size_t at) const {
    return hn::And(InArc(degrees_.min.x, degrees_.max.x, packs.Load(CellColumn::kLongitude, at)),
                   InArc(degrees_.min.y, degrees_.max.y, packs.Load(CellColumn::kLatitude, at)));
  }

 private:
  Box degrees_;
  BoxTest<false> bounds_;
};

// It measures chords, which settle all but what is within a few micrometres of the edge.
class EarthCircleTest {
 public:
  static constexpr bool kExact = false;

  explicit EarthCircleTest(const Circle& circle)
      : EarthCircleTest(Earth().InGrid(circle.center), Earth().InGrid(circle.radius)) {}

  HWY_INLINE Mask Passes(const auto& packs, size_t at) const { return outer_.Passes(packs, at); }

  template <typename AnyPacks>
  HWY_INLINE Mask Surely(const AnyPacks& packs, size_t at) const {
    // The grid knows only the bounds of a box.
    const double inner = AnyPacks::kExtent == Extent::kBox ? 0 : inner_;
    return hn::Lt(outer_.SquaredDistance(packs, at), Splat(inner * inner));
  }

 private:
  EarthCircleTest(Point center, double chord)
      : outer_(Placed({center, chord + Earth().slack()}), {}),
        inner_(std::max(chord - Earth().slack(), 0.0)) {}

  static Circle Placed(Circle circle) {
    circle.Place(Volume(), {});
    return circle;
  }

  CircleTest<false> outer_;
  double inner_;
};

// From `origin` to the middles of a vector of entities, the shortest way round.
template <bool kWraps, typename AnyPacks>
HWY_INLINE Vector WayTo(const AnyPacks& packs, int axis, size_t at, const Point& origin,
                        const Point& period) {
  Vector middle = packs.Low(axis, at);
  if constexpr (AnyPacks::kExtent == Extent::kBox)
    middle = hn::Mul(hn::Add(middle, packs.High(axis, at)), Splat(0.5));
  const Vector way = hn::Sub(middle, Splat(origin[axis]));
  return kWraps ? ShortestSigned(way, period[axis]) : way;
}

// Of term(axis) over the axes that the entities have.
template <typename AnyPacks>
HWY_INLINE Vector SumOverAxes(const auto& term) {
  const Vector flat = hn::Add(term(0), term(1));
  if constexpr (AnyPacks::kAxes == 3) return hn::Add(flat, term(2));
  return flat;
}

HWY_INLINE Mask NoLanes() { return hn::FirstN(Doubles(), 0); }

// It measures from the middle of the segment to that of a ball round each entity.
template <bool kWraps>
class SegmentTest {
 public:
  static constexpr bool kExact = false;

  SegmentTest(const Segment& segment, Point period, double slack)
      : middle_((segment.center + segment.end) * 0.5),
        half_((segment.end - segment.center) * 0.5),
        inverse_(half_.SquaredLength() > 1e-300 ? 1 / half_.SquaredLength() : 0),
        reach_(segment.ReachTo(1) + slack + 1e-149),
        sure_reach_(2 * segment.radius - reach_),
        period_(period) {
    for (int axis = 0; axis < 3; ++axis)
      room_ = std::min(room_, 0.49 * period[axis] - std::abs(half_[axis]));
  }

  template <typename AnyPacks>
  HWY_INLINE Mask Passes(const AnyPacks& packs, size_t at) const {
    Vector size = packs.Radius(at);
    if constexpr (AnyPacks::kExtent == Extent::kBox) {
      const auto side = [&](int axis) HWY_ATTR {
        return Square(hn::Sub(packs.High(axis, at), packs.Low(axis, at)));
      };
      size = hn::Mul(hn::Sqrt(SumOverAxes<AnyPacks>(side)), Splat(0.5));
    }
    const Vector reach = hn::Add(hn::Mul(size, Splat(1 + kWideMargin)), Splat(reach_));
    Mask passes = hn::Le(SquaredMiss(packs, at), Square(reach));
    // Round a seam, another image than the nearest to the middle may be in reach.
    if constexpr (kWraps) passes = hn::Or(passes, hn::Ge(reach, Splat(room_)));
    return hn::And(passes, packs.Occupied(at));
  }

  HWY_INLINE Mask Surely(const auto& packs, size_t at) const {
    const Vector reach =
        hn::Add(hn::Mul(packs.Radius(at), Splat(1 - kWideMargin)), Splat(sure_reach_));
    return hn::Lt(SquaredMiss(packs, at), Square(hn::Max(reach, Splat(0))));
  }

 private:
  template <typename AnyPacks>
  HWY_INLINE Vector SquaredMiss(const AnyPacks& packs, size_t at) const {
    const auto way = [&](int axis)
                         HWY_ATTR { return WayTo<kWraps>(packs, axis, at, middle_, period_); };
    const Vector dot = SumOverAxes<AnyPacks>(
        [&](int axis) HWY_ATTR { return hn::Mul(way(axis), Splat(half_[axis])); });
    const Vector along = hn::Min(hn::Max(hn::Mul(dot, Splat(inverse_)), Splat(-1)), Splat(1));
    return SumOverAxes<AnyPacks>([&](int axis) HWY_ATTR {
      return Square(hn::Sub(way(axis), hn::Mul(along, Splat(half_[axis]))));
    });
  }

  Point middle_;
  Point half_;
  double inverse_;
  double reach_;
  double sure_reach_;
  Point period_;
  double room_ = kInfinity;
};

template <bool kWraps>
class ConeTest {
 public:
  static constexpr bool kExact = false;

  ConeTest(const Cone& cone, Point period)
      : cone_(cone), squared_limit_(Circle{{}, cone.radius}.SquaredLimit()), period_(period) {}

  HWY_INLINE Mask Passes(const auto& packs, size_t at) const { return Within(packs, at, -1); }
  HWY_INLINE Mask Surely(const auto& packs, size_t at) const { return Within(packs, at, 1); }

 private:
  // With the edge moved a little in, or out.
  template <typename AnyPacks>
  HWY_INLINE Mask Within(const AnyPacks& packs, size_t at, double inward) const {
    const auto way = [&](int axis)
                         HWY_ATTR { return WayTo<kWraps>(packs, axis, at, cone_.center, period_); };
    const Vector squared =
        SumOverAxes<AnyPacks>([&](int axis) HWY_ATTR { return Square(way(axis)); });
    const Vector ahead = SumOverAxes<AnyPacks>(
        [&](int axis) HWY_ATTR { return hn::Mul(way(axis), Splat(cone_.toward[axis])); });
    const Vector least =
        hn::Add(hn::Mul(hn::Sqrt(squared), Splat(cone_.edge.cosine + inward * kWideMargin)),
                Splat(inward * 1e-149));
    return hn::And(hn::Le(squared, Splat(squared_limit_)), hn::Ge(ahead, least));
  }

  Cone cone_;
  double squared_limit_;
  Point period_;
};

// For a range that only its bounds can narrow down.
template <typename Test>
struct BoundsTest : Test {
  static constexpr bool kExact = false;

  HWY_INLINE Mask Surely(const auto& /*packs*/, size_t /*at*/) const { return NoLanes(); }
};

// One of these for each range.

HWY_INLINE auto TestOf(const Segment& segment, const auto& surface) {
  return SegmentTest<std::decay_t<decltype(surface)>::kWraps>(segment, surface.seams().period(),
                                                              surface.slack());
}

HWY_INLINE auto TestOf(const Cone& cone, const auto& surface) {
  return ConeTest<std::decay_t<decltype(surface)>::kWraps>(cone, surface.seams().period());
}

template <typename Surface>
HWY_INLINE auto TestOf(const Polygon& polygon, const Surface& surface) {
  if constexpr (Surface::kCurved) {
    return BoundsTest<EarthBoxTest>{EarthBoxTest(polygon.LooseBox().GrownBy(kWideMargin))};
  } else {
    return BoundsTest<BoxTest<Surface::kWraps>>{
        {surface.seams().Fold(polygon.Bounds(surface)), surface.seams().period(), 1 + kWideMargin}};
  }
}

template <typename Surface>
HWY_INLINE auto TestOf(const BoxRange& range, const Surface& surface) {
  if constexpr (Surface::kCurved) {
    return EarthBoxTest(range.box);
  } else {
    return BoxTest<Surface::kWraps>(surface.seams().Fold(range.box), surface.seams().period());
  }
}

template <typename Surface>
HWY_INLINE auto TestOf(const Circle& circle, const Surface& surface) {
  if constexpr (Surface::kCurved) {
    return EarthCircleTest(circle);
  } else {
    return CircleTest<Surface::kWraps>(circle, surface.seams().period());
  }
}

}  // namespace nearfield::server::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
