// What is particular to volumes, single seams, the Earth, balls and lifetimes, on small worlds. The
// first five are faults that other spatial systems have shipped.

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;

TestWorld WorldIn(SpaceKind space) {
  return TestWorld({.id_type = IdType::kString, .space_kind = space});
}

Entities Measured(const TestWorld& world, const Question& question) {
  return *Ask(world->Read(), question, {{.distance = true, .offset = true}, Order::kDistance});
}

Names InBox(const TestWorld& world, const Box& box) {
  return world.Ids({.shape = RangeKind::kBox, .box = box});
}

TEST(Spaces, AReportedDistanceAsARadiusFindsTheEntity) {
  for (const SpaceKind space : {SpaceKind::kPlane, SpaceKind::kVolume, SpaceKind::kEarth}) {
    const TestWorld world = WorldIn(space);
    world.Put({{"A", At(2, 3)}});
    EXPECT_THAT(world.Ids({.radius = Measured(world, {})[0].distance}), ElementsAre("A"));
  }
}

TEST(Spaces, TheNearestMayLieAcrossTheAntimeridian) {
  const TestWorld world = WorldIn(SpaceKind::kEarth);
  world.Put({{"A", At(-179.8, 50)}, {"B", At(178, 50)}});
  const Entities nearest =
      Measured(world, {.shape = RangeKind::kNearest, .center = {179.9, 50}, .k = 2});
  ASSERT_THAT(NamesOf(nearest), ElementsAre("A", "B"));
  EXPECT_NEAR(nearest[0].distance, 21'442, 0.5);
  EXPECT_NEAR(nearest[1].distance, 135'799, 0.5);
  EXPECT_NEAR(nearest[0].offset.x, 21'442, 1);
  EXPECT_THAT(world.Ids({.center = {179.9, 50}, .radius = 50'000}), ElementsAre("A"));
}

TEST(Spaces, ACircleReachesOverThePole) {
  const TestWorld world = WorldIn(SpaceKind::kEarth);
  world.Put({{"A", At(-170, 89.5)}, {"B", At(10, 87)}});
  const Entities found = Measured(world, {.center = {10, 89.5}, .radius = 200'000});
  ASSERT_THAT(NamesOf(found), ElementsAre("A"));
  EXPECT_NEAR(found[0].distance, 111'195, 0.5);
}

TEST(Spaces, OneAxisMayWrapAlone) {
  const TestWorld world(
      {.bounds = Box{{0, 0}, {10, 10}}, .id_type = IdType::kString, .wrap_axes = 0b01});
  world.Put({{"A", At(0.5, 0.5)}, {"B", At(9.5, 0.5)}, {"C", At(0.5, 9.5)}});
  EXPECT_THAT(world.Ids({.around = Id{.text = "A"}, .radius = 1.5}), ElementsAre("B"));
}

TEST(Spaces, FloorsOfABuildingAreApart) {
  const TestWorld world = WorldIn(SpaceKind::kVolume);
  world.Put({{"A", At(0, 0, 0)}, {"B", At(0, 0, 30)}, {"C", At(3, 4, 0)}});
  EXPECT_THAT(world.Ids({.around = Id{.text = "A"}, .radius = 5}), ElementsAre("C"));
}

TEST(Spaces, APoleAndTheAntimeridianAreOnePlaceUnderAnyLongitude) {
  const TestWorld world = WorldIn(SpaceKind::kEarth);
  world.Put(
      {{"east", At(180, 10)}, {"pole", At(77, 90)}, {"west", At(-180, 10)}, {"wound", At(350, 0)}});
  EXPECT_THAT(InBox(world, {{170, 0}, {180, 20}}), ElementsAre("east", "west"));
  EXPECT_THAT(InBox(world, {{-180, 0}, {-170, 20}}), ElementsAre("east", "west"));
  EXPECT_THAT(InBox(world, {{-30, 80}, {-20, 90}}), ElementsAre("pole"));
  EXPECT_THAT(InBox(world, {{-11, -1}, {-9, 1}}), ElementsAre("wound"));
  EXPECT_THAT(InBox(world, Box::Everything()), testing::SizeIs(4));
  EXPECT_THAT(world.Ids({.center = {-180, 10}, .radius = 0}), ElementsAre("east", "west"));
  EXPECT_THAT(world.Ids({.center = {-5, 90}, .radius = 0}), ElementsAre("pole"));
  EXPECT_EQ(world.All().back().position.min.x, -10);
}

TEST(Balls, AMoveKeepsTheRadiusAndABoxEndsIt) {
  const TestWorld world;
  world.Put({{.id = 1, .position = At(0, 0), .radius = 2}});
  world.Put({{1, At(1000, 0)}});
  EXPECT_EQ(world.All()[0].position, Shape(At(1000, 0), 2));
  EXPECT_EQ(Measured(world, {.center = {1005, 0}})[0].distance, 3);
  world.Put({{1, Box{{0, 0}, {4, 2}}}});
  EXPECT_EQ(world.All()[0].position, Shape(Box{{0, 0}, {4, 2}}));
  world.Put({{.id = 1, .radius = 3}});
  EXPECT_EQ(world.All()[0].position, Shape(At(2, 1), 3));
}

TEST(Lifetimes, AMoveRestartsATimeToLiveButNotALifetime) {
  TestWorld world;
  world.Put({{.id = 1, .position = At(0, 0), .ttl = 10}});
  world.Put({{.id = 2, .position = At(0, 0), .lifetime = 10}});
  world.Put({{.id = 3, .position = At(0, 0), .ttl = 7, .lifetime = 100}});
  world.Put({{.id = 4, .position = At(0, 0), .lifetime = 10}});
  world.Wait(absl::Seconds(6));
  world.Put({{1, At(1000, 0)}, {2, At(1000, 0)}, {3, At(1000, 0)}});
  world.Put({{.id = 4, .lifetime = 0}});
  world.Wait(absl::Seconds(5));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1, 3, 4));
  world.Wait(absl::Seconds(3));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1, 4));
}

}  // namespace
}  // namespace nearfield::server
