// The bugs demo ends on the same checksum however it is divided, and whatever happens to it.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/examples/bugs/rules.h"
#include "tests/client/cpp/checksum.h"
#include "tests/client/cpp/served_world.h"
#include "tests/support/child_process.h"
#include "tests/support/tcp_proxy.h"

namespace nearfield::test {
namespace {

using testing::HasSubstr;

struct Size {
  uint32_t bugs;
  uint64_t ticks;
  uint64_t seed = 1;
};

// The same rules in one process, with no server and no index.
class BruteForce {
 public:
  explicit BruteForce(const Size& size) : rules_(size.bugs, size.seed) {
    for (uint64_t id = 0; id < rules_.entities(); ++id) all_[id] = {id, rules_.Birthplace(id, 1)};
    for (uint64_t tick = 2; tick <= size.ticks; ++tick) Step(tick);
  }

  // Bites that lost to another bug's.
  size_t lost_bites() const { return lost_bites_; }

  uint64_t checksum() const {
    std::vector<Record> records;
    for (const auto& [id, entity] : all_) {
      Record& record = records.emplace_back(Record{id, {entity.position, entity.position}});
      record.tags = rules_.IsBug(id) ? bugs::kBug : bugs::kFood;
      if (rules_.IsBug(id)) {
        record.data.assign(reinterpret_cast<const char*>(&entity.body), sizeof entity.body);
      }
    }
    return ChecksumOf(records);
  }

  void Step(uint64_t tick) {
    std::map<uint64_t, bugs::Bug> next = all_;
    std::set<uint64_t> fed;
    for (const auto& [food, winner] : std::exchange(eaten_, {})) {
      fed.insert(winner.id);
      next[food] = {food, rules_.Birthplace(food, tick)};
    }
    for (const auto& [id, before] : all_) {
      if (!rules_.IsBug(id)) continue;
      const bugs::Bug bug = rules_.Act(before, fed.contains(id), SeenBy(before));
      next[id] = bug;
      const uint64_t bite = bug.body.bite;
      if (bite == 0) continue;
      next.erase(bite);
      const auto [winner, first] = eaten_.emplace(bite, bug);
      if (!first) ++lost_bites_;
      if (bug.body.energy > winner->second.body.energy) winner->second = bug;
    }
    all_ = std::move(next);
  }

 private:
  double Shortest(double offset) const {
    const double side = rules_.side();
    return offset > side / 2 ? offset - side : offset < -side / 2 ? offset + side : offset;
  }

  std::vector<bugs::Sighting> SeenBy(const bugs::Bug& bug) const {
    std::vector<bugs::Sighting> seen;
    for (const auto& [id, other] : all_) {
      const double dx = Shortest(other.position.x - bug.position.x);
      const double dy = Shortest(other.position.y - bug.position.y);
      if (id == bug.id || std::sqrt(dx * dx + dy * dy) > bugs::kSight) continue;
      seen.push_back({id, {dx, dy}, other.body.energy});
    }
    return seen;
  }

  const bugs::Rules rules_;
  // Food too, whose body means nothing.
  std::map<uint64_t, bugs::Bug> all_;
  // By food, the bug that got it in the last tick.
  std::map<uint64_t, bugs::Bug> eaten_;
  size_t lost_bites_ = 0;
};

Command Demo(const Size& size, int workers, const std::vector<std::string>& more = {}) {
  Command command{{ProgramPath("nearfield-bugs"), "--bugs", std::to_string(size.bugs), "--ticks",
                   std::to_string(size.ticks), "--seed", std::to_string(size.seed), "--workers",
                   std::to_string(workers)}};
  command.argv.insert(command.argv.end(), more.begin(), more.end());
  return command;
}

std::string LastLine(const Finished& run) {
  EXPECT_EQ(run.exit_code, 0) << run.err;
  return run.out.substr(run.out.rfind('\n', run.out.size() - 2) + 1);
}

std::string ChecksumLine(uint64_t checksum) {
  return absl::StrFormat("checksum %016x\n", checksum);
}

// The process ids that the demo has printed so far.
std::vector<pid_t> WorkersOf(const ChildProcess& demo) {
  const std::string out = demo.out();
  const std::string words = " is process ";
  std::vector<pid_t> pids;
  for (size_t at = out.find(words); at != std::string::npos; at = out.find(words, at + 1)) {
    pids.push_back(std::stoi(out.substr(at + words.size())));
  }
  return pids;
}

TEST(Bugs, EndTheSameWithAnyNumberOfWorkersAndDifferentlyWithAnotherSeed) {
  const std::string alone = LastLine(RunProgram(Demo({20'000, 200}, 1)));
  EXPECT_THAT(alone, testing::MatchesRegex("checksum [0-9a-f]{16}\n"));
  EXPECT_EQ(LastLine(RunProgram(Demo({20'000, 200}, 2))), alone);
  EXPECT_EQ(LastLine(RunProgram(Demo({20'000, 200}, 4))), alone);
  EXPECT_NE(LastLine(RunProgram(Demo({20'000, 200, 2}, 2))), alone);
}

TEST(Bugs, MatchBruteForce) {
  for (const Size& size : {Size{500, 100}, Size{200, 100, 7}}) {
    const BruteForce expected(size);
    EXPECT_GT(expected.lost_bites(), 50) << "the bugs hardly compete";
    EXPECT_EQ(LastLine(RunProgram(Demo(size, 3))), ChecksumLine(expected.checksum()));
  }
  EXPECT_EQ(LastLine(RunProgram(Demo({1, 20}, 4))), ChecksumLine(BruteForce({1, 20}).checksum()));
}

class BugsOnAServer : public ServedWorld {
 protected:
  std::unique_ptr<ChildProcess> StartWorker(const Size& size, int worker,
                                            const std::string& address) {
    return std::make_unique<ChildProcess>(
        Demo(size, kWorkers,
             {"--server", address, "--world", "bugs", "--worker", std::to_string(worker)}));
  }

  Command Nearfield(std::vector<std::string> words, const std::string& input = "") const {
    words.insert(words.begin(), {ProgramPath("nearfield"), "--server", server_.address()});
    return {words, input};
  }

  Stepping Progress(const std::string& world = "bugs") const {
    const absl::StatusOr<WorldInfo> info = client_.world(world).Show();
    return info.ok() ? info->stepping.value_or(Stepping()) : Stepping();
  }

  void ExpectUndisturbedEnd(const Size& size) {
    for (const auto& worker : workers_) {
      const Finished run = worker->Wait();
      EXPECT_EQ(run.exit_code, 0) << run.err;
    }
    EXPECT_EQ(Progress().published.number, size.ticks);
    EXPECT_EQ(ChecksumLine(Progress().published.checksum), LastLine(RunProgram(Demo(size, 1))));
  }

  static constexpr int kWorkers = 3;
  std::unique_ptr<ChildProcess> workers_[kWorkers];
};

TEST_F(BugsOnAServer, SurviveWorkersKilledAtAnyPointOfATick) {
  // Each worker sends several batches a tick, so some die with part of theirs at the server.
  const Size size{20'000, 120};
  for (int i = 0; i < kWorkers; ++i) workers_[i] = StartWorker(size, i, server_.address());
  std::mt19937 random(1);
  int kills = 0;
  for (uint64_t tick = 0; tick < size.ticks; tick = Progress().published.number) {
    ASSERT_TRUE(Eventually([&] { return Progress().published.number > tick; }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 10'000));
    const int victim = random() % kWorkers;
    workers_[victim]->Signal(SIGKILL);
    kills += workers_[victim]->Wait().exit_code == 128 + SIGKILL;
    workers_[victim] = StartWorker(size, victim, server_.address());
  }
  EXPECT_GE(kills, 3);
  ExpectUndisturbedEnd(size);
}

TEST_F(BugsOnAServer, SurviveConnectionsCutAtRandom) {
  const Size size{1000, 150};
  const TcpProxy proxy(server_.address(), {.mean_bytes = 300'000});
  for (int i = 0; i < kWorkers; ++i) workers_[i] = StartWorker(size, i, proxy.address());
  ExpectUndisturbedEnd(size);
  EXPECT_GT(proxy.cuts(), 30);
}

TEST_F(BugsOnAServer, TheDemoRestartsAKilledWorkerAndDropsItsWorld) {
  const Size size{5000, 200};
  ChildProcess demo(Demo(size, 2, {"--server", server_.address()}));
  ASSERT_TRUE(Eventually([&] { return WorkersOf(demo).size() == 2; }));
  kill(WorkersOf(demo)[1], SIGKILL);
  const Finished run = demo.Wait();
  EXPECT_EQ(WorkersOf(demo).size(), 3);
  EXPECT_THAT(run.out, HasSubstr("ticks/s"));
  EXPECT_EQ(LastLine(run), LastLine(RunProgram(Demo(size, 1))));
  EXPECT_EQ(Must(client_.ListWorlds()).size(), 1);
}

TEST_F(BugsOnAServer, ARecordingReplaysToTheSameChecksumAtEveryTick) {
  const Size size{300, 60};
  workers_[0] = StartWorker(size, 0, server_.address());
  ASSERT_TRUE(Eventually([&] { return Progress().workers > 0; }));
  ChildProcess recorder(Nearfield({"record", "bugs", "--until", std::to_string(size.ticks)}));
  ASSERT_TRUE(Eventually([&] { return !recorder.out().empty(); }));
  for (int i = 1; i < kWorkers; ++i) workers_[i] = StartWorker(size, i, server_.address());
  ExpectUndisturbedEnd(size);
  const Finished recorded = recorder.Wait();
  ASSERT_EQ(recorded.exit_code, 0) << recorded.err;

  const World again = Must(client_.CreateWorld("again", {.workers = 2, .history_seconds = 3600}));
  const Finished replayed = RunProgram(Nearfield({"replay", "again", "-"}, recorded.out));
  ASSERT_EQ(replayed.exit_code, 0) << replayed.err;
  EXPECT_EQ(Progress("again").published, Progress().published);
  BruteForce expected({size.bugs, 1});
  for (uint64_t tick = 1; tick <= size.ticks; expected.Step(++tick)) {
    EXPECT_EQ(ChecksumOf(Records(Must(again.Scan({.at = Moment::At(tick)})))), expected.checksum())
        << "at tick " << tick;
  }
}

TEST_F(BugsOnAServer, ACopyRunsOnToTheSameChecksumAsItsOriginal) {
  const auto in_world = [&](const std::string& world, uint64_t ticks, const std::string& rate) {
    return Demo({300, ticks}, 2, {"--server", server_.address(), "--world", world, "--rate", rate});
  };
  ChildProcess original(in_world("bugs", INT32_MAX, "100"));
  // In the first ticks much is eaten, which a copy's workers are not told of.
  ASSERT_TRUE(Eventually([&] { return Progress().published.number >= 3; }));
  ASSERT_EQ(RunProgram(Nearfield({"world", "copy", "bugs", "fork"})).exit_code, 0);
  original.Signal(SIGKILL);
  ASSERT_TRUE(Eventually([&] {
    return std::ranges::none_of(Must(client_.world("bugs").Show()).writers, &WriterInfo::connected);
  }));

  const uint64_t ticks = Progress().published.number + 20;
  for (const char* world : {"bugs", "fork"}) {
    EXPECT_EQ(LastLine(RunProgram(in_world(world, ticks, "0"))),
              ChecksumLine(BruteForce({300, ticks}).checksum()));
  }
  // Workers that have closed are not told either.
  for (uint64_t end = ticks + 1; end <= ticks + 2; ++end) {
    EXPECT_EQ(LastLine(RunProgram(in_world("fork", end, "0"))),
              ChecksumLine(BruteForce({300, end}).checksum()));
  }
}

TEST(Bugs, LeaveNoProcessBehindWhenKilled) {
  // The demo's server and workers inherit the pipe, which ends when the last of them does.
  int ends[2];
  ASSERT_EQ(pipe2(ends, O_CLOEXEC), 0);
  Command command = Demo({100, INT32_MAX}, 2);
  command.descriptor_3 = ends[1];
  ChildProcess demo(command);
  close(ends[1]);
  ASSERT_TRUE(Eventually([&] { return WorkersOf(demo).size() == 2; }));
  demo.Signal(SIGKILL);
  pollfd ended{.fd = ends[0], .events = POLLIN};
  EXPECT_EQ(poll(&ended, 1, 60'000), 1);
  close(ends[0]);
}

TEST_F(BugsOnAServer, SayWhatIsWrong) {
  EXPECT_EQ(RunProgram(Demo({0, 1}, 1)).exit_code, 2);
  EXPECT_EQ(RunProgram(Demo({1, 1}, 0)).exit_code, 2);
  EXPECT_EQ(StartWorker({1, 1}, kWorkers, server_.address())->Wait().exit_code, 2);
  server_.Kill();
  const Finished run = RunProgram(Demo({1, 1}, 1, {"--server", server_.address()}));
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.err, HasSubstr(server_.address() + " is unavailable"));
}

}  // namespace
}  // namespace nearfield::test
