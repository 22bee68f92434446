#include "server/host/host.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <latch>
#include <string>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/host/clock.h"
#include "server/writers/writer_link.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

using absl::StatusCode;

template <typename Condition>
bool Eventually(Condition condition) {
  const absl::Time deadline = Now() + absl::Seconds(60);
  while (!condition() && Now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return condition();
}

void PutInto(const WorldUse& use, const std::vector<Change>& rows) {
  WorkBudget budget = WorkBudget::Unlimited();
  WriterLink link(use.world()->intake(), {}, 1 << 20);
  link.Offer({.sequence = 1, .batch = BatchBuilder().Put(rows).Build()});
  link.Advance(Now(), budget);
  use.hosted()->OnChanged();
}

class FunctionTask : public Task {
 public:
  FunctionTask(const WorldUse& use, std::function<bool(WorkBudget&)> step)
      : Task(use.hosted()), step_(std::move(step)) {}

 private:
  bool Step(WorkBudget& budget) override { return step_(budget); }

  const std::function<bool(WorkBudget&)> step_;
};

TEST(Host, CreatingTwiceNeedsTheSameSettings) {
  Host host({});
  const auto first = host.Create("arena", {.cell_size = 5});
  const auto again = host.Create("arena", {.cell_size = 5});
  EXPECT_FALSE(first->existed);
  EXPECT_TRUE(again->existed);
  EXPECT_EQ(again->world, first->world);
  const absl::Status other = host.Create("arena", {}).status();
  EXPECT_EQ(other.code(), StatusCode::kAlreadyExists);
  EXPECT_THAT(std::string(other.message()), testing::HasSubstr("cell size 5"));
}

TEST(Host, TheWorldLimitCountsOnlyThoseThatExist) {
  Host host({.max_worlds = 1});
  EXPECT_TRUE(host.Create("a", {}).ok());
  EXPECT_EQ(host.Create("b", {}).status().code(), StatusCode::kResourceExhausted);
  EXPECT_TRUE(host.Clear("a").ok());
  EXPECT_TRUE(host.Drop("a").ok());
  EXPECT_EQ(host.Drop("a").code(), StatusCode::kNotFound);
  EXPECT_TRUE(host.Create("b", {}).ok());
}

TEST(Host, ListsInNameOrderAPageAtATime) {
  Host host({});
  std::vector<std::string> names;
  for (int i = 1000; i < 2000; ++i) {
    ASSERT_TRUE(host.Create(names.emplace_back(std::to_string(i)), {}).ok());
  }
  std::vector<std::string> listed;
  for (auto page = host.List("", 70); !page.empty(); page = host.List(listed.back(), 70)) {
    EXPECT_LE(page.size(), 70);
    for (const auto& world : page) listed.push_back(world->name());
  }
  EXPECT_EQ(listed, names);
}

TEST(Host, ClearingMakesANewIncarnationAndEndsStreams) {
  Host host({});
  ASSERT_TRUE(host.Create("arena", {}).ok());
  const WorldUse use = *host.Use("arena");
  PutInto(use, {{1, At(0, 0)}});
  std::promise<absl::Status> ended;
  const auto stream = std::make_shared<FunctionTask>(use, [&](WorkBudget&) {
    ended.set_value(use.hosted()->ended());
    return true;
  });
  use.hosted()->Attach(stream);
  std::future<absl::Status> why = ended.get_future();

  const std::shared_ptr<World> cleared = *host.Clear("arena");
  EXPECT_NE(cleared->incarnation(), use.world()->incarnation());
  EXPECT_EQ(cleared->size(), 0);
  EXPECT_EQ(why.get().code(), StatusCode::kFailedPrecondition);
}

// Workers on tasks of their own, woken only by the host, with a reader beside them.
TEST(Host, RunsASteppedWorldToItsLastTick) {
  constexpr uint64_t kTicks = 200;
  constexpr int kWorkers = 3;
  std::latch finished(kWorkers);
  std::vector<std::unique_ptr<WriterLink>> links;
  Host host({.cores = 2});
  ASSERT_TRUE(host.Create("arena", {.workers = kWorkers}).ok());
  const WorldUse use = *host.Use("arena");
  std::vector<std::shared_ptr<Task>> tasks;
  for (int worker = 0; worker < kWorkers; ++worker) {
    const Opening opening = {.name = std::to_string(worker), .worker = true};
    WriterLink& link =
        *links.emplace_back(std::make_unique<WriterLink>(use.world()->intake(), opening, 1 << 20));
    for (uint64_t tick = 1; tick <= kTicks; ++tick) {
      link.Offer({tick, BatchBuilder().Own({{worker, At(tick, 0)}}).Build(), tick});
    }
    tasks.push_back(std::make_shared<FunctionTask>(
        use,
        [&link, &finished, hosted = use.hosted().get(), done = false](WorkBudget& budget) mutable {
          const WriterLink::State state = link.Advance(Now(), budget);
          hosted->OnChanged();
          if (link.settled() && !std::exchange(done, true)) finished.count_down();
          return state != WriterLink::State::kWorking;
        }));
    use.hosted()->Attach(tasks.back(), link.id());
    tasks.back()->Wake();
  }
  for (uint64_t tick = 0; tick < kTicks; std::this_thread::yield()) {
    const Reading reading = use.world()->Read();
    tick = *reading.tick();
    const Question there = {.center = {1.0 * tick, 0}, .radius = 0};
    ASSERT_EQ(Ask(reading, there, {})->size(), tick == 0 ? 0 : kWorkers);
  }
  finished.wait();
}

TEST(Host, AShardThreadExpiresEntities) {
  Host host({});
  ASSERT_TRUE(host.Create("arena", {}).ok());
  const WorldUse use = *host.Use("arena");
  PutInto(use, {{1, At(0, 0), {}, {}, 1e6}, {2, At(0, 0), {}, {}, 0.01}});
  EXPECT_TRUE(Eventually([&] { return use.world()->size() == 1; }));
}

TEST(Host, OnlyAnUnusedWorldGoesIdle) {
  Host host({});
  const auto use = [&] {
    while (true) {
      EXPECT_TRUE(host.Create("busy", {.idle_timeout_seconds = 0.01}).ok());
      if (auto found = host.Use("busy"); found.ok())
        return std::make_unique<WorldUse>(*std::move(found));
    }
  };
  auto held = use();
  ASSERT_TRUE(host.Create("idle", {.idle_timeout_seconds = 0.2}).ok());
  EXPECT_TRUE(Eventually([&] { return !host.Find("idle").ok(); }));
  EXPECT_TRUE(host.Find("busy").ok());
  held.reset();
  EXPECT_TRUE(Eventually([&] { return !host.Find("busy").ok(); }));
}

TEST(Host, ASaturatedWorldDoesNotStallAQuietOne) {
  std::latch release(1);
  std::promise<void> served;
  Host host({.cores = 2});
  ASSERT_TRUE(host.Create("busy", {}).ok() && host.Create("quiet", {}).ok());
  for (int i = 0; i < 20; ++i) {
    host.Use("busy")->hosted()->Submit([&](WorkBudget&) {
      release.wait();
      return true;
    });
  }
  host.Use("quiet")->hosted()->Submit([&](WorkBudget&) {
    served.set_value();
    return true;
  });
  EXPECT_EQ(served.get_future().wait_for(std::chrono::seconds(60)), std::future_status::ready);
  release.count_down();
}

TEST(Host, WorldsComeAndGoWhileOthersUseThem) {
  Host host({.cores = 2});
  std::atomic<int> uses = 0;
  const auto user = [&] {
    while (uses < 2000) {
      const absl::StatusOr<WorldUse> use = host.Use("arena");
      if (!use.ok()) continue;
      const int id = ++uses;
      PutInto(*use, {{id, At(id, 0), {}, "more data than fits in a cell", 1e6}});
      EXPECT_THAT(NamesOf(*Ask(use->world()->Read(), {.center = {1.0 * id, 0}, .radius = 0}, {})),
                  testing::ElementsAre(id));
    }
  };
  const std::jthread first(user);
  const std::jthread second(user);
  while (uses < 2000) {
    EXPECT_TRUE(host.Create("arena", {}).ok());
    std::this_thread::yield();
    EXPECT_TRUE(host.Clear("arena").ok());
    std::this_thread::yield();
    EXPECT_TRUE(host.Drop("arena").ok());
  }
}

}  // namespace
}  // namespace nearfield::server
