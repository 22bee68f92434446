// How calls end: in time or too late, canceled, abandoned, or with no server. A paused server
// answers nothing, which makes each outcome certain.

#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using Calls = ServedWorld;

const CallOptions kBrief{.timeout = absl::Milliseconds(20)};

absl::Status Ignore(const Snapshot&) { return absl::OkStatus(); }

TEST_F(Calls, StartWithoutWaitingAndCopyTheirArguments) {
  ASSERT_OK(world_.Update(Batch().Put(7, {3, 4})).status());
  server_.Pause();
  std::vector<Circle> circles = {{{0, 0}, 5}};
  Pending<Answers> pending = world_.QueryBatchAsync(circles);
  circles[0].radius = 0;
  EXPECT_FALSE(pending.ready());
  EXPECT_FALSE(pending.WaitFor(absl::Milliseconds(10)));

  server_.Resume();
  EXPECT_TRUE(pending.WaitFor(absl::InfiniteDuration()));
  EXPECT_TRUE(pending.ready());
  EXPECT_EQ(Must(pending.Take()).entities.ids, Ids{7});
  EXPECT_FALSE(pending.valid());
  EXPECT_THAT(pending.Take(), Fails(Code::kFailedPrecondition));
}

TEST_F(Calls, EndAtTheirDeadline) {
  server_.Pause();
  const auto late = Fails(Code::kDeadlineExceeded, server_.address());
  EXPECT_THAT(client_.Health(kBrief), late);
  EXPECT_THAT(world_.Query(kEverywhere, {}, kBrief), late);
  EXPECT_THAT(world_.ScanChunks({}, Ignore, kBrief), late);
  EXPECT_THAT(world_.Show({.timeout = -absl::Seconds(1)}), late);
  EXPECT_THAT(Client(server_.address(), {.timeout = absl::Milliseconds(20)}).ListWorlds(), late);
  server_.Resume();
  EXPECT_OK(client_.Health({.timeout = absl::InfiniteDuration()}));
}

TEST_F(Calls, CanBeCanceled) {
  server_.Pause();
  Pending<Snapshot> pending = world_.ScanAsync();
  pending.Cancel();
  EXPECT_THAT(pending.Take(), Fails(Code::kCancelled));

  std::stop_source source;
  const CallOptions call{.stop = source.get_token()};
  std::thread query([&] { EXPECT_THAT(world_.Get({1}, {}, call), Fails(Code::kCancelled)); });
  std::thread scan(
      [&] { EXPECT_THAT(world_.ScanChunks({}, Ignore, call), Fails(Code::kCancelled)); });
  pending = world_.ScanAsync({}, call);
  source.request_stop();
  query.join();
  scan.join();
  EXPECT_THAT(pending.Take(), Fails(Code::kCancelled));
  server_.Resume();
}

TEST_F(Calls, AreNotSentIfAlreadyStopped) {
  std::stop_source source;
  source.request_stop();
  EXPECT_THAT(world_.Drop({.stop = source.get_token()}), Fails(Code::kCancelled));
  EXPECT_OK(world_.Show().status());
}

TEST_F(Calls, CanBeAbandonedAtAnyMoment) {
  const ModelWorld model = RandomModel({.size = 5000, .max_data = 1000});
  ASSERT_OK(model.PutInto(world_));
  for (int i = 0; i < 200; ++i) {
    const Pending<Snapshot> scan = world_.ScanAsync();
    const Pending<Neighborhoods> neighbors = world_.NeighborsAsync({.radius = 10});
    scan.WaitFor(absl::Microseconds(25 * i));
  }
  EXPECT_EQ(Contents(world_), model.Scan());
}

TEST_F(Calls, StopScanningWhenTheVisitorFails) {
  ASSERT_OK(RandomModel({.size = 5000, .max_data = 2000}).PutInto(world_));
  int visits = 0;
  const auto give_up = [&](const Snapshot&) {
    ++visits;
    return absl::DataLossError("disk full");
  };
  EXPECT_THAT(world_.ScanChunks({}, give_up), Fails(Code::kDataLoss, "disk full"));
  EXPECT_EQ(visits, 1);
}

// With no other client in the process, the last channel goes on one of gRPC's own threads.
TEST(Call, MayOutliveItsClient) {
  const ServerProcess server;
  for (int i = 0; i < 50; ++i) {
    Pending<void> kept = Client(server.address()).HealthAsync();
    EXPECT_OK(kept.Take());
    const Pending<void> abandoned = Client(server.address()).HealthAsync();
  }
}

TEST_F(Calls, FailWhenTheServerDiesAndWorkWhenItIsBack) {
  server_.Pause();
  Pending<Answer> pending = world_.QueryAsync(kEverywhere);
  server_.Kill();
  EXPECT_THAT(pending.Take(), Fails(Code::kUnavailable, server_.address()));
  EXPECT_THAT(client_.Health(), Fails(Code::kUnavailable, server_.address()));

  const ServerProcess successor({"--listen", server_.address()});
  EXPECT_TRUE(Eventually([&] { return client_.Health().ok(); }));
  EXPECT_THAT(world_.Show(), Fails(Code::kNotFound));
}

TEST_F(Calls, NeverPassOffPartOfAScanAsTheWhole) {
  // Far more than the connection buffers.
  Writer writer = world_.OpenWriter();
  const std::string data(4096, 'x');
  for (int id = 0; id < 30'000; ++id) ASSERT_OK(writer.Put(id, {0, 0}, {.data = data}));
  ASSERT_OK(writer.Close());

  const auto kill_server = [&](const Snapshot&) {
    server_.Kill();
    return absl::OkStatus();
  };
  EXPECT_THAT(world_.ScanChunks({}, kill_server), Fails(Code::kUnavailable));
}

}  // namespace
}  // namespace nearfield::test
