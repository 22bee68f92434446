#include "tests/bench/suites/view_load.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <thread>

#include "absl/time/clock.h"
#include "tests/support/process_usage.h"

namespace nearfield::bench {
namespace {

constexpr absl::Duration kFrameTime = absl::Milliseconds(50);
constexpr size_t kPathLength = 12;
constexpr int64_t kNsPerDelayStep = 100'000;
const QueryOptions kPositions = {.columns = {.position = true}};

// All that this process's open connections have carried.
size_t TcpBytes() {
  size_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd")) {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(std::stoi(file.path().filename()), IPPROTO_TCP, TCP_INFO, &info, &size) == 0) {
      bytes += info.tcpi_bytes_received + info.tcpi_bytes_acked;
    }
  }
  return bytes;
}

double PercentileMs(const std::vector<size_t>& delays, double share) {
  const double wanted = share * std::accumulate(delays.begin(), delays.end(), 0.0);
  size_t step = 0;
  for (double seen = 0; seen < wanted; ++step) seen += delays[step];
  return step * kNsPerDelayStep / 1e6;
}

// Sleeps until the frame after `last`, without making up for frames that were missed.
absl::Time AwaitFrame(absl::Time last) {
  const absl::Time next = std::max(last + kFrameTime, absl::Now() - kFrameTime);
  absl::SleepFor(next - absl::Now());
  return next;
}

absl::Status CatchUp(ViewStream& stream) {
  const uint64_t request = stream.RequestRound();
  while (const Round* round = stream.Wait(absl::Minutes(1))) {
    if (!round->refused.empty()) return round->refused.front().why;
    if (round->request >= request) return absl::OkStatus();
  }
  return stream.status().ok() ? absl::DeadlineExceededError("no round came") : stream.status();
}

}  // namespace

ViewLoad::ViewLoad(const test::ServerProcess& server, const World& world, const Workload& swarm)
    : server_(server.pid()), writer_(world.OpenWriter()), path_{swarm.start} {
  for (size_t row = 0; row < swarm.start.ids.size(); row += kEntitiesPerPlayer) {
    if (groups_.empty() || groups_.back().sights.size() == kPlayersPerConnection) {
      groups_.push_back({Client(server.address(), {.own_connection = true}).world(world.name())});
    }
    CircleAround& sight = groups_.back().sights.emplace_back();
    sight.id = swarm.start.ids[row];
    sight.radius = swarm.radius;
  }
  std::mt19937_64 random;
  std::uniform_real_distribution<double> step(-5, 5);
  while (path_.size() < kPathLength) {
    Frame next = path_.back();
    for (double& x : next.x) x += step(random);
    for (double& y : next.y) y += step(random);
    path_.push_back(std::move(next));
  }
}

absl::StatusOr<LoadFigures> ViewLoad::Run(Players players, size_t movers, absl::Duration length) {
  absl::Status status;
  std::vector<ViewStream> streams;
  for (size_t i = 0; players == Players::kViews && i < groups_.size(); ++i) {
    ViewStream& stream = streams.emplace_back(groups_[i].world.OpenViews());
    const std::vector<CircleAround>& sights = groups_[i].sights;
    for (ViewId id = 0; id < sights.size(); ++id) status.Update(stream.Put(id, {sights[id]}));
    status.Update(CatchUp(stream));
  }
  const auto play = [&](absl::Duration spell) {
    const absl::Time end = absl::Now() + spell;
    Tally tally;
    if (players == Players::kViews) status.Update(TakeRounds(streams, end, tally));
    if (players == Players::kPolling) status.Update(Poll(end, tally));
    absl::SleepFor(end - absl::Now());
    return tally;
  };

  absl::Status moved;
  std::jthread mover([&](const std::stop_token& stop) { moved = MoveSwarm(movers, stop); });
  play(length / 4);
  const absl::Time start = absl::Now();
  const size_t frames = frames_;
  const size_t bytes = TcpBytes();
  const double server_cpu = test::UsageOf(server_).cpu_seconds;
  const double client_cpu = test::UsageOf(getpid()).cpu_seconds;
  const Tally tally = play(length);
  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  const LoadFigures figures = {
      .frames = (frames_ - frames) / seconds,
      .rounds = tally.rounds / seconds / groups_.size(),
      .rows = tally.rows / seconds,
      .bytes = (TcpBytes() - bytes) / seconds,
      .server_cores = (test::UsageOf(server_).cpu_seconds - server_cpu) / seconds,
      .client_cores = (test::UsageOf(getpid()).cpu_seconds - client_cpu) / seconds,
      .delay_p50_ms = PercentileMs(tally.delays, 0.5),
      .delay_p99_ms = PercentileMs(tally.delays, 0.99)};
  mover = {};

  status.Update(moved);
  status.Update(CompareWithQueries(streams));
  if (!status.ok()) return status;
  return figures;
}

absl::Status ViewLoad::MoveSwarm(size_t movers, const std::stop_token& stop) {
  absl::Status status;
  std::vector<double> x(movers);
  for (absl::Time due = absl::Now(); status.ok() && !stop.stop_requested(); due = AwaitFrame(due)) {
    const size_t lap = 2 * (path_.size() - 1);
    const size_t place = (frames_ + 1) % lap;
    const Frame& frame = path_[std::min(place, lap - place)];
    const size_t stamp = frames_ % kStamps;
    for (size_t row = 0; row < movers; ++row) {
      x[row] =
          std::bit_cast<double>(std::bit_cast<uint64_t>(frame.x[row]) / kStamps * kStamps + stamp);
    }
    sent_ns_[stamp] = absl::GetCurrentTimeNanos();
    status = writer_.Move(
        {.ids = std::span(frame.ids).first(movers), .x = x, .y = std::span(frame.y).first(movers)});
    status.Update(writer_.Flush());
    ++frames_;
  }
  return status;
}

absl::Status ViewLoad::TakeRounds(std::vector<ViewStream>& streams, absl::Time end,
                                  Tally& tally) const {
  while (absl::Now() < end) {
    for (ViewStream& stream : streams) {
      while (const Round* round = stream.Poll()) {
        const int64_t now = absl::GetCurrentTimeNanos();
        ++tally.rounds;
        tally.rows += round->events.size();
        for (const ViewEvent& event : round->events) {
          // What enters or leaves may have stood still for a long time.
          if (event.kind != ViewEvent::kMove) continue;
          const size_t stamp = std::bit_cast<uint64_t>(event.entity.position().x) % kStamps;
          const size_t step = (now - sent_ns_[stamp]) / kNsPerDelayStep;
          ++tally.delays[std::min(step, tally.delays.size() - 1)];
        }
      }
      if (!stream.status().ok()) return stream.status();
    }
    absl::SleepFor(absl::Milliseconds(1));
  }
  return absl::OkStatus();
}

absl::Status ViewLoad::Poll(absl::Time end, Tally& tally) const {
  std::vector<Pending<Answers>> polls(groups_.size());
  for (absl::Time due = absl::Now(); absl::Now() < end; due = AwaitFrame(due)) {
    for (size_t i = 0; i < groups_.size(); ++i) {
      polls[i] = groups_[i].world.QueryBatchAsync(groups_[i].sights, kPositions);
    }
    for (Pending<Answers>& poll : polls) {
      const absl::StatusOr<Answers> answers = poll.Take();
      if (!answers.ok()) return answers.status();
      ++tally.rounds;
      tally.rows += answers->entities.size();
    }
  }
  return absl::OkStatus();
}

absl::Status ViewLoad::CompareWithQueries(std::vector<ViewStream>& streams) const {
  const auto same = [](Row a, Row b) { return a.id() == b.id() && a.position() == b.position(); };
  for (size_t i = 0; i < streams.size(); ++i) {
    if (absl::Status status = CatchUp(streams[i]); !status.ok()) return status;
    const absl::StatusOr<Answers> answers = groups_[i].world.QueryBatch(
        groups_[i].sights, {.columns = kPositions.columns, .order = Order::kId});
    if (!answers.ok()) return answers.status();
    for (ViewId id = 0; id < answers->size(); ++id) {
      if (!std::ranges::equal(streams[i].contents(id), (*answers)[id], same)) {
        return absl::InternalError("a view's contents differ from the answer to its query");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace nearfield::bench
