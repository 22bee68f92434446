// A frame's calls under what is particular to C++: threads that share the kept streams and a
// writer, and calls that are left pending. The scenarios have the rest.

#include <cstdint>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using testing::ElementsAre;
using Frames = ServedWorld;

template <typename Work>
void OnThreads(int count, const Work& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back([&work, i] { work(i); });
}

// More worlds than a client keeps streams for, and calls that are dropped at any moment.
TEST_F(Frames, ThreadsThatShareTheStreamsGetTheirOwnAnswers) {
  std::vector<World> worlds;
  for (int i = 0; i < 20; ++i) {
    worlds.push_back(Must(client_.CreateWorld("w" + std::to_string(i))));
    Batch batch;
    for (int id = 0; id < 4; ++id) batch.Put(id, {1.0 * id, 1.0 * i});
    Must(worlds.back().Update(batch));
  }
  OnThreads(4, [&](int id) {
    for (int step = 0; step < 200; ++step) {
      const int i = step / 5 % 20;
      const Pending<Found> dropped = worlds[i].GetAsync({9});
      dropped.WaitFor(absl::Microseconds(10 * (step % 30)));
      ASSERT_EQ(Must(worlds[i].Query(Circle{{1.0 * id, 1.0 * i}, 0.5})).ids, Ids{id});
      ASSERT_THAT(Must(worlds[i].Get({id})).y, ElementsAre(i));
    }
  });
}

TEST_F(Frames, ThreadsThatShareAWriterReadTheirOwnChanges) {
  Writer writer = world_.OpenWriter({.frames = true});
  OnThreads(4, [&](int id) {
    for (int step = 0; step < 100; ++step) {
      const Point place = {1.0 * step, 1.0 * id};
      ASSERT_OK(writer.Put(id, place));
      const std::vector<Circle> circles = {{place, 0.5}};
      const std::vector<Nearest> nearest = {{place, 1}};
      const std::vector<Answers> all = Must(world_.QueryAll(
          {{circles}, {nearest, {.columns = {.distance = true}}}}, {.after = &writer}));
      ASSERT_EQ(all.size(), 2);
      ASSERT_EQ(all[0].entities.ids, Ids{id});
      ASSERT_THAT(all[1].entities.distance, ElementsAre(0));
    }
  });
}

TEST_F(Frames, NoRoundHasPartOfAnyThreadsLongCall) {
  const Client small(server_.address(), {.limits = {.max_request_size = 1024}});
  Writer writer = Must(small.OpenWorld("arena")).OpenWriter();
  ViewStream views = world_.OpenViews({.on_request = true});
  ASSERT_OK(views.Put(0, {.range = kEverywhere}));
  std::vector<uint64_t> ids(200);
  std::iota(ids.begin(), ids.end(), 0);

  OnThreads(3, [&](int thread) {
    for (int step = 0; step < 30; ++step) {
      const std::vector<double> x(ids.size(), 100 * thread + step);
      ASSERT_OK(writer.Put({.ids = ids, .x = x, .y = x}));
      if (thread != 0) continue;
      Must(views.RequestRound({.after = &writer}));
      ASSERT_NE(views.Wait(absl::Minutes(1)), nullptr) << views.status();
      const std::vector<double>& seen = views.contents(0).x;
      ASSERT_EQ(seen.size(), ids.size());
      ASSERT_THAT(seen, testing::Each(seen.front()));
    }
  });
}

TEST_F(Frames, APendingReadEndsAtItsDeadlineAndItsLateAnswerReachesNobody) {
  Must(world_.Update(Batch().Put(1, {0, 0}).Put(2, {0, 0})));
  Must(world_.Get({1}));
  server_.Pause();
  Pending<Found> late = world_.GetAsync({1}, {}, {.timeout = absl::Milliseconds(20)});
  EXPECT_TRUE(Eventually([&] { return late.ready(); }));
  EXPECT_THAT(late.Take(), Fails(Code::kDeadlineExceeded, server_.address()));
  server_.Resume();
  EXPECT_EQ(Must(world_.Get({2})).ids, Ids{2});
}

TEST_F(Frames, CallsAfterAWriterDoNotBlockWhileItOpens) {
  ViewStream views = world_.OpenViews({.on_request = true});
  ASSERT_OK(views.Put(0, {.range = kEverywhere}));
  server_.Pause();
  Writer writer = world_.OpenWriter({.frames = true});
  ASSERT_OK(writer.Put(7, {3, 4}));
  Pending<Snapshot> scan = world_.ScanAsync({.after = &writer});
  const uint64_t request = Must(views.RequestRound({.after = &writer}));
  EXPECT_FALSE(scan.ready());

  server_.Resume();
  EXPECT_EQ(Must(scan.Take()).ids, Ids{7});
  const Round* round = views.Wait(absl::Minutes(1));
  ASSERT_NE(round, nullptr);
  EXPECT_EQ(round->request, request);
  EXPECT_EQ(views.contents(0).ids, Ids{7});

  ASSERT_OK(writer.Put(8, {3, 4}));
  const auto has_both = [](const Snapshot& chunk) {
    return chunk.total == 2 ? absl::OkStatus() : absl::NotFoundError("");
  };
  EXPECT_OK(world_.ScanChunks({.after = &writer}, has_both));
}

TEST_F(Frames, NothingWaitsForABatchThatTheServerRefuses) {
  ViewStream views = world_.OpenViews({.on_request = true});
  // With no settings to go by, the writer takes an id of the wrong type.
  server_.Pause();
  Writer writer = client_.world("arena").OpenWriter();
  ASSERT_OK(writer.Put("bob", {0, 0}));
  Pending<Answer> answer = world_.QueryAsync(kEverywhere, {.after = &writer});
  const uint64_t request = Must(views.RequestRound({.after = &writer}));

  server_.Resume();
  EXPECT_THAT(answer.Take(), Fails(Code::kInvalidArgument, "integer ids"));
  EXPECT_THAT(writer.status(), Fails(Code::kInvalidArgument));
  const Round* round = views.Wait(absl::Minutes(1));
  ASSERT_NE(round, nullptr);
  EXPECT_EQ(round->request, request);
}

TEST_F(Frames, APendingReadMayOutliveItsWriter) {
  for (int id = 0; id < 20; ++id) {
    Pending<Found> found;
    {
      Writer writer = world_.OpenWriter({.linger = absl::Minutes(1)});
      ASSERT_OK(writer.Put(id, {0, 0}));
      found = world_.GetAsync({id}, {.after = &writer});
    }
    ASSERT_EQ(Must(found.Take()).ids, Ids{id});
  }
}

TEST(Frame, AReadSeesEveryBatchThatTheWriterHadToCutUp) {
  const ServerProcess server({"--max-request-size", "4096"});
  const World world = Must(Client(server.address()).CreateWorld("arena"));
  Writer writer = world.OpenWriter();
  for (int id = 0; id < 5000; ++id) {
    ASSERT_OK(writer.Put(id, {0, 0}));
    if (id % 1000 == 0) writer.EndBatch();
  }
  EXPECT_EQ(Must(world.Query(kEverywhere, {.count_only = true, .after = &writer})).count, 5000);
}

TEST_F(Frames, MessagesGoToOneToAllOrToEach) {
  Writer owner = world_.OpenWriter();
  ASSERT_OK(owner.Put(1, {0, 0}, {.own = true}));
  ASSERT_OK(owner.Put(2, {0, 0}, {.own = true}));
  ASSERT_OK(owner.Flush());
  Writer ann = world_.OpenWriter({.name = "ann", .frames = true});
  ASSERT_OK(ann.Send(2, "a"));
  ASSERT_OK(ann.SendAll({1, 2}, "b"));
  ASSERT_OK(ann.SendAll({3, 1}, "c"));
  EXPECT_THAT(ann.SendEach({1, 2}, {"d"}), Fails(Code::kInvalidArgument, "data has 1 values"));
  EXPECT_THAT(ann.SendEach({1, 2, 1}, {"e", std::string(4097, 'x'), "f"}),
              Fails(Code::kInvalidArgument, "row 1"));
  ASSERT_OK(ann.Flush());

  std::string log;
  EXPECT_TRUE(Eventually([&] {
    for (const auto& [id, data, sender] : owner.TakeOutcome().messages) {
      log.append(id.ToString()).append(data).append(sender == "ann" ? " " : "?");
    }
    return log.size() >= 18;
  }));
  EXPECT_EQ(log, "2a 1b 2b 1c 1e 1f ");
  EXPECT_EQ(ann.TakeOutcome().undelivered, Ids{3});
}

TEST_F(Frames, QueryAllNamesTheBatchThatIsWrong) {
  EXPECT_TRUE(Must(world_.QueryAll({})).empty());
  Writer writer = world_.OpenWriter();
  const std::vector<Circle> circles(1);
  EXPECT_THAT(world_.QueryAll({{circles}, {circles, {.after = &writer}}}),
              Fails(Code::kInvalidArgument, "batch 1: give `after` once"));
}

}  // namespace
}  // namespace nearfield::test
