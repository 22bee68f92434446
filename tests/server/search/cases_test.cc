// Small worlds with known answers, among them faults that other spatial systems have shipped.

#include <cmath>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

const WorldSettings kFlat = {
    .bounds = Box{{0, 0}, {100, 100}}, .cell_size = 10, .id_type = IdType::kString};
const WorldSettings kTorus = {kFlat.bounds, /*wrap=*/true, 10, IdType::kString};

Question InBox(double x0, double y0, double x1, double y1) {
  return {.shape = RangeKind::kBox, .box = {{x0, y0}, {x1, y1}}};
}
Question InCircle(double x, double y, double radius) {
  return {.center = {x, y}, .radius = radius};
}
Question Around(const char* id, double radius) {
  return {.around = Id{.text = id}, .radius = radius};
}

TEST(Cases, EdgesCount) {
  const TestWorld world({Box{{0, 0}, {50, 50}}, false, 10, IdType::kString});
  world.Put({{"A", At(10, 9)}, {"B", At(20, 15)}, {"C", At(20, 20)}, {"D", At(30, 50)}});
  EXPECT_THAT(world.Ids(InBox(10, 10, 20, 20)), ElementsAre("B", "C"));
  world.Put({{"A", At(3, 4)}, {"B", At(3, 4.001)}});
  EXPECT_THAT(world.Ids(InCircle(0, 0, 5)), ElementsAre("A"));
}

TEST(Cases, AReportedDistanceAsARadiusFindsTheEntity) {
  const TestWorld world(kFlat);
  world.Put({{"A", At(2, 3)}, {"O", At(0, 0)}});
  const double distance = Ask(world->Read(), Around("O", 9), {{.distance = true}})->at(0).distance;
  EXPECT_EQ(distance, 3.605551275463989);
  EXPECT_THAT(world.Ids(InCircle(0, 0, distance)), ElementsAre("A", "O"));
  EXPECT_THAT(world.Ids(InCircle(0, 0, std::nextafter(distance, 0))), ElementsAre("O"));
  EXPECT_THAT(world.Ids({.shape = RangeKind::kNearest, .radius = distance, .k = 2}),
              ElementsAre("O", "A"));
  EXPECT_THAT(NeighborsIn(world->Read(), {.radius = distance}).at("O"), ElementsAre("A"));
}

// The squares are 2^52 + 1 and 2^52, and the root of each is 2^26.
TEST(Cases, EqualDistancesGoToTheLowerIdThoughTheirSquaresDiffer) {
  const TestWorld world(kFlat);
  world.Put({{"A", At(0x1p26, 1)}, {"B", At(0x1p26, 0)}});
  EXPECT_THAT(world.Ids({.shape = RangeKind::kNearest, .k = 1}), ElementsAre("A"));
  EXPECT_THAT(NamesOf(*Ask(world->Read(), InCircle(0, 0, 1e9), {.order = Order::kDistance})),
              ElementsAre("A", "B"));
}

TEST(Cases, AQueryOneCellThickFindsEachEntityOnce) {
  const TestWorld world(kFlat);
  world.Put({{"A", At(15, 15)}});
  EXPECT_THAT(world.Ids(InBox(12, 12, 28, 18)), ElementsAre("A"));
  world.Put({{"A", At(15, 25)}});
  EXPECT_THAT(world.Ids(InBox(12, 12, 18, 38)), ElementsAre("A"));
}

TEST(Cases, TheFirstCellAndIdZeroAreOrdinary) {
  for (const Name& id : {Name("A"), Name(0), Name(UINT64_MAX)}) {
    const TestWorld world(
        {kFlat.bounds, false, 10, id.text.empty() ? IdType::kInt : IdType::kString});
    world.Put({{id, At(1, 1)}});
    world.Put({{id, At(55, 55)}});
    EXPECT_THAT(world.Ids(InBox(0, 0, 100, 100)), ElementsAre(id));
    EXPECT_THAT(world.Remove({id, id}), ElementsAre(id));
    EXPECT_THAT(world.Ids(InBox(0, 0, 100, 100)), IsEmpty());
  }
}

TEST(Cases, InteriorCellsAreSearched) {
  const TestWorld world({.bounds = kFlat.bounds, .cell_size = 10});
  Names all;
  for (int i = 0; i < 100; ++i) {
    world.Put({{all.emplace_back(i), At(i % 10 * 10 + 5, std::floor(i / 10.0) * 10 + 5)}});
  }
  EXPECT_EQ(world.Ids(InBox(1, 1, 99, 99)), all);
}

TEST(Cases, AHugeRangeCostsOnlyItsOccupiedCells) {
  const TestWorld world(kFlat);
  world.Put({{"A", At(1, 1)}, {"B", At(99, 99)}});
  EXPECT_THAT(world.Ids(InCircle(1, 1, 2)), ElementsAre("A"));
  for (const double radius : {1e6, 1e300, kInfinity}) {
    EXPECT_THAT(world.Ids(InCircle(1, 1, radius)), ElementsAre("A", "B"));
    EXPECT_THAT(world.Ids(InBox(-radius, -radius, radius, radius)), ElementsAre("A", "B"));
  }
}

TEST(Cases, ARadiusWiderThanATorusFindsEachEntityOnce) {
  const TestWorld world(kTorus);
  world.Put({{"A", At(10, 10)}, {"B", At(60, 60)}, {"C", At(99, 1)}});
  EXPECT_THAT(world.Ids(Around("A", 100)), ElementsAre("B", "C"));
  EXPECT_THAT(NeighborsIn(world->Read(), {.radius = 100, .order = Order::kId}).at("A"),
              ElementsAre("B", "C"));
}

TEST(Cases, RoundingAtTheSeamStaysInBounds) {
  const TestWorld world(kTorus);
  for (const double x : {-1e-17, 100.0, -100.0, 1e15, std::nextafter(100.0, 0.0), -5e-324}) {
    world.Put({{"A", At(x, 50)}});
    EXPECT_GE(world.All()[0].position.min.x, 0) << x;
    EXPECT_LT(world.All()[0].position.min.x, 100) << x;
    EXPECT_THAT(world.Ids(InCircle(0, 50, 1)), ElementsAre("A")) << x;
  }
}

TEST(Cases, AroundLeavesOutTheCenterByIdNotByPlace) {
  const TestWorld world(kFlat);
  world.Put({{"A", At(5, 5)}, {"B", At(5, 5)}, {"C", At(5, 5)}});
  EXPECT_THAT(world.Ids(Around("A", 0)), ElementsAre("B", "C"));
}

TEST(Cases, TheFilterAppliesBeforeK) {
  const TestWorld world(kFlat);
  for (int i = 0; i < 20; ++i) world.Put({{std::to_string(i).c_str(), At(50 + i * 0.1, 50), 1}});
  world.Put({{"Z", At(90, 90), 2}});
  EXPECT_THAT(
      world.Ids({.shape = RangeKind::kNearest, .center = {50, 50}, .k = 1, .filter = {.any = 2}}),
      ElementsAre("Z"));
}

TEST(Cases, ABoxThatChangesSizeIsFoundAsItIs) {
  const TestWorld world(kFlat);
  for (const double corner : {45.0, 35.0, 45.0, 30.0, 1e15}) {
    world.Put({{"A", Box{{30, 30}, {corner, corner}}}});
    EXPECT_THAT(world.Ids(InBox(40, 40, 60, 60)), SizeIs(corner >= 40 ? 1 : 0)) << corner;
  }
}

TEST(Cases, GroupsApplyInOrder) {
  const TestWorld world(kFlat);
  const Outcome outcome = world.Apply(BatchBuilder()
                                          .Put({{"A", At(1, 1)}, {"B", At(2, 2), 0}})
                                          .Remove({"A"})
                                          .Put({{"A", At(3, 3)}, {"B", At(4, 4)}}, true)
                                          .Build());
  EXPECT_THAT(NamesOf(outcome.removed), ElementsAre("A"));
  EXPECT_THAT(NamesOf(outcome.absent), ElementsAre("A"));
  EXPECT_THAT(world.All(), ElementsAre(Entity{"B", At(4, 4)}));
}

// A slot's hint has 16 bits.
TEST(Cases, ACellMayHoldMoreThan65536Entities) {
  const TestWorld world;
  std::vector<Change> crowd;
  Names odd;
  for (int i = 0; i < 70'000; ++i) {
    crowd.push_back({i, At(1, 1), i});
    if (i % 2 == 1) odd.emplace_back(i);
  }
  world.Put(crowd);
  EXPECT_EQ(world.Remove(odd), odd);
  const Entities left = world.All();
  ASSERT_THAT(left, SizeIs(35'000));
  for (int i = 0; i < 35'000; ++i) ASSERT_EQ(left[i], (Entity{2 * i, At(1, 1), 2U * i}));
}

}  // namespace
}  // namespace nearfield::server
