// One worker of the simulation. It moves the bugs in its strip of the world, and hands over those
// that leave. It keeps nothing between ticks, so it can be killed and started again at any moment.
//
//   absl::Status status = RunWorker(client, run, 0);

#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "nearfield/client.h"

namespace bugs {

// What all the workers of a run must agree on.
struct Run {
  std::string world;
  uint32_t bugs = 20'000;
  uint32_t workers = 2;
  uint64_t ticks = 1000;
  uint64_t seed = 1;
};

std::string WorkerName(uint32_t worker);

// Creates the run's world, or opens it if another process was first.
absl::StatusOr<nearfield::World> CreateWorld(const nearfield::Client& client, const Run& run,
                                             double history_seconds = 0);

// Returns when the run's last tick is published.
absl::Status RunWorker(const nearfield::Client& client, const Run& run, uint32_t worker);

// A Writer gets over a lost connection by itself. Any other call is simply made again.
template <typename Call>
auto Patiently(Call call) {
  const absl::Time limit = absl::Now() + absl::Seconds(30);
  auto result = call();
  while (absl::IsUnavailable(result.status()) && absl::Now() < limit) {
    absl::SleepFor(absl::Milliseconds(20));
    result = call();
  }
  return result;
}

}  // namespace bugs
