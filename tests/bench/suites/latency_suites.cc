#include "tests/bench/suites/latency_suites.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <future>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "nearfield/client.h"
#include "tests/bench/check.h"
#include "tests/bench/reports/targets.h"
#include "tests/bench/services/service.h"
#include "tests/bench/timing.h"
#include "tests/support/scratch_directory.h"
#include "tests/support/server_process.h"

namespace nearfield::bench {
namespace {

using Work = std::function<void()>;

// Does each of `steps` over and over, on a thread of its own, until `work` is done.
void Meanwhile(const std::vector<Work>& steps, const Work& work) {
  std::atomic<bool> done = false;
  std::vector<std::future<void>> threads;
  threads.reserve(steps.size());
  {
    const absl::Cleanup stop = [&] { done = true; };
    for (const Work& step : steps) {
      threads.push_back(std::async(std::launch::async, [&] {
        do step();
        while (!done);
      }));
    }
    work();
  }
  for (std::future<void>& thread : threads) thread.get();
}

World Connect(const test::ServerProcess& server, const std::string& name,
              const WorldSettings& settings = {}) {
  return Checked(Client(server.address(), {.own_connection = true}).CreateWorld(name, settings));
}

// Puts one entity and asks for it, again and again until `work` is done. Returns the milliseconds
// that each call took.
std::vector<double> Probe(const World& world, double radius, const Work& work) {
  constexpr uint64_t kId = 0;
  std::vector<double> ms;
  const auto step = [&] {
    const Point place = {radius * (ms.size() % 7), 0};
    Batch batch;
    batch.Put(kId, place);
    ms.push_back(Nanoseconds([&] { Checked(world.Update(batch, {.skip_store_wait = true})); }) /
                 1e6);
    Answer near;
    ms.push_back(Nanoseconds([&] { near = Checked(world.Query(Circle{place, radius})); }) / 1e6);
    if (std::ranges::count(near.ids.integers, kId) != 1) {
      throw std::runtime_error("a query missed the update before it");
    }
    absl::SleepFor(absl::Microseconds(200));
  };
  Meanwhile({step}, work);
  return ms;
}

// One batch at a time, so that the probe does not merely queue behind a backlog. Returns once all
// is stored.
void Stream(const World& world, const Frame& frame) {
  Writer writer = world.OpenWriter();
  for (const Columns& rows : frame.columns().InBatchesOf(kMovesInBatch)) {
    Check(writer.Put({.ids = rows.ids, .x = rows.x, .y = rows.y}));
    Check(writer.Flush());
  }
  Check(writer.Close());
}

// Far longer than the server takes to go through so many entities.
void Linger(size_t entities) { absl::SleepFor(absl::Microseconds(entities)); }

Frame Magnified(Frame frame, double factor) {
  for (double& x : frame.x) x *= factor;
  for (double& y : frame.y) y *= factor;
  return frame;
}

// `frame` is far denser or sparser than the world is now.
void Regrid(const World& world, const Frame& frame) {
  const auto cell_size = [&] { return Checked(world.Show()).cell_size; };
  const double before = cell_size();
  const absl::Time deadline = absl::Now() + absl::Minutes(2);
  do {
    if (absl::Now() > deadline)
      throw std::runtime_error("the cell size did not follow the density");
    Stream(world, frame);
  } while (std::abs(std::log2(cell_size() / before)) < 0.5);
  Linger(frame.size());
}

// Rows of `frame`, with string ids.
void PutNamed(Writer& writer, const Frame& frame, size_t first, size_t count, bool own) {
  for (size_t row = first; row < first + count; ++row) {
    Check(
        writer.Put(absl::StrFormat("entity-%d", row), {frame.x[row], frame.y[row]}, {.own = own}));
  }
}

}  // namespace

Findings RunQuietSuite(size_t entities) {
  const Workload swarm = MakeWorkload("swarm", entities);
  const test::ServerProcess server;
  const World quiet = Connect(server, "quiet");
  const World busy = Connect(server, "busy");
  Stream(quiet, MakeWorkload("swarm", 1000).start);
  Stream(busy, swarm.start);

  Writer writer = busy.OpenWriter();
  size_t step = 0;
  std::vector<Circle> circles(std::min(entities, 10 * kQueriesInBatch));
  for (size_t row = 0; row < circles.size(); ++row) {
    circles[row] = {{swarm.centers.x[row], swarm.centers.y[row]}, swarm.radius};
  }
  const std::vector<Work> load = {
      [&] {
        const Frame& frame = swarm.FrameOf(++step);
        Check(writer.Move({.ids = frame.ids, .x = frame.x, .y = frame.y}));
      },
      [&] { Checked(busy.QueryBatch(std::span<const Circle>(circles))); },
      [&] { Checked(busy.Neighbors({.radius = swarm.radius})); }};

  const auto p99 = [&] {
    const Work wait = [&] { Linger(std::min<size_t>(7 * entities, 700'000)); };
    return Percentile(Probe(quiet, swarm.radius, wait), 99);
  };
  std::vector<double> idle;
  std::vector<double> saturated;
  for (int round = 0; round < kRounds; ++round) {
    idle.push_back(p99());
    Meanwhile(load, [&] { saturated.push_back(p99()); });
    Check(writer.Flush());
  }
  return {{"a quiet world's p99, more while another is saturated", Median(saturated) - Median(idle),
           "ms", AtMost(5),
           absl::StrFormat("%.2f ms; idle, %.2f ms", Median(saturated), Median(idle))}};
}

Findings RunPausesSuite(size_t entities) {
  // A smaller world is never regridded.
  const Workload swarm = MakeWorkload("swarm", std::max<size_t>(entities, 1000));
  constexpr double kSpread = 4;
  const Frame spread = Magnified(swarm.tick, kSpread);
  const test::ScratchDirectory data;
  const test::ServerProcess server({"--data-dir", data.path()});

  // Each world has only one thing happen to it. The probe has a connection of its own.
  const WorldSettings steady = {.cell_size = 2 * swarm.radius, .ephemeral = true};
  const WorldSettings following = {.ephemeral = true};
  const WorldSettings saved = {.cell_size = steady.cell_size};
  const auto longest = [&](const World& world, double radius, const Work& work) {
    const World probed = Connect(server, world.name(), world.info()->settings);
    return Percentile(Probe(probed, radius, work), 100);
  };
  const World regridded = Connect(server, "regridded", following);
  const World stored = Connect(server, "stored", saved);
  Stream(regridded, swarm.start);
  Stream(stored, swarm.start);
  Linger(swarm.size());

  std::vector<double> growth, moves, regrid, save;
  for (int round = 0; round < kRounds; ++round) {
    const World grown = Connect(server, "grown", steady);
    growth.push_back(longest(grown, swarm.radius, [&] { Stream(grown, swarm.start); }));
    moves.push_back(longest(grown, swarm.radius, [&] { Stream(grown, swarm.warm_up); }));
    const bool outward = round % 2 == 0;
    regrid.push_back(longest(regridded, swarm.radius * (outward ? kSpread : 1),
                             [&] { Regrid(regridded, outward ? spread : swarm.tick); }));
    save.push_back(longest(stored, swarm.radius, [&] { Stream(stored, swarm.FrameOf(round)); }));
    Check(grown.Drop());
  }

  const auto finding = [&](const char* cause, const std::vector<double>& ms) {
    return Finding{
        absl::StrFormat("swarm of %d: longest pause from %s", swarm.size(), cause),
        Percentile(ms, 100), "ms", AtAMillion(swarm.size(), AtMost(20)),
        absl::StrFormat("the worst of %d rounds; their median was %.1f ms", ms.size(), Median(ms))};
  };
  return {finding("moves alone", moves), finding("table growth", growth),
          finding("a regrid", regrid), finding("a save", save)};
}

Findings RunLapsesSuite(size_t entities) {
  constexpr size_t kWriters = 200;
  const Workload swarm = MakeWorkload("swarm", entities);
  // Together they own a tenth of the world.
  const size_t each = std::max<size_t>(swarm.size() / kWriters / 10, 1);
  const test::ScratchDirectory data;
  const test::ServerProcess server({"--data-dir", data.path()});
  const World world = Connect(server, "leased", {.id_type = IdType::kString});
  const World probed = Connect(server, "leased", {.id_type = IdType::kString});
  Writer filler = world.OpenWriter();
  PutNamed(filler, swarm.start, 0, swarm.size(), /*own=*/false);
  Check(filler.Close());

  std::vector<double> longest;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Writer> writers;
    for (size_t index = 0; index < kWriters; ++index) {
      writers.push_back(world.OpenWriter({.lease_seconds = 1, .on_lapse = LapseAction::kRemove}));
      PutNamed(writers.back(), swarm.start, index * each, each, /*own=*/true);
    }
    for (Writer& writer : writers) Check(writer.Flush());
    Linger(swarm.size());
    std::vector<double> ms;
    const auto ask = [&] {
      const size_t row = ms.size() % swarm.size();
      const Circle circle = {{swarm.start.x[row], swarm.start.y[row]}, swarm.radius};
      ms.push_back(Nanoseconds([&] { Checked(probed.Query(circle)); }) / 1e6);
      absl::SleepFor(absl::Microseconds(200));
    };
    Meanwhile({ask}, [&] {
      for (Writer& writer : writers) writer.Cancel();
      const absl::Time deadline = absl::Now() + absl::Minutes(2);
      while (Checked(world.Show()).entity_count != swarm.size() - kWriters * each) {
        if (absl::Now() > deadline) throw std::runtime_error("the leases did not lapse");
        absl::SleepFor(absl::Milliseconds(50));
      }
    });
    longest.push_back(Percentile(ms, 100));
  }
  return {{absl::StrFormat("%d string ids: longest query while %d leases lapse", swarm.size(),
                           kWriters),
           Percentile(longest, 100), "ms", AtAMillion(swarm.size(), AtMost(50)),
           absl::StrFormat("the worst of %d rounds; their median was %.1f ms", longest.size(),
                           Median(longest))}};
}

}  // namespace nearfield::bench
