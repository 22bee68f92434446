// Views beside busy writers, stalled readers, and by the thousand.

#include <unistd.h>

#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/client/cpp/served_world.h"
#include "tests/client/cpp/views/viewer.h"
#include "tests/support/process_usage.h"

namespace nearfield::test {
namespace {

using ViewsUnderLoad = ServedWorld;

// Moves every entity again and again, until the thread is asked to stop.
std::jthread KeepMoving(const World& world, size_t entities) {
  return std::jthread([world, entities](const std::stop_token& stop) {
    Writer writer = world.OpenWriter();
    Dice dice(1);
    std::vector<uint64_t> ids(entities);
    std::iota(ids.begin(), ids.end(), 0);
    std::vector<double> x(entities), y(entities);
    while (!stop.stop_requested()) {
      for (auto* column : {&x, &y}) {
        for (double& value : *column) value = dice.Length(100);
      }
      ASSERT_OK(writer.Put({.ids = ids, .x = x, .y = y}));
      ASSERT_OK(writer.Flush());
    }
  });
}

ModelWorld ModelOf(const World& world) {
  ModelWorld model;
  for (const Record& record : Contents(world)) model.entities[record.id] = record;
  return model;
}

absl::Duration StallLength() {
  const char* seconds = std::getenv("TEST_STALL_SECONDS");  // NOLINT(concurrency-mt-unsafe)
  return absl::Seconds(seconds == nullptr ? 2 : std::stod(seconds));
}

TEST_F(ViewsUnderLoad, ASnapshotThatRacesUpdatesComesBeforeItsMoves) {
  std::jthread mover = KeepMoving(world_, 1000);
  Viewer viewer(world_, {.interval = absl::Milliseconds(1)});
  for (ViewId id = 0; id < 20; ++id) {
    viewer.Put(id, {.range = Circle{{50, 50}, 20}});
    for (int round = 0; round < 3; ++round) ASSERT_NE(viewer.Take(), nullptr);
  }
  mover = {};
  viewer.Sync();
  viewer.ExpectMatches(ModelOf(world_));
}

TEST_F(ViewsUnderLoad, AStalledReaderCostsNoMemoryHoldsUpNobodyAndEndsRight) {
  constexpr size_t kEventBytes = 24;
  constexpr size_t kAllowedGrowth = size_t{24} << 20;
  std::jthread mover = KeepMoving(world_, 10'000);
  // The two share a connection.
  const ViewOptions options = {.interval = absl::Milliseconds(5)};
  Viewer stalled(world_, options);
  ViewStream other = world_.OpenViews(options);
  for (ViewId id = 0; id < 4; ++id) {
    stalled.Put(id, {.range = kEverywhere});
    ASSERT_OK(other.Put(id, {.range = kEverywhere}));
  }
  stalled.Sync();

  // The other reader shows how much the stalled one would have been sent.
  size_t other_rounds = 0;
  const auto read_on = [&](absl::Duration length) {
    const absl::Time end = absl::Now() + length;
    for (size_t bytes = 0; bytes < 6 * kAllowedGrowth || absl::Now() < end; ++other_rounds) {
      const Round* round = other.Wait(absl::Minutes(1));
      ASSERT_NE(round, nullptr) << other.status();
      bytes += round->events.size() * kEventBytes;
    }
  };
  // Buffers fill first, and allocators keep what they have once held.
  read_on(absl::ZeroDuration());
  const size_t server_before = UsageOf(server_.pid()).resident_bytes;
  const size_t client_before = UsageOf(getpid()).resident_bytes;
  read_on(StallLength());
  const size_t server_after = UsageOf(server_.pid()).resident_bytes;
  EXPECT_LT(server_after, server_before + kAllowedGrowth);
  EXPECT_LT(UsageOf(getpid()).resident_bytes, client_before + kAllowedGrowth);

  mover = {};
  const size_t rounds_before = stalled.rounds();
  stalled.Sync();
  stalled.ExpectMatches(ModelOf(world_));
  EXPECT_LT(stalled.rounds() - rounds_before, other_rounds / 2);
  RecordProperty("server_bytes_before", std::to_string(server_before));
  RecordProperty("server_bytes_after", std::to_string(server_after));
  RecordProperty("stalled_rounds", std::to_string(stalled.rounds() - rounds_before));
  RecordProperty("other_rounds", std::to_string(other_rounds));
}

TEST_F(ViewsUnderLoad, AnIdleWorldSendsNothingToTenThousandViews) {
  ASSERT_OK(RandomModel({.size = 10'000}).PutInto(world_));
  Viewer viewer(world_, {.interval = absl::Milliseconds(1)});
  for (ViewId id = 0; id < 10'000; ++id) viewer.Put(id, {.range = CircleAround{id, 1}});
  viewer.Sync();
  EXPECT_EQ(viewer.Take(absl::Milliseconds(500)), nullptr);

  Must(world_.Update(Batch().Put(10'000, {1e6, 1e6})));
  EXPECT_EQ(viewer.Take(absl::Milliseconds(200)), nullptr) << "no view can see that";

  Must(world_.Update(Batch().Move(0, {1e6, 1e6})));
  // A round that was under way may have passed this view already, and show only the others.
  ASSERT_NE(viewer.Take(), nullptr);
  if (viewer.stream().contents(0).ids != Ids({10'000})) {
    ASSERT_NE(viewer.Take(), nullptr);
  }
  EXPECT_EQ(viewer.stream().contents(0).ids, Ids({10'000}));
}

TEST_F(ViewsUnderLoad, FiveThousandConnectionsEachHaveAViewAndNoThread) {
  constexpr size_t kConnections = 5000;
  if (RaiseFileLimit() < kConnections + 500) GTEST_SKIP() << "raise the hard limit on open files";
  const size_t threads_before = UsageOf(server_.pid()).threads + UsageOf(getpid()).threads;

  std::vector<ViewStream> streams;
  streams.reserve(kConnections);
  for (size_t i = 0; i < kConnections; ++i) {
    const Client client(server_.address(), {.own_connection = true});
    streams.push_back(client.world("arena").OpenViews());
    ASSERT_OK(streams.back().Put(0, {.range = Circle{{10.0 * i, 0}, 4}}));
  }
  for (uint64_t wave = 0; wave < 2; ++wave) {
    Batch batch;
    for (size_t i = 0; i < kConnections; ++i) batch.Put(i, {10.0 * ((i + wave) % kConnections), 0});
    Must(world_.Update(batch));
    for (size_t i = 0; i < kConnections; ++i) {
      const Ids expected = {(i + kConnections - wave) % kConnections};
      while (streams[i].contents(0).ids != expected) {
        ASSERT_NE(streams[i].Wait(absl::Minutes(1)), nullptr) << i << ": " << streams[i].outage();
      }
    }
  }
  EXPECT_GT(OpenSockets(server_.pid()), kConnections);
  EXPECT_LT(UsageOf(server_.pid()).threads + UsageOf(getpid()).threads,
            threads_before + 100 + 2 * std::thread::hardware_concurrency());
}

}  // namespace
}  // namespace nearfield::test
