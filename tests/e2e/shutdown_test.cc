// SIGTERM: the server finishes what it has started, ends the streams that would never end by
// themselves, and exits with 0.

#include <csignal>
#include <future>
#include <string>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

class Shutdown : public ServedWorld {
 protected:
  static constexpr size_t kLargeWorld = 20'000;

  // Too much for the connection to buffer, so that a scan is still under way after its first chunk.
  void FillLargeWorld() {
    Writer writer = world_.OpenWriter();
    const std::string data(4096, 'x');
    for (size_t id = 0; id < kLargeWorld; ++id) ASSERT_OK(writer.Put(id, {0, 0}, {.data = data}));
    ASSERT_OK(writer.Close());
  }
};

TEST_F(Shutdown, EndsBusyAndIdleUpdateStreams) {
  const WriterOptions impatient{.reconnect_timeout = absl::ZeroDuration()};
  Writer idle = world_.OpenWriter(impatient);
  Writer busy = world_.OpenWriter(impatient);
  ASSERT_OK(idle.Flush());
  auto writing = std::async(std::launch::async, [&] {
    while (busy.Put(1, {2, 3}).ok()) continue;
  });
  EXPECT_TRUE(Eventually([&] { return busy.progress().applied > 2; }));

  EXPECT_EQ(server_.Terminate(), 0) << server_.log();
  writing.get();
  EXPECT_THAT(busy.status(), Fails(Code::kUnavailable));
  EXPECT_TRUE(Eventually([&] { return !idle.status().ok(); }));
  EXPECT_THAT(idle.status(), Fails(Code::kUnavailable));
  EXPECT_THAT(client_.Health(), Fails(Code::kUnavailable));
}

TEST_F(Shutdown, FinishesAnAnswerThatIsUnderWay) {
  FillLargeWorld();
  const Client probe(server_.address(), {.own_connection = true});
  size_t rows = 0;
  EXPECT_OK(world_.ScanChunks({}, [&](const Snapshot& chunk) {
    if (rows == 0) {
      kill(server_.pid(), SIGTERM);
      EXPECT_TRUE(Eventually([&] { return !probe.Health().ok(); }));
    }
    rows += chunk.size();
    return absl::OkStatus();
  }));
  EXPECT_EQ(rows, kLargeWorld);
  EXPECT_EQ(server_.Wait(), 0) << server_.log();
}

TEST_F(Shutdown, IsNotHeldUpByAReaderThatHasStopped) {
  FillLargeWorld();
  const absl::Status status = world_.ScanChunks({}, [&](const Snapshot&) {
    EXPECT_EQ(server_.Terminate(), 0) << server_.log();
    return absl::OkStatus();
  });
  EXPECT_FALSE(status.ok());
}

}  // namespace
}  // namespace nearfield::test
