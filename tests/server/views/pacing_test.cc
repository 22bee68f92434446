#include <map>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/views/viewer.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Pacing, FarMovesComeEveryNthRoundAndAWorldAtRestEndsExact) {
  const TestWorld world;
  const auto step = [&](double y) { world.Put({{1, At(5, y)}, {2, At(20, y)}, {3, At(40, y)}}); };
  step(0);
  Viewer viewer(world);
  viewer.views.Put(0, ViewSpec{.range = Circle{{}, 50}, .rings = {{10, 2}, {30, 3}}});
  EXPECT_THAT(viewer.Round()[0].entered, ElementsAre(1, 2, 3));
  double y = 0;
  for (const Names& moved : {Names{1}, Names{1, 2}, Names{1, 3}, Names{1, 2}}) {
    step(y += 0.5);
    EXPECT_EQ(viewer.Round()[0].moved, moved);
  }
  EXPECT_THAT(viewer.Round()[0].moved, IsEmpty());
  EXPECT_FALSE(viewer.views.Saw(world->Read()));
  EXPECT_THAT(viewer.Round()[0].moved, ElementsAre(3));
  EXPECT_TRUE(viewer.views.Saw(world->Read()));
}

TEST(Pacing, ABudgetFavorsTheNearButStarvesNobody) {
  const TestWorld world;
  const auto step = [&](double wobble) {
    world.Put({{1, At(0, 0), {}, {}, {}, 1 + wobble}});
    world.Put({{2, At(100, wobble)}, {3, At(400, wobble)}});
  };
  step(0);
  Viewer viewer(world);
  viewer.views.Put(0, ViewSpec{.range = Circle{{}, 500}, .max_moves = 1});
  viewer.Round();
  std::map<Name, int> moves;
  for (int round = 1; round <= 3000; ++round) {
    step(round / 4096.0);
    const Names moved = viewer.Round()[0].moved;
    ASSERT_EQ(moved.size(), 1);
    ++moves[moved[0]];
  }
  EXPECT_GT(moves[1], moves[2]);
  EXPECT_GT(moves[2], moves[3]);
  EXPECT_GT(moves[3], 0);
}

TEST(Pacing, EntersAndLeavesNeverWaitAndALeaveEndsADebt) {
  const TestWorld world;
  world.Put({{1, At(20, 0)}, {2, At(21, 0)}});
  Viewer viewer(world);
  viewer.views.Put(0, ViewSpec{.range = Circle{{}, 50}, .rings = {{10, 100}}});
  viewer.Round();
  world.Put({{1, At(22, 0)}, {2, At(23, 0)}});
  EXPECT_THAT(viewer.Round()[0].moved, IsEmpty());
  world.Put({{1, At(60, 0)}, {3, At(40, 0)}});
  const Events events = viewer.Round()[0];
  EXPECT_THAT(events.left, ElementsAre(1));
  EXPECT_THAT(events.entered, ElementsAre(3));
  viewer.views.Put(0, ViewSpec{.range = Circle{{}, 50}});
  EXPECT_THAT(viewer.Round()[0].moved, ElementsAre(2));
}

TEST(Pacing, BadOptionsAreRefusedByName) {
  const TestWorld world;
  Viewer viewer(world);
  const auto refusal = [&](const ViewSpec& spec) {
    viewer.views.refused().clear();
    viewer.views.Put(0, spec);
    return std::string(viewer.views.refused().at(0).status.message());
  };
  EXPECT_THAT(refusal({.rings = {{5, 2}, {5, 3}}}), HasSubstr("ring 1: beyond is 5"));
  EXPECT_THAT(refusal({.rings = {{5, 0}}}), HasSubstr("ring 0: every is 0"));
  EXPECT_THAT(refusal({.moves = false, .max_moves = 1}), HasSubstr("no moves"));
  EXPECT_THAT(refusal({.range = BoxRange{Box::Everything()}, .max_moves = 1}),
              HasSubstr("with rings or max_moves"));
  EXPECT_THAT(refusal({.leave_k = 2}), HasSubstr("leave_k needs a k"));
  EXPECT_THAT(refusal({.k = 3, .leave_k = 2}), HasSubstr("at least k"));
  EXPECT_THAT(refusal({.paths = true}), HasSubstr("no_moves"));
  EXPECT_THAT(refusal({.range = Segment(), .moves = false, .paths = true}),
              HasSubstr("a box, a circle or a polygon"));
}

}  // namespace
}  // namespace nearfield::server
