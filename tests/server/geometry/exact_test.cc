// Segments, cones, polygons, outlines and overlaps in flat spaces, against exact arithmetic.
//
// The numbers are small multiples of one unit, so very many cases lie on an edge or a corner. With
// a unit of 0.1 they lie a rounding error beside one instead.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "gtest/gtest.h"
#include "tests/server/geometry/rational.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

using rational::Figure;
using Exact = rational::Number;

constexpr int kWorldSide = 12;
constexpr double kTolerance = 1e-9;

struct Arrangement {
  const char* name;
  SpaceKind space;
  bool wraps;
  double unit;

  friend void PrintTo(const Arrangement& layout, std::ostream* out) { *out << layout.name; }
};

class InRationals : public testing::TestWithParam<Arrangement> {
 protected:
  InRationals() {
    for (int id = 0; id < 48; ++id) {
      Change row = {
          .id = id, .position = Box::At(AnyPoint()), .radius = id % 4 == 1 ? Steps(1, 3) : 0};
      if (id % 4 >= 2 && !wraps_)
        row.position->max = row.position->min + Point{Steps(0, 3), Steps(0, 3), Height(0, 3)};
      if (id % 8 == 3 && !wraps_ && !volume_) row.outline = AnyOutline();
      world_.Put({row});
    }
    entities_ = world_.All();
  }

  double Steps(int least, int most) {
    return GetParam().unit * std::uniform_int_distribution(least, most)(random_);
  }
  double Height(int least, int most) { return volume_ ? Steps(least, most) : 0; }
  Point AnyPoint() { return {Steps(0, kWorldSide - 1), Steps(0, kWorldSide - 1), Height(0, 3)}; }

  SharedOutline AnyOutline() {
    const Point corner = AnyPoint();
    std::vector<std::vector<Vertex>> rings(1 + random_() % 2);
    for (auto& ring : rings) {
      for (size_t count = 4 + random_() % 7; count > 0; --count)
        ring.push_back({corner.x + Steps(-3, 3), corner.y + Steps(-3, 3)});
    }
    return OutlineOf(rings);
  }

  // The least of measure(figure), over the entity's images.
  Exact Least(const Entity& entity, auto measure) const {
    std::optional<Exact> least;
    const int turns = wraps_ ? 1 : 0;
    for (int x = -turns; x <= turns; ++x) {
      for (int y = -turns; y <= turns; ++y) {
        const Exact value =
            measure(Figure::Of(entity.position, entity.rings, {x * kWorldSide, y * kWorldSide, 0}));
        if (!least || value < *least) least = value;
      }
    }
    return *least;
  }

  double DistanceTo(const Entity& entity, Point point) const {
    const Figure spot = Figure::Of(Box::At(point), {}, {});
    return std::sqrt(Least(entity, [&](const Figure& figure) { return SquaredGap(figure, spot); })
                         .get_d()) -
           entity.position.radius;
  }

  // A test that goes by a rounded distance may differ from the exact one by rounding.
  static testing::AssertionResult Agrees(bool found, const Exact& squared_gap, const Exact& reach) {
    const bool is_near = reach > 0 &&
                         std::abs(std::sqrt(squared_gap.get_d()) - reach.get_d()) < kTolerance &&
                         GetParam().unit != 1;
    if (is_near || found == (squared_gap <= reach * reach)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "found is " << found << " at "
                                       << std::sqrt(squared_gap.get_d()) << " of " << reach.get_d();
  }

  void CheckTouch(const Question& segment, const Entity& entity, const Entity& hit) const {
    const Point way = segment.way - segment.center;
    const Point place = segment.center + way * hit.fraction;
    if (hit.fraction == 0) {
      ASSERT_LE(DistanceTo(entity, place), segment.radius + kTolerance);
      return;
    }
    // It is no nearer before, and the point and the normal lead from the entity to where it is
    // then.
    const rational::Edge before = {rational::Exactly(segment.center), rational::Exactly(place)};
    const double gap = std::sqrt(
        Least(entity, [&](const Figure& figure) { return SquaredGap(before, figure); }).get_d());
    ASSERT_NEAR(gap, segment.radius + entity.position.radius, kTolerance);
    if (segment.radius + entity.position.radius == 0 && hit.fraction > 1e-6) {
      const rational::Edge short_of = {
          before.first,
          rational::Along({before.first, rational::Exactly(segment.way)}, hit.fraction - 1e-6)};
      ASSERT_TRUE(GetParam().unit != 1 || Least(entity, [&](const Figure& figure) {
                                            return SquaredGap(short_of, figure);
                                          }) > 0);
    }
    ASSERT_NEAR(hit.normal.Length(), 1, kTolerance);
    ASSERT_LE(hit.normal.Dot(way), 1e-6);
    ASSERT_NEAR(DistanceTo(entity, hit.touch), 0, kTolerance);
    const Point off = hit.touch + hit.normal * segment.radius - place;
    ASSERT_NEAR(Point({std::remainder(off.x, kWorldSide), std::remainder(off.y, kWorldSide), off.z})
                    .Length(),
                0, kTolerance);
  }

  std::mt19937_64 random_{1};
  const bool volume_ = GetParam().space == SpaceKind::kVolume;
  const bool wraps_ = GetParam().wraps;
  const TestWorld world_{{.bounds = Box{{0, 0, 0}, {kWorldSide, kWorldSide, volume_ ? 4.0 : 0}},
                          .wrap = wraps_ && !volume_,
                          .cell_size = 2 * GetParam().unit,
                          .space_kind = GetParam().space,
                          .wrap_axes = static_cast<Axes>(wraps_ && volume_ ? 0b11 : 0)}};
  Entities entities_;
};

TEST_P(InRationals, ASegmentHitsWhatItTouchesWhereItFirstDoes) {
  for (int query = 0; query < (wraps_ ? 40 : 100); ++query) {
    Question segment = {
        .shape = RangeKind::kSegment, .center = AnyPoint(), .radius = query % 2 * Steps(0, 2)};
    segment.way = segment.center +
                  Point{Steps(-8, 8), Steps(-8, 8), Height(-3, 3)} * (query % 20 == 0 ? 0 : 1);
    const Entities hits =
        *Ask(world_->Read(), segment, {{.fraction = true, .touch = true}, Order::kFraction});
    ASSERT_TRUE(std::ranges::is_sorted(
        hits, {}, [](const Entity& hit) { return std::pair(hit.fraction, hit.id); }));
    const rational::Edge exact = {rational::Exactly(segment.center),
                                  rational::Exactly(segment.way)};
    for (const Entity& entity : entities_) {
      SCOPED_TRACE(testing::Message() << "query " << query << ", entity " << entity);
      const Exact reach = Exact(segment.radius) + entity.position.radius;
      const auto hit = std::ranges::find(hits, entity.id, &Entity::id);
      ASSERT_EQ(hit != hits.end(), Least(entity, [&](const Figure& figure) {
                                     return SquaredGap(exact, figure);
                                   }) <= reach * reach);
      if (hit == hits.end()) continue;
      ASSERT_NO_FATAL_FAILURE(CheckTouch(segment, entity, *hit));
    }
  }
}

TEST_P(InRationals, APolygonHoldsWhatTouchesIt) {
  for (int query = 0; query < (wraps_ ? 6 : 25); ++query) {
    const double low = Height(0, 3);
    const Question polygon = {.shape = RangeKind::kPolygon,
                              .box = {{0, 0, low}, {0, 0, low + Height(0, 1)}},
                              .polygon = AnyOutline()};
    const Figure exact = Figure::Of(polygon.box, polygon.polygon->rings(), {});
    const Names found = world_.Ids(polygon);
    for (const Entity& entity : entities_) {
      const Exact gap = Least(entity, [&](const Figure& figure) -> Exact {
        const Exact above = std::max<Exact>(
            {Exact(figure.min[2] - exact.max[2]), Exact(exact.min[2] - figure.max[2]), Exact(0)});
        return SquaredGap(exact, figure) + above * above;
      });
      ASSERT_TRUE(Agrees(std::ranges::binary_search(found, entity.id), gap, entity.position.radius))
          << "query " << query << ", entity " << entity;
    }
  }
}

TEST_P(InRationals, BoxesAndCirclesFindOutlinesByTheirEdges) {
  for (int query = 0; query < 60; ++query) {
    const Point corner = AnyPoint();
    const Box box = {corner, corner + Point{Steps(0, 2), Steps(0, 2), Height(0, 1)} * (query % 2)};
    const Names touching = world_.Ids({.shape = RangeKind::kBox, .box = box});
    const Names holding = world_.Ids({.center = corner, .radius = 0});
    const Entities measured =
        *Ask(world_->Read(), {.center = corner}, {{.distance = true, .offset = true}, Order::kId});
    for (size_t row = 0; row < entities_.size(); ++row) {
      const Entity& entity = entities_[row];
      SCOPED_TRACE(testing::Message() << "query " << query << ", entity " << entity);
      const auto gap = [&](const Box& to) {
        return Least(entity, [&](const Figure& figure) {
          return SquaredGap(figure, Figure::Of(to, {}, {}));
        });
      };
      ASSERT_TRUE(Agrees(std::ranges::binary_search(touching, entity.id), gap(box),
                         entity.position.radius));
      ASSERT_TRUE(Agrees(std::ranges::binary_search(holding, entity.id), gap(Box::At(corner)),
                         entity.position.radius));
      ASSERT_NEAR(measured[row].distance, std::max(DistanceTo(entity, corner), 0.0), kTolerance);
      ASSERT_LE(DistanceTo(entity, corner + measured[row].offset), kTolerance);
    }
  }
}

TEST_P(InRationals, AConeHoldsTheMiddlesWithinItsAngle) {
  for (int query = 0; query < 300; ++query) {
    Question cone = {.shape = RangeKind::kCone,
                     .center = AnyPoint(),
                     .radius = Steps(0, 5),
                     .degrees = 15.0 * (random_() % 25)};
    while (cone.way == Point()) cone.way = {Steps(-2, 2), Steps(-2, 2), Height(-1, 1)};
    const Names found = world_.Ids(cone);
    for (const Entity& entity : entities_) {
      Point way = entity.position.Center() - cone.center;
      if (wraps_)
        way = {std::remainder(way.x, kWorldSide), std::remainder(way.y, kWorldSide), way.z};
      const auto wide = [&](int a, int b) {
        return static_cast<long double>(way[a]) * cone.way[b];
      };
      const long double aside =
          std::hypot(wide(0, 1) - wide(1, 0), wide(1, 2) - wide(2, 1), wide(2, 0) - wide(0, 2));
      const long double beyond = std::atan2(aside, wide(0, 0) + wide(1, 1) + wide(2, 2) + 0) -
                                 cone.degrees * std::numbers::pi_v<long double> / 360;
      if (beyond > 1e-17 && beyond < 1e-14) continue;
      ASSERT_EQ(std::ranges::binary_search(found, entity.id),
                beyond <= 1e-17 && way.Length() <= cone.radius)
          << "query " << query << ", entity " << entity;
    }
  }
}

TEST_P(InRationals, OverlapsAreThePairsWithinTheMargin) {
  const std::array margins = {0.0, GetParam().unit, 2.5 * GetParam().unit};
  std::vector<Pairs> found;
  found.reserve(margins.size());
  for (const double margin : margins)
    found.push_back(OverlapsIn(world_->Read(), {.margin = margin, .order = Order::kId}));
  for (const Entity& a : entities_) {
    const Figure first = Figure::Of(a.position, a.rings, {});
    for (const Entity& b : entities_) {
      if (a.id >= b.id) continue;
      const Exact gap = Least(b, [&](const Figure& figure) { return SquaredGap(first, figure); });
      for (size_t i = 0; i < margins.size(); ++i) {
        const Exact reach = Exact(margins[i]) + a.position.radius + b.position.radius;
        ASSERT_TRUE(Agrees(std::ranges::binary_search(found[i], std::pair(a.id, b.id)), gap, reach))
            << a << " and " << b;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    In, InRationals,
    testing::Values(Arrangement{"Plane", SpaceKind::kPlane, false, 1},
                    Arrangement{"PlaneOfTenths", SpaceKind::kPlane, false, 0.1},
                    Arrangement{"WrappingPlane", SpaceKind::kPlane, true, 1},
                    Arrangement{"Volume", SpaceKind::kVolume, false, 1},
                    Arrangement{"VolumeOfTenths", SpaceKind::kVolume, false, 0.1},
                    Arrangement{"WrappingVolume", SpaceKind::kVolume, true, 1}));

// Its tree has several levels, and leaves that span rings.
// Whole numbers make the products exact, and put many points on edges and on the borders of strips.
TEST(AnOutline, OfManyPartsInNoOrderHoldsWhatOneOfThemDoes) {
  std::mt19937_64 random(1);
  for (const int across : {1, 2, 30}) {
    std::vector<std::vector<Vertex>> rings;
    for (int part = 0; part < across * across; ++part) {
      const int row = part / across;
      const Point middle = {part % across * 40.0, row * 40.0};
      rings.emplace_back();
      for (Point corner = {16, 0}; rings.back().size() < 16; corner = {-corner.y, corner.x}) {
        for (const double step : {0.0, 0.25, 0.5, 0.75}) {
          const Point at = middle + corner + (Point{-corner.y, corner.x} - corner) * step;
          rings.back().push_back({at.x, at.y});
        }
      }
    }
    std::ranges::shuffle(rings, random);
    const SharedOutline diamonds = OutlineOf(rings);
    for (int query = 0; query < 5000; ++query) {
      const auto any = [&] { return static_cast<double>(random() % (40UL * across)) - 20; };
      const Point point = {any(), any()};
      const double steps =
          std::abs(std::remainder(point.x, 40)) + std::abs(std::remainder(point.y, 40));
      ASSERT_EQ(diamonds->Holds(point), steps <= 16) << point.x << "," << point.y;
    }
  }
}

TEST(AnOutline, OfThousandsOfEdgesHoldsWhatARayThroughAllOfThemSays) {
  std::mt19937_64 random(1);
  const auto step = [&](int most) {
    return static_cast<double>(std::uniform_int_distribution(-most, most)(random));
  };
  std::vector<std::vector<Vertex>> rings(60);
  for (auto& ring : rings) {
    ring.push_back({step(40), step(40)});
    for (size_t count = 3 + random() % 60; count > 0; --count)
      ring.push_back({ring.back().x + step(3), ring.back().y + step(3)});
  }
  const SharedOutline outline = OutlineOf(rings);
  const Figure exact = Figure::Of({}, outline->rings(), {});
  for (int query = 0; query < 60; ++query) {
    const Point point = {step(50), step(50)};
    const Exact gap = SquaredGap(exact, Figure::Of(Box::At(point), {}, {}));
    ASSERT_EQ(outline->Holds(point), gap == 0) << point.x << "," << point.y;
    ASSERT_NEAR(outline->MeasureFrom(point).distance, std::sqrt(gap.get_d()), kTolerance);
  }
}

}  // namespace
}  // namespace nearfield::server
