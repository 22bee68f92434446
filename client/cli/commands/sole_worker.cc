#include "client/cli/commands/sole_worker.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/commands/write_errors.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// If the command is killed, other writers' changes wait no longer than this for a tick.
constexpr double kLeaseSeconds = 60;

}  // namespace

absl::Status AsSoleWorker(const World& world, const std::string& name,
                          absl::FunctionRef<absl::Status(Writer&)> work) {
  const absl::StatusOr<WorldInfo> info = world.Show();
  if (!info.ok()) return info.status();
  const Stepping stepping = info->stepping.value_or(Stepping());
  std::vector<std::string> connected;
  bool has_commits = false;
  for (const WriterInfo& writer : info->writers) {
    if (!writer.worker) continue;
    if (writer.connected) connected.push_back(writer.name);
    has_commits |= std::ranges::count(stepping.waiting_for, writer.name) == 0;
  }
  if (!connected.empty()) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "world %s has workers, %s, but a %s commits every tick by itself; stop them, or use a copy "
        "from `nearfield world copy`",
        Quoted(world.name()), QuotedList(connected), name));
  }

  uint32_t places = stepping.workers;
  const auto set_places = [&](uint32_t count) {
    if (count == places) return absl::OkStatus();
    absl::Status set = world.SetWorkers(count).status();
    if (set.ok()) places = count;
    return set;
  };
  // The server takes places only from those who are away, so the worker joins before it asks that.
  absl::Status status = stepping.vacancies == 0 ? set_places(places + 1) : absl::OkStatus();
  if (!status.ok()) return status;
  Writer worker = world.OpenWriter({.name = name,
                                    .worker = true,
                                    .lease_seconds = kLeaseSeconds,
                                    .max_tick_bytes = SIZE_MAX,
                                    .incarnation = info->incarnation,
                                    .reconnect_timeout = kPatienceWithServer});
  status = worker.AwaitOpen().status();
  if (status.ok()) status = set_places(1);
  if (status.ok()) status = worker.AwaitTick().status();
  // What others had committed gets a tick of its own.
  if (status.ok() && has_commits) status = worker.Commit().status();
  if (status.ok()) status = work(worker);
  status.Update(worker.Close());
  status.Update(set_places(stepping.workers));
  return status;
}

}  // namespace nearfield::cli
