// While a client lives, a server's crash costs it nothing.

#include <cstdlib>
#include <memory>
#include <random>
#include <string>
#include <thread>

#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nearfield/client.h"
#include "tests/support/scratch_directory.h"
#include "tests/support/server_process.h"

namespace nearfield::test {
namespace {

class Restarts : public testing::Test {
 protected:
  void Crash() {
    server_->Kill();
    server_ = std::make_unique<ServerProcess>(
        std::vector<std::string>{"--data-dir", data_.path(), "--listen", address_});
  }

  const ScratchDirectory data_;
  std::unique_ptr<ServerProcess> server_ =
      std::make_unique<ServerProcess>(std::vector<std::string>{"--data-dir", data_.path()});
  const std::string address_ = server_->address();
  const Client client_{address_};
};

// Each id is put once and moved twice, and every third removed. A batch that was lost, or applied
// again out of turn, would leave a wrong x or bring an entity back.
TEST_F(Restarts, AWriterLosesNothing) {
  const char* const wanted = std::getenv("KILL_ROUNDS");
  const int rounds = wanted != nullptr ? std::stoi(wanted) : 6;
  const World world = client_.CreateWorld("arena").value();
  // So small that saves are asked for all the time.
  Writer writer = world.OpenWriter({.max_buffered_bytes = 64 << 10});
  uint64_t count = 0;
  std::jthread writing([&](const std::stop_token& stop) {
    for (; !stop.stop_requested() || count < 1000; ++count) {
      absl::Status status = writer.Put(count, {0, 1.0 * count});
      status.Update(writer.Move(count, {1, 1.0 * count}));
      if (count % 3 == 0) status.Update(writer.Remove(count));
      status.Update(writer.Move(count, {2, 1.0 * count}));
      ASSERT_EQ(status, absl::OkStatus());
    }
  });
  std::mt19937 random(1);
  for (int round = 0; round < rounds; ++round) {
    for (const uint64_t stored = writer.progress().stored; writer.progress().stored == stored;) {
      ASSERT_EQ(writer.status(), absl::OkStatus());
      absl::SleepFor(absl::Milliseconds(1));
    }
    absl::SleepFor(absl::Microseconds(random() % 10'000));
    Crash();
  }
  writing.request_stop();
  writing.join();
  ASSERT_EQ(writer.Close(), absl::OkStatus());
  Crash();

  const Client fresh(address_, {.own_connection = true});
  const Snapshot all = fresh.world("arena").Scan({.order = Order::kId}).value();
  ASSERT_EQ(all.size(), count - (count + 2) / 3);
  for (size_t row = 0; row < all.size(); ++row) {
    const uint64_t id = row + row / 2 + 1;
    ASSERT_EQ(all.ids.integers[row], id);
    ASSERT_EQ(all[row].position(), (Point{2, 1.0 * id}));
  }
}

TEST_F(Restarts, AWorkerRedoesATickWhoseCommitWasLost) {
  const World world = client_.CreateWorld("arena", {.workers = 2}).value();
  Writer other = world.OpenWriter({.name = "other", .worker = true});
  Writer before = world.OpenWriter({.name = "worker", .worker = true});
  ASSERT_TRUE(other.AwaitTick().ok() && other.EndTick().ok() && before.AwaitTick().ok());
  ASSERT_TRUE(before.Put(7, {0, 0}).ok() && before.Remove(7, {.report_removed = true}).ok());
  ASSERT_TRUE(before.EndTick().ok() && before.AwaitTick().ok() && before.EndTick().ok());
  while (world.Show()->stepping->waiting_for.size() != 1) absl::SleepFor(absl::Milliseconds(1));

  Writer after = world.OpenWriter({.name = "worker", .worker = true});
  while (!after.progress().connected) absl::SleepFor(absl::Milliseconds(1));
  Crash();
  const TickReport report = after.AwaitTick().value();
  EXPECT_EQ(report.tick.number, 1);
  EXPECT_THAT(report.outcome.removed.integers, testing::ElementsAre(7));
}

TEST_F(Restarts, TheBugsDemoEndsOnItsUsualChecksum) {
  Command demo = {{ProgramPath("nearfield-bugs"), "--bugs", "1000", "--ticks", "300"}};
  const std::string usual = RunProgram(demo).out;
  demo.argv.insert(demo.argv.end(), {"--server", address_});
  ChildProcess disturbed(demo);
  for (const uint64_t tick : {10, 60}) {
    const auto reached = [&] {
      const auto worlds = Client(address_, {.own_connection = true}).ListWorlds().value();
      return !worlds.empty() && worlds[0].stepping->published.number >= tick;
    };
    while (!reached()) ASSERT_THAT(disturbed.out(), testing::Not(testing::HasSubstr("checksum")));
    Crash();
  }
  const Finished run = disturbed.Wait();
  ASSERT_EQ(run.exit_code, 0) << run.err;
  EXPECT_EQ(run.out.substr(run.out.rfind("checksum")), usual.substr(usual.rfind("checksum")));
}

}  // namespace
}  // namespace nearfield::test
