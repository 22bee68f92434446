// Segments, cones, polygons and outlines on small worlds. The first five are faults that other
// spatial systems have shipped.

#include <optional>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Both with the polygon as a range and with it as an entity.
bool PolygonHolds(const SharedOutline& polygon, Point point) {
  const TestWorld points;
  points.Put({{1, Box::At(point)}});
  const TestWorld zones;
  zones.Put({{.id = 1, .outline = polygon}});
  const Names found = points.Ids({.shape = RangeKind::kPolygon, .polygon = polygon});
  EXPECT_EQ(zones.Ids({.center = point, .radius = 0}), found);
  return !found.empty();
}

std::optional<Entity> HitOf(const Change& entity, Point start, Point end, double radius = 0) {
  const TestWorld world;
  world.Put({entity});
  const Question segment = {
      .shape = RangeKind::kSegment, .center = start, .radius = radius, .way = end};
  const Entities hits = *Ask(world->Read(), segment, {{.fraction = true, .touch = true}});
  return hits.empty() ? std::nullopt : std::optional(hits[0]);
}

std::optional<double> FractionAtBox(Point start, Point end) {
  const std::optional<Entity> hit = HitOf({1, Box{{2, 2}, {6, 6}}}, start, end);
  return hit ? std::optional(hit->fraction) : std::nullopt;
}

TEST(Ranges, AHoleIsOutsideButItsEdgeIsNot) {
  const SharedOutline frame =
      OutlineOf({{{0, 0}, {10, 0}, {10, 10}, {0, 10}}, {{3, 3}, {7, 3}, {7, 7}, {3, 7}}});
  EXPECT_TRUE(PolygonHolds(frame, {1, 1}));
  EXPECT_FALSE(PolygonHolds(frame, {5, 5}));
  EXPECT_TRUE(PolygonHolds(frame, {3, 5}));
}

TEST(Ranges, APolygonHoldsItsBoundary) {
  const SharedOutline diamond = OutlineOf({{{6, 0}, {0, 6}, {-6, 0}, {0, -6}}});
  EXPECT_TRUE(PolygonHolds(diamond, {-6, 0}));
  EXPECT_TRUE(PolygonHolds(diamond, {3, 3}));
  EXPECT_FALSE(PolygonHolds(diamond, {4, 4}));
  EXPECT_FALSE(PolygonHolds(diamond, {-5, 6}));
}

TEST(Ranges, ASegmentHitsAlongAnEdgeAndThroughACornerButNotBeside) {
  EXPECT_EQ(FractionAtBox({0, 2}, {8, 2}), 0.25);
  EXPECT_EQ(FractionAtBox({1, 0}, {1, 8}), std::nullopt);
  EXPECT_EQ(FractionAtBox({0, 4}, {4, 0}), 0.5);
}

TEST(Ranges, ASegmentFromInsideHitsAtOnceAndOneOfNoLengthIsAPoint) {
  EXPECT_EQ(FractionAtBox({3, 3}, {9, 3}), 0);
  EXPECT_EQ(FractionAtBox({3, 3}, {3, 3}), 0);
  EXPECT_EQ(FractionAtBox({0, 0}, {0, 0}), std::nullopt);
}

TEST(Ranges, AConeMayBeWiderThanAHalfPlane) {
  const TestWorld world({.id_type = IdType::kString});
  world.Put(
      {{"A", At(5, 0)}, {"B", At(-1, 5)}, {"C", At(-5, 1)}, {"D", At(0, 0)}, {"E", At(-5, 0)}});
  const auto within = [&](double degrees) {
    return world.Ids({.shape = RangeKind::kCone, .radius = 10, .way = {1, 0}, .degrees = degrees});
  };
  EXPECT_THAT(within(90), ElementsAre("A", "D"));
  EXPECT_THAT(within(270), ElementsAre("A", "B", "D"));
  EXPECT_THAT(within(360), ElementsAre("A", "B", "C", "D", "E"));
}

TEST(Ranges, AHitHasItsPointAndNormal) {
  const Entity wall = *HitOf({1, Box{{2, 2}, {6, 6}}}, {4, 10}, {4, 2}, 1);
  EXPECT_EQ(wall.fraction, 0.375);
  EXPECT_EQ(wall.touch, (Point{4, 6}));
  EXPECT_EQ(wall.normal, (Point{0, 1}));
  const Entity ball = *HitOf({.id = 1, .position = At(8, 3), .radius = 5}, {0, 0}, {8, 0});
  EXPECT_EQ(ball.fraction, 0.5);
  EXPECT_EQ(ball.touch, (Point{4, 0}));
  EXPECT_NEAR((ball.normal - Point{-0.8, -0.6}).Length(), 0, 1e-15);
}

// 300 by 300, and 2 apart.
std::vector<Change> SquareOfRows(double radius) {
  std::vector<Change> rows;
  for (int y = 0; y < 600; y += 2) {
    for (int x = 0; x < 600; x += 2)
      rows.push_back({.id = rows.size(), .position = At(x, y), .radius = radius});
  }
  return rows;
}

TEST(Ranges, TheFirstHitOfALongRayCostsOnlyTheWayThere) {
  const TestWorld world({.cell_size = 10});
  world.Put(SquareOfRows(/*radius=*/0.5));
  const auto is_answered_within = [&](uint32_t k, size_t work) {
    EntityTable table;
    WorkBudget budget(work);
    const auto entered = world->Read().Enter();
    world->Read().Search({Segment{{-5, -5}, {1e12, 1e12}, 0, k}}, {.order = Order::kFraction},
                         1 << 20, budget, table);
    EXPECT_EQ(table.size(), k == 0 ? 300 : k);
    return !budget.spent();
  };
  EXPECT_TRUE(is_answered_within(1, 1000));
  EXPECT_TRUE(is_answered_within(0, 45'000)) << "its bounding box holds 90,000";
}

// In the units of a budget, which count cells and entities.
bool TakesLessWork(const TestWorld& world, const Query& query, size_t work) {
  EntityTable table;
  WorkBudget budget(work);
  const auto entered = world->Read().Enter();
  EXPECT_EQ(world->Read().Search(query, {}, 1 << 20, budget, table).count, 1);
  return !budget.spent();
}

TEST(Ranges, NeitherAFarStartNorAFarEndMakesASearchReadTheWorld) {
  const TestWorld world({.cell_size = 8});
  world.Put(SquareOfRows(/*radius=*/0));
  EXPECT_TRUE(TakesLessWork(world, {Segment{{301, 300}, {1e15, 300}, 0.5, 1}}, 2000));
  for (const Point far : {Point{3000, 300}, Point{-5e4, -5e4}})
    EXPECT_TRUE(TakesLessWork(world, {Nearest{{far, kInfinity}, 1}}, 90'000)) << far.x;
}

TEST(Ranges, LongBordersOnTheEarthOverlapByTheGapBetweenThem) {
  constexpr double kMetre = 1 / 111'195.08;
  const TestWorld world({.space_kind = SpaceKind::kEarth});
  world.Put({{.id = 1, .outline = OutlineOf({{{0, 44}, {10, 44}, {10, 45}, {0, 45}}})}});
  world.Put({{.id = 2, .outline = OutlineOf({{{1, 45 + kMetre}, {9, 45 + kMetre}, {5, 46}}})}});
  world.Put({{3, Box{{-170, 43}, {170, 44 - 10 * kMetre}}}});
  EXPECT_THAT(OverlapsIn(world->Read(), {.margin = 0.995}), IsEmpty());
  EXPECT_EQ(OverlapsIn(world->Read(), {.margin = 1.005}), Pairs({{1, 2}}));
  EXPECT_EQ(OverlapsIn(world->Read(), {.margin = 9.98}), Pairs({{1, 2}}));
  EXPECT_EQ(OverlapsIn(world->Read(), {.margin = 10.02, .order = Order::kId}),
            Pairs({{1, 2}, {1, 3}}));
}

TEST(Ranges, OutlinesAndPolygonsMayCrossTheAntimeridian) {
  const SharedOutline islands = OutlineOf({{{175, -20}, {185, -20}, {175, -10}}});
  const TestWorld world({.space_kind = SpaceKind::kEarth});
  world.Put({{.id = 1, .outline = islands}});
  world.Put({{2, At(-178, -19)}, {3, At(-178, -11)}, {4, At(176, -12)}});
  EXPECT_THAT(world.Ids({.shape = RangeKind::kPolygon, .polygon = islands}), ElementsAre(1, 2, 4));
  EXPECT_THAT(world.Ids({.center = {-177, -19}, .radius = 0}), ElementsAre(1));
  EXPECT_THAT(world.Ids({.center = {-177, -11}, .radius = 0}), IsEmpty());
  EXPECT_THAT(OverlapsIn(world->Read(), {.order = Order::kId}),
              ElementsAre(std::pair<Name, Name>(1, 2), std::pair<Name, Name>(1, 4)));
}

TEST(Ranges, AMoveMakesAnOutlineAPoint) {
  const TestWorld world;
  world.Put({{.id = 1, .outline = OutlineOf({{{0, 0}, {4, 0}, {0, 4}}})}});
  EXPECT_THAT(world.All()[0].rings.points,
              ElementsAre(Vertex{0, 0}, Vertex{4, 0}, Vertex{0, 4}, Vertex{0, 0}));
  world.Put({{1, At(9, 9)}});
  EXPECT_EQ(world.All()[0], (Entity{1, At(9, 9)}));
}

}  // namespace
}  // namespace nearfield::server
