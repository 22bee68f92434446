// What trigger zones see between rounds. view_set_test.cc holds those without paths to a model.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/views/viewer.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

ViewSpec ZoneOf(const Range& range, bool paths) {
  return {.range = range, .moves = false, .paths = paths};
}

TEST(Zones, WhatIsInsideForOneBatchIsReportedOnce) {
  for (const uint32_t workers : {0, 1}) {
    const TestWorld world({.workers = workers});
    world.Put({{1, At(20, 0)}, {2, At(0, 0)}});
    Viewer viewer(world);
    viewer.views.Put(0, ZoneOf(Circle{{}, 5}, false));
    viewer.Round();
    for (int visit = 0; visit < 2; ++visit) {
      world.Put({{1, At(1, 0)}, {3, At(2, 0)}, {2, At(1, 1)}});
      world.Put({{1, At(-20, 0)}, {2, At(30, 0)}});
      world.Remove({3});
    }
    // Within one batch, it was never there.
    world.Put({{4, At(0, 0)}, {4, At(20, 0)}});
    const Events events = viewer.Round()[0];
    EXPECT_THAT(events.crossed, ElementsAre(1, 3));
    EXPECT_THAT(events.left, ElementsAre(2));
    EXPECT_THAT(viewer.Round(), IsEmpty());
  }
}

TEST(Zones, APathCountsUnlessItIsATeleportOrTheEntityIsNew) {
  for (const uint32_t workers : {0, 1}) {
    const TestWorld world({.workers = workers});
    world.Put({{1, At(-20, 0)}, {2, At(-20, 0)}, {3, At(-20, 0)}, {5, At(-20, 0)}});
    Viewer viewer(world);
    viewer.views.Put(0, ZoneOf(Circle{{}, 5}, true));
    viewer.views.Put(1, ZoneOf(Circle{{}, 5}, false));
    viewer.Round();
    BatchBuilder builder;
    builder.Put({{2, At(20, 0)}}).Remove({3});
    // The way of 5 is from where the last batch left it.
    builder.Put({{1, At(20, 0)}, {3, At(20, 0)}, {4, At(20, 0)}, {5, At(20, 0)}, {5, At(-20, 9)}});
    Batch batch = builder.Build();
    std::get<Put>(batch.groups[0]).teleport = true;
    world.Apply(batch);
    auto round = viewer.Round();
    EXPECT_THAT(round[0].crossed, ElementsAre(1));
    EXPECT_THAT(round[1].crossed, IsEmpty());
  }
}

TEST(Zones, WithNoRoomForTheListTheRoundHasAGap) {
  MemoryQuota memory({.what = "views", .flag = "--max-view-memory", .bytes = 64 << 10});
  const TestWorld world;
  Viewer viewer(world, memory);
  viewer.views.Put(0, ZoneOf(Circle{{}, 5}, false));
  viewer.Round();
  for (int id = 0; id < 5000; ++id) {
    world.Put({{id, At(0, 0)}});
    world.Remove({id});
    ASSERT_LE(memory.used(), memory.limit());
  }
  EXPECT_TRUE(viewer.Round()[0].gap);
  world.Put({{1, At(0, 0)}});
  world.Remove({1});
  const Events events = viewer.Round()[0];
  EXPECT_FALSE(events.gap);
  EXPECT_THAT(events.crossed, ElementsAre(1));
}

// Many places along a way, by arithmetic of its own.
std::vector<Point> Along(Point from, Point to, const Point& period, bool on_great_circle) {
  constexpr int kSteps = 500;
  for (int axis = 0; axis < 3; ++axis)
    to[axis] = from[axis] + std::remainder(to[axis] - from[axis], period[axis]);
  std::vector<Point> places;
  for (int step = 0; step <= kSteps; ++step) {
    const double share = 1.0 * step / kSteps;
    if (!on_great_circle) {
      places.push_back(from + (to - from) * share);
      continue;
    }
    const Point chord = Earth().InGrid(from) * (1 - share) + Earth().InGrid(to) * share;
    places.push_back(Point{std::atan2(chord.y, chord.x), std::asin(chord.Unit().z)} *
                     (180 / std::numbers::pi));
  }
  return places;
}

// A path that is reported comes within a step of the zone, and one with a step inside is reported.
TEST(Zones, PathsMatchManySmallStepsInEverySpace) {
  const Box bounds = {{160, 40, 0}, {200, 80, 0}};
  const Box cube = {bounds.min, {200, 80, 40}};
  const std::vector<WorldSettings> spaces = {
      {},
      {.bounds = bounds, .wrap = true},
      {.space_kind = SpaceKind::kVolume},
      {.bounds = cube, .wrap = true, .space_kind = SpaceKind::kVolume},
      {.space_kind = SpaceKind::kEarth}};
  std::mt19937_64 random(1);
  for (const WorldSettings& settings : spaces) {
    const Space space = settings.space();
    const bool on_earth = space.kind() == SpaceKind::kEarth;
    const double unit = on_earth ? 111'195 : 1;
    const double depth = settings.is_volume() ? 1 : 0;
    const Point period = on_earth        ? Point{360, 1e9, 1e9}
                         : settings.wrap ? Point{40, 40, 40}
                                         : Point{1e9, 1e9, 1e9};
    const auto anywhere = [&] {
      std::uniform_real_distribution<double> offset(0, 40);
      return bounds.min + Point{offset(random), offset(random), depth * offset(random)};
    };
    const TestWorld world(settings);
    std::vector<Change> starts;
    std::vector<Change> ends;
    for (int id = 0; id < 40; ++id) {
      starts.push_back({.id = id, .position = Box::At(anywhere()), .radius = id % 2 * 1.5 * unit});
      ends.push_back({id, Box::At(anywhere())});
    }
    world.Put(starts);
    Viewer viewer(world);
    std::vector<ViewSpec> zones;
    for (int zone = 0; zone < 9; ++zone) {
      const Point at = anywhere();
      ViewSpec spec = ZoneOf(Circle{at, 5 * unit}, true);
      if (zone % 3 == 1) spec.range = BoxRange{Box::At(at).GrownBy({6, 3, 9 * depth})};
      if (zone % 3 == 2) {
        spec.outline = OutlineOf({{{at.x - 7, at.y - 5}, {at.x + 7, at.y}, {at.x, at.y + 6}}});
        spec.range = Polygon{spec.outline.get(), at.z - 9 * depth, at.z + 9 * depth};
      }
      viewer.views.Put(zone, zones.emplace_back(spec));
    }
    ASSERT_THAT(viewer.views.refused(), IsEmpty());
    auto first = viewer.Round();
    world.Put(ends);
    auto second = viewer.Round();

    size_t crossings = 0;
    for (size_t zone = 0; zone < zones.size(); ++zone) {
      crossings += second[zone].crossed.size();
      for (size_t id = 0; id < starts.size(); ++id) {
        const std::vector<Point> places = Along(starts[id].position->min, ends[id].position->min,
                                                period, on_earth && zone % 3 == 0);
        const auto comes_within = [&](double distance) {
          return VisitIn(space, zones[zone].range, [&](auto range, const auto& surface) {
            range.Place(surface, std::nullopt);
            return std::ranges::any_of(places, [&](Point place) {
              return range.Holds(surface, Shape(Box::At(surface.Wrap(place)), distance));
            });
          });
        };
        const auto lists = {&first[zone].entered, &second[zone].entered, &second[zone].crossed};
        const bool reported = std::ranges::any_of(
            lists, [&](const Names* ids) { return std::ranges::count(*ids, starts[id].id) > 0; });
        EXPECT_EQ(reported, comes_within(*starts[id].radius + (reported ? 0.1 * unit : 0)))
            << zone << " " << id;
      }
    }
    EXPECT_GT(crossings, 5);
  }
}

}  // namespace
}  // namespace nearfield::server
