#include "tests/bench/suites/saving_suites.h"

#include <algorithm>
#include <future>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "nearfield/client.h"
#include "tests/bench/check.h"
#include "tests/bench/reports/targets.h"
#include "tests/bench/services/service.h"
#include "tests/bench/timing.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {
namespace {

constexpr size_t kUsualDataBytes = 256;
constexpr absl::Duration kTimeBetweenMoves = absl::Milliseconds(50);

World NewWorldOn(const MeasuredServer& server, const std::string& name,
                 const WorldSettings& settings = {}) {
  return Checked(Client(server.address(), {.own_connection = true}).CreateWorld(name, settings));
}

// Each entity gets data of its own, which would not compress.
void PutWithData(Writer& writer, const Frame& frame, size_t data_bytes) {
  std::mt19937_64 random(1);
  for (const Columns& rows : frame.columns().InBatchesOf(kMovesInBatch)) {
    std::string data(rows.size() * data_bytes, '\0');
    for (char& byte : data) byte = static_cast<char>(random());
    EntityColumns entities = {.ids = rows.ids, .x = rows.x, .y = rows.y};
    if (data_bytes > 0) entities.data = data;
    Check(writer.Put(entities));
  }
}

void Populate(const World& world, const Frame& frame, size_t data_bytes) {
  Writer writer = world.OpenWriter();
  PutWithData(writer, frame, data_bytes);
  Check(writer.Close());
}

// No two steps put an entity in the same place, or a save might find that it had not moved.
void MoveAll(Writer& writer, const Workload& workload, size_t step) {
  std::vector<double> x;
  for (const Columns& rows : workload.FrameOf(step).columns().InBatchesOf(kMovesInBatch)) {
    x.assign(rows.x.begin(), rows.x.end());
    for (double& value : x) value += 1e-6 * static_cast<double>(step);
    Check(writer.Move({.ids = rows.ids, .x = x, .y = rows.y}));
  }
}

double SecondsSince(absl::Time start) { return absl::ToDoubleSeconds(absl::Now() - start); }

Finding WrittenWhileMoving(Database database, const Workload& workload, size_t data_bytes,
                           absl::Duration length) {
  const MeasuredServer server(database);
  const World world = NewWorldOn(server, "w");
  Populate(world, workload.start, data_bytes);
  Writer writer = world.OpenWriter();
  Checked(writer.AwaitOpen());
  const size_t before = server.BytesWritten();
  const absl::Time start = absl::Now();
  size_t frames = 0;
  for (; absl::Now() < start + length;
       absl::SleepFor(start + frames * kTimeBetweenMoves - absl::Now())) {
    MoveAll(writer, workload, frames++);
  }
  Check(writer.Close());
  const double seconds = SecondsSince(start);
  return {absl::StrFormat("written while moving, with %d B of data", data_bytes),
          (server.BytesWritten() - before) / seconds / 1e6, "MB/s", AtMost(data_bytes > 0 ? 10 : 6),
          absl::StrFormat("%.1f frames a second", frames / seconds)};
}

Findings WrittenForTicks(Database database, const Workload& workload, absl::Duration length) {
  const MeasuredServer server(database);
  Writer worker = NewWorldOn(server, "w", {.workers = 1}).OpenWriter({.worker = true});
  Checked(worker.AwaitTick());
  PutWithData(worker, workload.start, kUsualDataBytes);
  Checked(worker.Commit());
  const size_t before = server.BytesWritten();
  const absl::Time start = absl::Now();
  size_t ticks = 0;
  for (; absl::Now() < start + length; Checked(worker.Commit())) MoveAll(worker, workload, ticks++);
  const double seconds = SecondsSince(start);
  return {{"written for a tick, with data", (server.BytesWritten() - before) / 1e6 / ticks, "MB",
           AtMost(6)},
          {"ticks, with data", ticks / seconds, "a second", AtLeast(20)}};
}

// Between two pickups, a hundredth of the entities move. Against that stands a world that has only
// as many as move, where there is nothing else that a save could write.
Finding WrittenForPickups(Database database, const Workload& workload, absl::Duration length) {
  const size_t moves = std::max<size_t>(workload.size() / 100, 1);
  const size_t pickups = std::clamp<size_t>(length / absl::Milliseconds(100), 1, 600);
  const auto kilobytes_in = [&](const Frame& frame) {
    const MeasuredServer server(database);
    const World world = NewWorldOn(server, "w");
    Populate(world, frame, kUsualDataBytes);
    const size_t before = server.BytesWritten();
    for (size_t pickup = 0, row = 0; pickup < pickups; ++pickup) {
      Batch batch;
      for (size_t move = 0; move < moves; ++move, row = (row + 1) % frame.size()) {
        batch.Move(frame.ids[row], {frame.x[row] + 1e-3 * (pickup + 1.0), frame.y[row]});
      }
      batch.Put(pickup + 1, {0, 0}).Remove(pickup, {.report_removed = true});
      if (Checked(world.Update(batch)).removed.size() != std::min<size_t>(pickup, 1)) {
        throw std::runtime_error("a pickup was not reported");
      }
    }
    return (server.BytesWritten() - before) / 1e3 / pickups;
  };
  const double busy = kilobytes_in(workload.start);
  const double alone = kilobytes_in(workload.start.Where([&](size_t row) { return row < moves; }));
  return {absl::StrFormat("written for a pickup and %d moves", moves), busy, "kB",
          AtMost(1.2 * alone), absl::StrFormat("%.0f kB in a world of only those", alone)};
}

// In milliseconds, while the other world's entities move as fast as they can.
double StoredCallsP99(const Workload& workload, size_t data_bytes, bool ephemeral,
                      absl::Duration length) {
  const MeasuredServer server(Database::kSqlite);
  const World tiny = NewWorldOn(server, "tiny");
  const World busy = NewWorldOn(server, "busy", {.ephemeral = ephemeral});
  Populate(busy, workload.start, data_bytes);
  const absl::Time end = absl::Now() + length;
  std::future<void> load = std::async(std::launch::async, [&] {
    Writer writer = busy.OpenWriter();
    for (size_t step = 0; absl::Now() < end; ++step) MoveAll(writer, workload, step);
    Check(writer.Close());
  });
  std::vector<double> ms;
  do {
    Batch batch;
    batch.Put(1, {static_cast<double>(ms.size()), 0});
    ms.push_back(Nanoseconds([&] { Checked(tiny.Update(batch)); }) / 1e6);
    absl::SleepFor(absl::Milliseconds(10));
  } while (absl::Now() < end);
  load.get();
  return Percentile(ms, 99);
}

}  // namespace

Findings RunWrittenSuite(Database database, size_t entities, absl::Duration length) {
  const Workload workload = MakeWorkload("swarm", entities);
  // These two are light enough to share the machine.
  std::future<Finding> bare = std::async(
      std::launch::async, [&] { return WrittenWhileMoving(database, workload, 0, length); });
  Findings findings = {WrittenWhileMoving(database, workload, kUsualDataBytes, length), bare.get()};
  for (const Finding& finding : WrittenForTicks(database, workload, length)) {
    findings.push_back(finding);
  }
  findings.push_back(WrittenForPickups(database, workload, length));
  for (Finding& finding : findings) {
    finding.measure.insert(0, database == Database::kSqlite ? "SQLite: " : "PostgreSQL: ");
    if (database != Database::kSqlite || entities != kTargetEntities) finding.target.reset();
  }
  return findings;
}

Findings RunBesideSavesSuite(size_t entities, absl::Duration length) {
  Findings findings;
  for (const auto& [times, data_bytes] : {std::pair(10, 0), {30, 0}, {2, 1024}}) {
    const Workload workload = MakeWorkload("swarm", times * entities);
    const double saved = StoredCallsP99(workload, data_bytes, /*ephemeral=*/false, length);
    const double ephemeral = StoredCallsP99(workload, data_bytes, /*ephemeral=*/true, length);
    findings.push_back({absl::StrFormat("stored calls' p99 beside %d of %d B, against ephemeral",
                                        workload.size(), data_bytes),
                        saved / ephemeral, "x",
                        entities == kTargetEntities ? std::optional(AtMost(2)) : std::nullopt,
                        absl::StrFormat("%.1f ms; %.1f ms", saved, ephemeral)});
  }
  return findings;
}

}  // namespace nearfield::bench
