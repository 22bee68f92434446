// Each promise of views, on the real server.

#include <cmath>
#include <stop_token>
#include <string>
#include <thread>

#include "tests/client/cpp/served_world.h"
#include "tests/client/cpp/views/viewer.h"
#include "tests/support/tcp_proxy.h"

namespace nearfield::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

const View kNearOrigin = {.range = Circle{{0, 0}, 5}};
constexpr ViewOptions kOnRequest = {.columns = kViewColumns, .on_request = true};

class Views : public ServedWorld {
 protected:
  // What the viewer is told of one batch.
  Viewer::Log After(const Batch& batch, Viewer& viewer) {
    Must(world_.Update(batch));
    return viewer.Sync();
  }
};

TEST_F(Views, AgreeWithQueriesOnTheEdge) {
  Must(world_.Update(Batch().Put(1, {3, 4}).Put(2, {3, 4.001})));
  Viewer viewer(world_);
  viewer.Put(0, kNearOrigin);
  EXPECT_THAT(viewer.Sync(), ElementsAre("enter 1", "synced"));
  EXPECT_EQ(Must(world_.Query(Circle{{0, 0}, 5})).ids, Ids({1}));
}

TEST_F(Views, SeeABoxChangeSize) {
  Viewer viewer(world_);
  viewer.Put(0, {.range = Box({40, 40}, {60, 60})});
  viewer.Sync();
  EXPECT_THAT(After(Batch().Put(1, Box({30, 30}, {45, 45})), viewer), ElementsAre("enter 1"));
  EXPECT_THAT(After(Batch().Put(1, Box({30, 30}, {35, 35})), viewer), ElementsAre("leave 1"));
  EXPECT_THAT(After(Batch().Put(1, Box({30, 30}, {45, 45})), viewer), ElementsAre("enter 1"));
}

TEST_F(Views, SayWhatChangedAndWhyThingsLeft) {
  Viewer viewer(world_, kOnRequest);
  viewer.Put(0, kNearOrigin);
  After(Batch().Put(1, {0, 0}, {.tags = 1, .data = "a"}).Put(2, {0, 0}).Put(3, {0, 0}), viewer);
  EXPECT_THAT(After(Batch().Set(1, {.tags = 2}).Set(2, {.data = "b"}).Move(3, {1, 1}), viewer),
              ElementsAre("move 1 tags", "move 2 data", "move 3"));
  EXPECT_THAT(After(Batch().Move(3, {1, 1}), viewer), IsEmpty());

  Must(world_.Update(Batch().Remove(1).Move(2, {9, 9})));
  viewer.stream().RequestRound();
  const Round* round = viewer.Take();
  ASSERT_NE(round, nullptr);
  EXPECT_EQ(RecordOf(round->events.at(0).entity), (Record{1, {}, 2, "a"})) << "as last seen";
  EXPECT_THAT(viewer.Sync(), ElementsAre("leave 1 gone", "leave 2"));
}

TEST_F(Views, EmptyWhileTheirEntityIsAway) {
  Viewer viewer(world_, kOnRequest);
  viewer.Put(0, {.range = CircleAround{7, 5}});
  EXPECT_THAT(After(Batch().Put(1, {1, 1}), viewer), ElementsAre("center gone", "synced"));
  EXPECT_THAT(After(Batch().Put(7, {0, 0}), viewer), ElementsAre("enter 1", "center back"));
  EXPECT_THAT(After(Batch().Remove(7), viewer), ElementsAre("leave 1", "center gone"));
}

TEST_F(Views, ReachAcrossTheSeamOfAWrappingWorld) {
  world_ = Must(client_.CreateWorld("torus", {.bounds = Box({0, 0}, {100, 100}), .wrap = true}));
  Viewer viewer(world_, kOnRequest);
  viewer.Put(0, {.range = CircleAround{0, 3}, .leave_radius = 6});
  EXPECT_THAT(After(Batch().Put(0, {1, 1}).Put(1, {99, 99}).Put(2, {96, 1}), viewer),
              ElementsAre("enter 1", "synced"));
  EXPECT_THAT(After(Batch().Move(1, {96, 1}), viewer), ElementsAre("move 1"));
  EXPECT_THAT(After(Batch().Move(1, {94, 1}), viewer), ElementsAre("leave 1"));
}

TEST_F(Views, ATriggerZoneThatTurnsMovesOnCatchesUp) {
  Viewer viewer(world_, kOnRequest);
  viewer.Put(0, {.range = kNearOrigin.range, .no_moves = true});
  After(Batch().Put(1, {0, 0}), viewer);
  EXPECT_THAT(After(Batch().Move(1, {1, 2}, {.tags = 3, .data = "a"}), viewer), IsEmpty());
  viewer.Put(0, kNearOrigin);
  viewer.Sync();
  EXPECT_THAT(Records(viewer.stream().contents(0)),
              ElementsAre(Record{1, {{1, 2}, {1, 2}}, 3, "a"}));
}

TEST_F(Views, ABadOneIsRefusedByIdAndTheRestGoOn) {
  Viewer viewer(world_, kOnRequest);
  viewer.Put(1, kNearOrigin);
  viewer.Put(2, {.range = Circle{{0, 0}, -1}});
  viewer.Put(3, {.range = CircleAround{"bob", 1}});
  EXPECT_THAT(
      After(Batch().Put(7, {0, 0}), viewer),
      ElementsAre("enter 7", AllOf(StartsWith("ended 2: INVALID_ARGUMENT"), HasSubstr("radius")),
                  AllOf(StartsWith("ended 3"), HasSubstr("integer ids")), "synced"));
  viewer.Put(1, {.range = Circle{{NAN, 0}, 1}});
  EXPECT_THAT(After(Batch().Move(7, {1, 1}), viewer),
              ElementsAre("move 7", AllOf(StartsWith("refused 1"), HasSubstr("NaN"))));

  EXPECT_THAT(viewer.stream().Put(4, {.range = CircleAround{"\xff", 1}}),
              Fails(Code::kInvalidArgument, "view 4"));
  EXPECT_THAT(viewer.stream().Put(4, {.range = Box(), .leave_radius = 1}),
              Fails(Code::kInvalidArgument, "leave_margin"));
}

TEST_F(Views, PastALimitEndByName) {
  const ServerProcess small({"--max-views", "2", "--max-answer-size", "100000"});
  const World world = Must(Client(small.address()).CreateWorld("arena"));
  Must(world.Update(Batch().Put(0, {0, 0})));
  Viewer viewer(world, kOnRequest);
  viewer.Put(1, kNearOrigin);
  viewer.Put(2, {.range = Circle{{50, 50}, 5}});
  viewer.Put(3, kNearOrigin);
  EXPECT_THAT(viewer.Sync(), Contains(AllOf(StartsWith("ended 3"), HasSubstr("--max-views"))));

  Batch crowd;
  for (int id = 1; id < 20'000; ++id) crowd.Put(id, {0, 0});
  Must(world.Update(crowd.Put(20'000, {50, 50})));
  EXPECT_THAT(viewer.Sync(),
              UnorderedElementsAre("leave 0", "enter 20000",
                                   AllOf(StartsWith("ended 1"), HasSubstr("--max-answer-size"))));
  EXPECT_TRUE(viewer.stream().contents(1).empty());
}

TEST_F(Views, ADroppedOneIsSilentAtOnceAndItsIdStartsAfresh) {
  Viewer viewer(world_, kOnRequest);
  viewer.Put(0, kNearOrigin);
  After(Batch().Put(1, {0, 0}), viewer);
  Must(world_.Update(Batch().Move(1, {1, 1})));
  viewer.stream().RequestRound();
  viewer.Drop(0);
  EXPECT_TRUE(viewer.stream().contents(0).empty());
  viewer.Put(0, kNearOrigin);
  EXPECT_THAT(viewer.Sync(), ElementsAre("enter 1", "synced"));
}

TEST_F(Views, RoundsOfManyChunksAndRequestsComeWhole) {
  ModelWorld model = RandomModel({.size = 4000, .box_every = 1500, .max_data = 2000});
  ASSERT_OK(model.PutInto(world_));
  const Client client(server_.address(), {.limits = {.max_request_size = 1000}});
  Viewer viewer(client.world("arena"), kOnRequest);
  viewer.Put(0, {.range = kEverywhere});
  Dice dice(1);
  for (ViewId id = 1; id < 20; ++id) viewer.Put(id, RandomView(dice, IdType::kInt, 4000));
  viewer.Sync();
  viewer.ExpectMatches(model);

  model = RandomModel({.size = 5000, .seed = 2, .max_data = 2000});
  ASSERT_OK(model.PutInto(world_));
  viewer.Sync();
  viewer.ExpectMatches(model);
}

TEST_F(Views, AReconnectBringsOnlyTheDifference) {
  TcpProxy proxy(server_.address());
  Viewer viewer(Client(proxy.address()).world("arena"), kOnRequest);
  viewer.Put(0, kNearOrigin);
  viewer.Put(1, {.range = CircleAround{99, 1}});
  After(Batch().Put(1, {0, 0}).Put(2, {0, 0}).Put(3, {0, 0}).Put(4, {0, 0}), viewer);
  viewer.Put(0, {.range = Circle{{0, 0}, -1}});
  EXPECT_THAT(viewer.Sync(), ElementsAre(StartsWith("refused 0")));

  proxy.Block();
  proxy.Unblock();
  EXPECT_THAT(After(Batch().Move(2, {1, 1}).Set(3, {.tags = 1}).Remove(4).Put(5, {0, 0}), viewer),
              ElementsAre("move 2", "move 3 tags", "leave 4", "enter 5", "synced", "synced"));
  EXPECT_OK(viewer.stream().outage());
  proxy.Block();
  proxy.Unblock();
  EXPECT_THAT(
      After(Batch().RemoveAll({1, 2, 3, 5}).Put(99, {50, 50}), viewer),
      ElementsAre("leave 1", "leave 2", "leave 3", "leave 5", "center back", "synced", "synced"));
}

TEST_F(Views, ASlowReaderOfASmallViewGetsMergedRounds) {
  const ViewOptions quick = {.interval = absl::Milliseconds(1)};
  Viewer slow(world_, quick);
  Viewer fast(world_, quick);
  for (Viewer* viewer : {&slow, &fast}) {
    viewer->Put(0, kNearOrigin);
    viewer->Sync();
  }
  for (int step = 1; step <= 100; ++step) {
    Must(world_.Update(Batch().Put(1, {step / 100.0, 0})));
    ASSERT_NE(fast.Take(), nullptr);
  }
  EXPECT_LT(slow.Sync().size(), 10);
  EXPECT_THAT(slow.stream().contents(0).x, ElementsAre(1));
}

TEST_F(Views, AreToldOfAClearAndOfADrop) {
  Viewer before_clear(world_);
  before_clear.Sync();
  Must(world_.Clear());
  EXPECT_EQ(before_clear.Take(), nullptr);
  EXPECT_TRUE(MustPutAgain(before_clear.stream().status())) << before_clear.stream().status();

  Viewer before_drop(world_, kOnRequest);
  before_drop.Sync();
  ASSERT_OK(world_.Drop());
  EXPECT_EQ(before_drop.Take(), nullptr);
  EXPECT_THAT(before_drop.stream().Put(0, kNearOrigin), Fails(Code::kNotFound, "arena"));
}

TEST_F(Views, KeepTheirContentsThroughAnOutageButNotIntoAnotherWorld) {
  Viewer viewer(world_);
  viewer.Put(0, kNearOrigin);
  After(Batch().Put(1, {0, 0}), viewer);
  server_.Kill();
  ViewStream& stream = viewer.stream();
  ASSERT_TRUE(Eventually([&] { return stream.Poll() == nullptr && !stream.outage().ok(); }));
  EXPECT_OK(stream.status());
  EXPECT_EQ(stream.contents(0).ids, Ids({1}));

  const ServerProcess next({"--listen", server_.address()});
  Must(Client(next.address(), {.own_connection = true}).CreateWorld("arena"));
  EXPECT_EQ(viewer.Take(), nullptr);
  // An attempt that was under way may have found the world still missing.
  EXPECT_TRUE(MustPutAgain(stream.status()) || absl::IsNotFound(stream.status()))
      << stream.status();
}

TEST_F(Views, BadOptionsEndTheStream) {
  Viewer viewer(world_, {.columns = {.distance = true}});
  EXPECT_EQ(viewer.Take(), nullptr);
  EXPECT_THAT(viewer.stream().status(), Fails(Code::kInvalidArgument, "distance"));
}

TEST_F(Views, AWaitEndsOnAStopRequest) {
  ViewStream views = world_.OpenViews(kOnRequest);
  std::stop_source source;
  const std::jthread stopper([&] { source.request_stop(); });
  EXPECT_EQ(views.Wait(absl::InfiniteDuration(), source.get_token()), nullptr);
  EXPECT_OK(views.status());
}

TEST_F(Views, ComeUnaskedWithEachTickAndNotBefore) {
  const World world = Must(client_.CreateWorld("steps", {.workers = 2}));
  Writer first = world.OpenWriter({.name = "first", .worker = true});
  Writer second = world.OpenWriter({.name = "second", .worker = true});
  Must(first.AwaitTick());
  Must(second.AwaitTick());
  Viewer viewer(world);
  viewer.Put(0, kNearOrigin);
  viewer.Sync();
  for (uint64_t tick = 1; tick <= 5; ++tick) {
    ASSERT_OK(first.Put(2 * tick, {0, 0}));
    ASSERT_OK(first.EndTick());
    viewer.Sync();
    EXPECT_EQ(viewer.stream().contents(0).size(), 2 * (tick - 1));
    ASSERT_OK(second.Put(2 * tick + 1, {0, 0}));
    Must(second.Commit());
    Must(first.AwaitTick());
    const Round* round = viewer.Take();
    ASSERT_NE(round, nullptr);
    EXPECT_EQ(round->tick, tick);
    EXPECT_EQ(round->events.size(), 2);
  }
}

}  // namespace
}  // namespace nearfield::test
