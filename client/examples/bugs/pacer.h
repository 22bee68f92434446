// Holds a run to a pace that the eye can follow. It joins the world as one more worker, which
// changes nothing and commits each tick when it is due, so the real workers need no clock.
//
//   Pacer pacer(world, run, 20);
//   while (running) status = pacer.Step();
//
// A rate of 0 holds nothing back. The world must have a place for it. Not thread-safe.

#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "client/examples/bugs/worker.h"
#include "nearfield/client.h"

namespace bugs {

class Pacer {
 public:
  Pacer(const nearfield::World& world, const Run& run, uint32_t ticks_per_second)
      : writer_(world.OpenWriter({.name = "pacer", .worker = true})),
        last_tick_(run.ticks),
        period_(ticks_per_second == 0 ? absl::ZeroDuration()
                                      : absl::Seconds(1) / ticks_per_second) {}

  // Waits a few milliseconds at most, and commits the open tick if it is due.
  absl::Status Step() {
    constexpr absl::Duration kLongestWait = absl::Milliseconds(10);
    absl::SleepFor(std::min(due_ - absl::Now(), kLongestWait));
    if (absl::Now() < due_) return absl::OkStatus();
    const auto last = writer_.AwaitTick({.timeout = kLongestWait});
    if (absl::IsDeadlineExceeded(last.status())) return absl::OkStatus();
    if (!last.ok()) return last.status();
    // Time that slow workers lost is not made up for.
    due_ = std::max(due_ + period_, absl::Now());
    return last->tick.number < last_tick_ ? writer_.EndTick() : absl::OkStatus();
  }

 private:
  nearfield::Writer writer_;
  const uint64_t last_tick_;
  const absl::Duration period_;
  absl::Time due_ = absl::Now();
};

}  // namespace bugs
