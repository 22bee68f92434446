#include "tests/bench/suites/storage_suite.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "absl/strings/str_format.h"
#include "nearfield/client.h"
#include "tests/bench/reports/targets.h"
#include "tests/bench/services/service.h"
#include "tests/bench/timing.h"
#include "tests/support/scratch_directory.h"
#include "tests/support/server_process.h"

namespace nearfield::bench {
namespace {

// So many that a turn spans several saves.
constexpr size_t kFramesInTurn = 100;
constexpr size_t kMostMovesInTurn = 10'000'000;

size_t BytesIn(const std::string& directory) {
  size_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(directory)) bytes += file.file_size();
  return bytes;
}

absl::Status Send(Writer& writer, const Frame& frame) {
  absl::Status status;
  for (const Columns& rows : frame.columns().InBatchesOf(kMovesInBatch)) {
    status.Update(writer.Put({.ids = rows.ids, .x = rows.x, .y = rows.y}));
  }
  return status;
}

}  // namespace

absl::StatusOr<StorageReport> RunStorageSuite(const Workload& workload) {
  const size_t entities = workload.start.ids.size();
  const size_t frames = std::clamp<size_t>(kMostMovesInTurn / entities, 2, kFramesInTurn) / 2 * 2;
  const test::ScratchDirectory data;
  const std::vector<std::string> saving = {"--data-dir", data.path()};
  const test::ServerProcess in_memory;
  std::optional<test::ServerProcess> saved(saving);
  const auto world_on = [](const test::ServerProcess& server) {
    return Client(server.address()).world("w");
  };

  absl::Status status;
  size_t most_bytes = 0;
  // Each of these ends once all that it sent is stored.
  const auto fill = [&](const test::ServerProcess& server) {
    status.Update(Client(server.address()).CreateWorld("w").status());
    status.Update(world_on(server).Clear().status());
    Writer writer = world_on(server).OpenWriter();
    return Nanoseconds([&] {
             status.Update(Send(writer, workload.start));
             status.Update(writer.Close());
           }) /
           entities;
  };
  const auto move = [&](const test::ServerProcess& server) {
    Writer writer = world_on(server).OpenWriter();
    return Nanoseconds([&] {
             for (size_t frame = 0; frame < frames; ++frame) {
               status.Update(Send(writer, workload.FrameOf(frame)));
               most_bytes = std::max(most_bytes, BytesIn(data.path()));
             }
             status.Update(writer.Close());
           }) /
           (frames * entities);
  };

  fill(*saved);
  std::vector<double> stream_in, move_in_memory, move_saved, reload;
  for (int round = 0; round < kRounds && status.ok(); ++round) {
    stream_in.push_back(fill(in_memory));
    move_in_memory.push_back(move(in_memory));
    move_saved.push_back(move(*saved));
    // Until a save says that the writer has closed, a reload would wait for it.
    status.Update(world_on(*saved).Update(Batch().Remove(0)).status());
    saved->Kill();
    reload.push_back(Nanoseconds([&] { saved.emplace(saving); }) / entities);

    const absl::StatusOr<Snapshot> kept = world_on(*saved).Scan({.order = Order::kId});
    const absl::StatusOr<Snapshot> expected = world_on(in_memory).Scan({.order = Order::kId});
    status.Update(kept.status());
    status.Update(expected.status());
    if (status.ok() &&
        (kept->ids != expected->ids || kept->x != expected->x || kept->y != expected->y)) {
      return absl::InternalError("the world that was reloaded differs from the one in memory");
    }
  }
  if (!status.ok()) return status;
  return StorageReport{
      workload.name,     entities,       Median(move_in_memory),        Median(move_saved),
      Median(stream_in), Median(reload), most_bytes / (24.0 * entities)};
}

Findings Judge(const StorageReport& report) {
  return {{report.workload + ": streamed moves when saved, against in memory",
           100 * report.move_in_memory / report.move_saved, "%",
           report.entities == kTargetEntities ? std::optional(AtLeast(80)) : std::nullopt,
           absl::StrFormat("%.0f ns; %.0f ns", report.move_saved, report.move_in_memory)}};
}

std::string FormatTable(const StorageReport& report) {
  return absl::StrFormat(
      "%s: %d entities\n\n"
      "moves    %6.1f ns in memory, %6.1f ns saved: %.0f%% of the rate (target 80%%)\n"
      "loading  %6.1f ns streamed in, %6.1f ns reloaded: %.2fx the time (target under 2x)\n"
      "disk     %.1fx the live data at most (target 4x)\n\n",
      report.workload, report.entities, report.move_in_memory, report.move_saved,
      100 * report.move_in_memory / report.move_saved, report.stream_in, report.reload,
      report.reload / report.stream_in, report.disk_ratio);
}

std::string FormatJson(const StorageReport& report) {
  return absl::StrFormat(
      R"({"workload": "%s", "entities": %d, "move_in_memory_ns": %.1f, "move_saved_ns": %.1f, )"
      R"("stream_in_ns": %.1f, "reload_ns": %.1f, "disk_ratio": %.2f})"
      "\n",
      report.workload, report.entities, report.move_in_memory, report.move_saved, report.stream_in,
      report.reload, report.disk_ratio);
}

}  // namespace nearfield::bench
