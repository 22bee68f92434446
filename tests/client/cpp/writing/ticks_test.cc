// Workers and readers of a stepped world.

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tests/client/cpp/checksum.h"
#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using testing::ElementsAre;

Writer Join(const World& world, WriterOptions options) {
  options.worker = true;
  Writer worker = world.OpenWriter(options);
  EXPECT_OK(worker.AwaitTick().status());
  return worker;
}

Stepping SteppingOf(const World& world) { return Must(world.Show()).stepping.value_or(Stepping()); }

class Ticks : public ServedWorld {
 protected:
  // Has both workers commit, and returns what each is told.
  std::pair<TickReport, TickReport> Step() {
    EXPECT_OK(ann_.EndTick());
    TickReport bobs = Must(bob_.Commit());
    return {Must(ann_.AwaitTick()), std::move(bobs)};
  }

  const World sim_ = Must(client_.CreateWorld("sim", {.workers = 2}));
  Writer ann_ = Join(sim_, {.name = "ann"});
  Writer bob_ = Join(sim_, {.name = "bob"});
};

TEST_F(Ticks, ArePublishedWhenAllHaveCommitted) {
  ASSERT_OK(ann_.Put(1, {-0.0, 2}, {.tags = 5, .data = "more than eight bytes"}));
  ASSERT_OK(bob_.Put(2, Box({1, 2}, {3, 4})));
  EXPECT_THAT(ann_.Flush(), Fails(Code::kFailedPrecondition, "Commit"));
  EXPECT_THAT(ann_.Commit({.timeout = absl::Milliseconds(10)}), Fails(Code::kDeadlineExceeded));
  EXPECT_THAT(ann_.Commit(), Fails(Code::kFailedPrecondition, "AwaitTick"));
  ASSERT_TRUE(Eventually([&] { return SteppingOf(sim_).waiting_for.size() == 1; }));
  EXPECT_THAT(SteppingOf(sim_).waiting_for, ElementsAre("bob"));
  EXPECT_EQ(IdsIn(sim_), Ids{});

  const Tick tick = Must(bob_.Commit()).tick;
  EXPECT_EQ(IdsIn(sim_), (Ids{1, 2}));
  EXPECT_EQ(tick, (Tick{1, ChecksumOf(Contents(sim_))}));
  EXPECT_EQ(Must(ann_.AwaitTick()).tick, tick);
  EXPECT_EQ(SteppingOf(sim_).published, tick);
  EXPECT_EQ(ann_.progress().buffered_bytes, 0);
}

TEST_F(Ticks, EveryReadChoosesItsTickAndNamesIt) {
  const auto read_all = [&](TickChoice tick) {
    std::vector<absl::StatusOr<std::optional<uint64_t>>> ticks;
    const auto add = [&](const auto& answer) {
      answer.ok() ? ticks.emplace_back(answer->tick) : ticks.emplace_back(answer.status());
    };
    add(sim_.Query(kEverywhere, {.tick = tick}));
    add(sim_.QueryBatch(std::vector{kEverywhere}, {.tick = tick}));
    add(sim_.Neighbors({.radius = 1, .tick = tick}));
    add(sim_.Get({1}, {.tick = tick}));
    add(sim_.Scan({.tick = tick}));
    Snapshot last;
    const absl::Status scanned = sim_.ScanChunks({.tick = tick}, [&](const Snapshot& chunk) {
      last = chunk;
      return absl::OkStatus();
    });
    scanned.ok() ? ticks.emplace_back(last.tick) : ticks.emplace_back(scanned);
    return ticks;
  };
  for (const auto& tick : read_all({})) EXPECT_EQ(Must(tick), 0);

  Pending<Snapshot> later = sim_.ScanAsync({.tick = TickChoice::AtLeast(2)});
  Step();
  EXPECT_FALSE(later.ready());
  ASSERT_OK(ann_.Put(1, {0, 0}));
  Step();
  EXPECT_EQ(Must(later.Take()).ids, Ids{1});
  for (const auto& tick : read_all(TickChoice::AtLeast(1))) EXPECT_EQ(Must(tick), 2);
  for (const auto& tick : read_all(TickChoice::Exactly(2))) EXPECT_EQ(Must(tick), 2);
  for (const auto& tick : read_all(TickChoice::Exactly(1)))
    EXPECT_THAT(tick, Fails(Code::kOutOfRange));

  EXPECT_EQ(Must(world_.Scan()).tick, std::nullopt);
  EXPECT_THAT(world_.Scan({.tick = TickChoice::AtLeast(0)}), Fails(Code::kInvalidArgument));
}

TEST_F(Ticks, ASplitBatchIsFromOneTickOrFails) {
  const World reader = Client(server_.address(), {.limits = {.max_queries = 1}}).world("sim");
  const Ids ids = {1, 1, 1, 1, 1, 1};
  ASSERT_OK(ann_.Put(1, {1, 0}));
  Step();
  EXPECT_THAT(Must(reader.Get(ids)).x, ElementsAre(1, 1, 1, 1, 1, 1));

  const std::jthread stepping([&](const std::stop_token& stop) {
    for (double tick = 2; !stop.stop_requested(); ++tick) {
      ASSERT_OK(ann_.Put(1, {tick, 0}));
      Step();
    }
  });
  for (int overtaken = 0; overtaken < 10;) {
    const absl::StatusOr<Found> found = reader.Get(ids);
    if (found.ok()) {
      ASSERT_THAT(found->x, testing::Each(found->tick.value_or(0)));
    } else {
      ASSERT_THAT(found, Fails(Code::kAborted, "tick"));
      ++overtaken;
    }
  }
}

TEST_F(Ticks, TheLowestPriorityWinsARemove) {
  for (const int id : {1, 2, 3, 4}) ASSERT_OK(ann_.Put(id, {0, 0}));
  Step();
  const std::vector<uint64_t> priorities = {5, 8, 9};
  EXPECT_THAT(ann_.RemoveAll({1}, {.priorities = priorities}),
              Fails(Code::kInvalidArgument, "priorities"));
  ASSERT_OK(ann_.RemoveAll({1, 2, 3}, {.report_removed = true, .priorities = priorities}));
  ASSERT_OK(ann_.Move(4, {1, 1}));
  ASSERT_OK(bob_.RemoveAll({1, 2}, {.report_removed = true, .priority = 8}));
  ASSERT_OK(bob_.Remove(4, {.report_removed = true, .priority = 3}));

  const auto [anns, bobs] = Step();
  EXPECT_EQ(anns.outcome.removed, (Ids{1, 3}));
  EXPECT_THAT(anns.outcome.priorities, ElementsAre(5, 9));
  EXPECT_EQ(anns.outcome.absent, Ids{4});
  EXPECT_EQ(bobs.outcome.removed, (Ids{2, 4}));
  EXPECT_THAT(bobs.outcome.priorities, ElementsAre(8, 3));
}

TEST_F(Ticks, AHandoverShowsInThatTicksReportAndNeighbors) {
  ASSERT_OK(ann_.Put(1, {0, 0}, {.own = true}));
  ASSERT_OK(ann_.Put(2, {3, 4}, {.own = true}));
  Step();
  ASSERT_OK(ann_.HandOver({2}, "bob"));
  EXPECT_EQ(Step().second.outcome.gained, Ids{2});

  const Neighborhoods bobs =
      Must(sim_.Neighbors({.radius = 5, .columns = {.offset = true}, .owner = "bob"}));
  ASSERT_EQ(bobs.size(), 1);
  EXPECT_EQ(bobs[0].subject().id(), 2);
  ASSERT_EQ(bobs[0].size(), 1);
  EXPECT_EQ(bobs[0][0].offset, (Point{-3, -4}));
}

TEST_F(Ticks, AWorkerThatDiesBeforeItCommitsStartsTheTickAgain) {
  ASSERT_OK(ann_.Put(1, {0, 0}));
  ASSERT_OK(ann_.Remove(1, {.report_removed = true, .priority = 7}));
  const Tick first = Step().first.tick;
  ASSERT_OK(ann_.Put(2, {0, 0}));
  const uint64_t batch = ann_.EndBatch();
  ASSERT_TRUE(Eventually([&] { return ann_.progress().received == batch; }));
  ann_.Cancel();

  ann_ = sim_.OpenWriter({.name = "ann", .worker = true});
  const TickReport again = Must(ann_.AwaitTick());
  EXPECT_EQ(again.tick, first);
  EXPECT_THAT(again.outcome.priorities, ElementsAre(7));
  EXPECT_EQ(Step().first.tick.number, 2);
  EXPECT_EQ(IdsIn(sim_), Ids{});
}

TEST_F(Ticks, AWorkerThatDiesAfterItCommitsLearnsWhatThatCameTo) {
  ASSERT_OK(ann_.Move(1, {0, 0}));
  Step();
  ASSERT_OK(ann_.Move(2, {0, 0}));
  ASSERT_OK(ann_.EndTick());
  ASSERT_TRUE(Eventually([&] { return SteppingOf(sim_).waiting_for.size() == 1; }));
  ann_.Cancel();

  ann_ = sim_.OpenWriter({.name = "ann", .worker = true});
  ASSERT_OK(ann_.AwaitOpen().status());
  EXPECT_THAT(ann_.AwaitTick({.timeout = absl::ZeroDuration()}), Fails(Code::kDeadlineExceeded));
  ASSERT_OK(bob_.EndTick());
  const TickReport report = Must(ann_.AwaitTick());
  EXPECT_EQ(report.tick.number, 2);
  EXPECT_EQ(report.outcome.absent, Ids{2});
}

TEST_F(Ticks, TheNumberOfWorkersChanges) {
  EXPECT_THAT(sim_.OpenWriter({.worker = true}).AwaitTick(),
              Fails(Code::kResourceExhausted, "2 workers"));
  const absl::Status too_few = sim_.SetWorkers(1).status();
  EXPECT_THAT(too_few, Fails(Code::kFailedPrecondition));
  EXPECT_FALSE(MustPutAgain(too_few));

  ASSERT_OK(bob_.Put(1, {0, 0}));
  ASSERT_OK(bob_.Close());
  EXPECT_EQ(SteppingOf(sim_).vacancies, 1);
  EXPECT_EQ(Must(sim_.SetWorkers(1)).stepping.value_or(Stepping()).workers, 1);
  EXPECT_EQ(Must(ann_.Commit()).tick.number, 1);
  EXPECT_EQ(IdsIn(sim_), Ids{});

  ASSERT_OK(sim_.SetWorkers(2).status());
  bob_ = Join(sim_, {.name = "cy"});
  EXPECT_EQ(Step().second.tick.number, 2);
}

TEST_F(Ticks, ChangesFromOutsideJoinTheNextTick) {
  Batch batch;
  batch.Put(1, {0, 0});
  Pending<Outcome> update = sim_.UpdateAsync(batch);
  uint64_t first_with_it = 0;
  while (first_with_it == 0) {
    const Tick tick = Step().first.tick;
    if (tick.checksum != 0) first_with_it = tick.number;
  }
  EXPECT_EQ(Must(update.Take()).tick, first_with_it);
}

using Workers = ServedWorld;

TEST_F(Workers, AStragglerIsLeftOutAndCatchesUp) {
  const WorldSettings settings{.workers = 2, .tick_deadline_seconds = 0.02};
  const World sim = Must(client_.CreateWorld("sim", settings));
  EXPECT_EQ(Must(sim.Show()).settings, settings);
  Writer quick = Join(sim, {.name = "quick"});
  Writer slow = Join(sim, {.name = "slow"});
  ASSERT_OK(slow.Put(1, {0, 0}));
  ASSERT_OK(quick.Commit().status());
  const TickReport second = Must(quick.Commit());
  EXPECT_THAT(second.tick.stragglers, ElementsAre("slow"));
  EXPECT_FALSE(second.missed);

  const TickReport late = Must(slow.Commit());
  EXPECT_TRUE(late.missed);
  EXPECT_EQ(late.tick, second.tick);
  ASSERT_OK(slow.Put(2, {0, 0}));
  EXPECT_FALSE(Must(slow.Commit()).missed);
  EXPECT_EQ(IdsIn(sim), Ids{2});
}

TEST_F(Workers, HoldATickUpToTheirLimitWithoutBlocking) {
  const World sim = Must(client_.CreateWorld("sim", {.id_type = IdType::kString, .workers = 1}));
  Writer worker = Join(sim, {.max_buffered_bytes = 1000, .max_tick_bytes = 1'000'000});
  size_t taken = 0;
  while (worker.Put(std::to_string(taken), {0, 0}).ok()) ASSERT_LT(++taken, 1'000'000 / 16);
  EXPECT_THAT(worker.Put("more", {0, 0}), Fails(Code::kResourceExhausted, "max_tick_bytes"));
  EXPECT_GE(worker.progress().buffered_bytes, 1'000'000);

  const Tick tick = Must(worker.Commit()).tick;
  EXPECT_EQ(IdsIn(sim).size(), taken);
  EXPECT_EQ(tick.checksum, ChecksumOf(Contents(sim)));
  EXPECT_OK(worker.Put("more", {0, 0}));
}

TEST(Worker, IsToldOfTheServersLimitOnATick) {
  const ServerProcess server({"--max-tick-size", "10000"});
  Writer worker = Join(Must(Client(server.address()).CreateWorld("sim", {.workers = 1})), {});
  for (int id = 0; id < 1000; ++id) ASSERT_OK(worker.Put(id, {0, 0}));
  EXPECT_THAT(worker.Commit(), Fails(Code::kResourceExhausted, "--max-tick-size"));
}

}  // namespace
}  // namespace nearfield::test
