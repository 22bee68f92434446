#include "server/search/timeline.h"

#include <algorithm>
#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {

Tick Timeline::tick() const {
  const std::lock_guard lock(mutex_);
  return tick_;
}

std::shared_ptr<const Snapshot> Timeline::snapshot() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

Reading Timeline::Read() const {
  const std::lock_guard lock(mutex_);
  return {snapshot_, tick_.number, hold_};
}

absl::StatusOr<std::shared_ptr<Reservation>> Timeline::Reserve(TickChoice choice) {
  const auto reservation = std::make_shared<Reservation>(choice.tick);
  const std::lock_guard lock(mutex_);
  if (choice.exactly && choice.tick < tick_.number) {
    return absl::OutOfRangeError(
        Text("tick ", choice.tick, " has passed; the world is at tick ", tick_.number));
  }
  if (choice.tick <= tick_.number) {
    reservation->reading_.emplace(snapshot_, tick_.number, hold_);
    return reservation;
  }
  waiting_.push_back(reservation);
  // While no tick comes, those who gave up must not pile up.
  if (waiting_.size() > 2 * waiting_when_served_) Serve();
  return reservation;
}

void Timeline::Publish(const Tick& tick, std::shared_ptr<const Snapshot> snapshot) {
  // The old snapshot is freed with the parameter, once the lock is gone.
  const std::lock_guard lock(mutex_);
  KeepOutgoing();
  tick_ = tick;
  snapshot_.swap(snapshot);
  Serve();
}

// Makes room for the tick that is being replaced, if it has readers, by stopping those of other
// ticks who have not read since the last one. Failing that, its own are stopped.
void Timeline::KeepOutgoing() {
  std::vector<std::shared_ptr<TickHold>> idle;
  std::erase_if(old_, [&](const std::weak_ptr<TickHold>& old) {
    const std::shared_ptr<TickHold> hold = old.lock();
    if (!hold || hold->stopped_) return true;
    if (hold->idle_ticks_++ > 0) idle.push_back(hold);
    return false;
  });
  if (hold_.use_count() == 1) return;

  const std::shared_ptr<TickHold> outgoing = std::exchange(hold_, std::make_shared<TickHold>());
  absl::StatusOr<std::shared_ptr<const void>> room;
  while (!(room = find_room_(snapshot_->bytes())).ok()) {
    const auto idlest = std::ranges::max_element(
        idle, {}, [](const auto& hold) { return hold->idle_ticks_.load(); });
    TickHold& stopped = idlest == idle.end() ? *outgoing : **idlest;
    stopped.why_ = absl::ResourceExhaustedError(Text(
        "the tick that was being read has passed, and cannot be kept: ", room.status().message(),
        ", or read faster"));
    stopped.stopped_ = true;
    stopped.room_.reset();
    if (idlest == idle.end()) return;
    idle.erase(idlest);
  }
  outgoing->room_ = *std::move(room);
  outgoing->idle_ticks_ = 1;
  old_.push_back(outgoing);
}

void Timeline::Serve() {
  std::erase_if(waiting_, [&](const std::weak_ptr<Reservation>& waiter) {
    const std::shared_ptr<Reservation> reservation = waiter.lock();
    if (!reservation) return true;
    if (reservation->tick_ > tick_.number) return false;
    const std::lock_guard lock(reservation->mutex_);
    reservation->reading_.emplace(snapshot_, tick_.number, hold_);
    return true;
  });
  waiting_when_served_ = waiting_.size();
}

}  // namespace nearfield::server
