#include "server/host/hosted_world.h"

#include <algorithm>

#include "server/host/clock.h"

namespace nearfield::server {

std::shared_ptr<HostedWorld> HostedWorld::Start(std::shared_ptr<World> world, Shard& shard,
                                                WorkerPool& pool,
                                                std::function<void(HostedWorld&)> when_idle) {
  std::shared_ptr<HostedWorld> hosted(
      new HostedWorld(std::move(world), pool, std::move(when_idle)));
  hosted->alarm_.emplace(shard, [weak = hosted->weak_from_this()] {
    if (const auto alive = weak.lock()) alive->OnAlarm();
  });
  hosted->alarm_->RingBy(hosted->IdleAt(Now()));
  return hosted;
}

HostedWorld::HostedWorld(std::shared_ptr<World> world, WorkerPool& pool,
                         std::function<void(HostedWorld&)> when_idle)
    : world_(std::move(world)),
      pool_(pool),
      when_idle_(std::move(when_idle)),
      last_used_(absl::ToUnixNanos(Now())) {}

void HostedWorld::Run(Job job) {
  // The job may end its request, and with that the caller's hold on this world.
  const auto self = shared_from_this();
  if (Budget budget = Budget::Glance(); !lane_->busy() && job(budget)) return;
  Submit(std::move(job));
}

absl::Status HostedWorld::Attach(const std::shared_ptr<Stream>& stream) {
  const std::lock_guard lock(mutex_);
  if (ended_.ok()) streams_.emplace(stream.get(), stream);
  return ended_;
}

void HostedWorld::Detach(Stream* stream) {
  const std::lock_guard lock(mutex_);
  streams_.erase(stream);
}

void HostedWorld::End(const absl::Status& why) {
  std::unique_lock lock(mutex_);
  ended_.Update(why);
  const auto streams = std::exchange(streams_, {});
  lock.unlock();
  for (const auto& [key, stream] : streams) {
    if (const auto alive = stream.lock()) alive->OnWorldEnded(why);
  }
}

absl::Time HostedWorld::IdleAt(absl::Time now) const {
  const double seconds = world_->settings().idle_timeout_seconds;
  if (seconds == 0) return absl::InfiniteFuture();
  // However short the timeout, a world in use is not checked all the time.
  if (uses_ > 0) return now + std::max(absl::Seconds(seconds), absl::Milliseconds(50));
  return absl::FromUnixNanos(last_used_) + absl::Seconds(seconds);
}

void HostedWorld::OnAlarm() {
  const absl::Time now = Now();
  if (IdleAt(now) <= now) when_idle_(*this);
  if (const std::lock_guard lock(mutex_); !ended_.ok()) return;
  Budget budget = Budget::Slice();
  world_->Maintain(now, budget);
  absl::Time next = std::min(world_->NextDue(), IdleAt(now));
  // If it is due and yet nothing was done, a writer is doing it.
  if (!budget.spent()) next = std::max(next, now + absl::Milliseconds(1));
  alarm_->RingBy(next);
}

WorldUse::~WorldUse() {
  if (!hosted_) return;
  if (world()->settings().idle_timeout_seconds != 0) hosted_->last_used_ = absl::ToUnixNanos(Now());
  --hosted_->uses_;
}

}  // namespace nearfield::server
