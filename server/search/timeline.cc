#include "server/search/timeline.h"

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
  return {snapshot_, tick_.number};
}

absl::StatusOr<std::shared_ptr<Reservation>> Timeline::Reserve(TickChoice choice) {
  const auto reservation = std::make_shared<Reservation>(choice.tick);
  const std::lock_guard lock(mutex_);
  if (choice.exactly && choice.tick < tick_.number) {
    return absl::OutOfRangeError(
        Text("tick ", choice.tick, " has passed; the world is at tick ", tick_.number));
  }
  if (choice.tick <= tick_.number) {
    reservation->reading_.emplace(snapshot_, tick_.number);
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
  tick_ = tick;
  snapshot_.swap(snapshot);
  Serve();
}

void Timeline::Serve() {
  std::erase_if(waiting_, [&](const std::weak_ptr<Reservation>& waiter) {
    const std::shared_ptr<Reservation> reservation = waiter.lock();
    if (!reservation) return true;
    if (reservation->tick_ > tick_.number) return false;
    const std::lock_guard lock(reservation->mutex_);
    reservation->reading_.emplace(snapshot_, tick_.number);
    return true;
  });
  waiting_when_served_ = waiting_.size();
}

}  // namespace nearfield::server
