#include "server/host/hosted_world.h"

#include <algorithm>
#include <vector>

#include "server/host/clock.h"

namespace nearfield::server {
namespace {

void WakeLater(const std::vector<std::weak_ptr<Task>>& tasks) {
  for (const std::weak_ptr<Task>& task : tasks) {
    if (const auto alive = task.lock()) alive->WakeLater();
  }
}

}  // namespace

std::shared_ptr<HostedWorld> HostedWorld::Start(std::shared_ptr<World> world,
                                                TimerThread& timer_thread, WorkerPool& pool,
                                                Saver* saver,
                                                std::function<void(HostedWorld&)> when_idle) {
  world->StartClocks(Now());
  std::shared_ptr<HostedWorld> hosted(
      new HostedWorld(std::move(world), timer_thread, pool, saver, std::move(when_idle)));
  hosted->alarm_.emplace(timer_thread, [weak = hosted->weak_from_this()] {
    if (const auto alive = weak.lock()) alive->OnAlarm();
  });
  hosted->alarm_->RingBy(hosted->IdleAt(Now()));
  return hosted;
}

HostedWorld::HostedWorld(std::shared_ptr<World> world, TimerThread& timer_thread, WorkerPool& pool,
                         Saver* saver, std::function<void(HostedWorld&)> when_idle)
    : world_(std::move(world)),
      timer_thread_(timer_thread),
      pool_(pool),
      when_idle_(std::move(when_idle)),
      last_used_(absl::ToUnixNanos(Now())),
      saver_(saver) {}

void HostedWorld::Run(Job job) {
  if (WorkBudget budget = WorkBudget::Glance(); !lane_->busy() && job(budget)) return;
  Submit(std::move(job));
}

void HostedWorld::OnChanged() {
  world_->Recount();
  WakeThoseWithNews(/*changed=*/true);
  SettleIfDue(Now());
  alarm_->RingBy(world_->MaintenanceDue());
}

void HostedWorld::OnTurnEnded() {
  WakeThoseWithNews(/*changed=*/false);
  SettleIfDue(Now());
}

void HostedWorld::SettleIfDue(absl::Time now) {
  if (const absl::Time due = world_->SettlementDue(); due > now) return alarm_->RingBy(due);
  // Whoever is settling looks again afterwards.
  if (settling_.exchange(true)) return;
  Submit([self = shared_from_this()](WorkBudget&) {
    self->Settle();
    return true;
  });
}

void HostedWorld::Settle() {
  World::Settlement settlement = world_->Settle(Now());
  if (settlement.published) WakeAll();
  if (const std::lock_guard lock(mutex_); settlement.save && saver_ != nullptr) {
    saver_->Save(world_->name(), *std::move(settlement.save),
                 [weak = weak_from_this()](const absl::Status& status) {
                   if (const auto alive = weak.lock()) alive->OnSaved(status);
                 });
  }
  settling_ = false;
  OnChanged();
}

void HostedWorld::OnSaved(const absl::Status& status) {
  if (!status.ok()) {
    world_->OnStoreFailed(status);
  } else if (world_->OnStored()) {
    WakeAll();
  }
  OnChanged();
}

void HostedWorld::Attach(const std::shared_ptr<Task>& task, LinkId link) {
  const std::lock_guard lock(mutex_);
  tasks_.emplace(task.get(), task);
  if (link != 0) links_.emplace(link, task.get());
}

void HostedWorld::Detach(Task* task, LinkId link) {
  const std::lock_guard lock(mutex_);
  tasks_.erase(task);
  links_.erase(link);
  awaiting_change_.erase(task);
  awaiting_batch_.erase(task);
}

void HostedWorld::WakeOnChange(Task* task) {
  const std::lock_guard lock(mutex_);
  awaiting_change_.insert(task);
}

bool HostedWorld::WakeOnBatch(Task* task) {
  const std::lock_guard lock(mutex_);
  return awaiting_batch_.insert(task).second;
}

void HostedWorld::WakeThoseWithNews(bool changed) {
  const std::vector<LinkId> links = world_->TakeAwake();
  std::vector<std::weak_ptr<Task>> tasks;
  {
    const std::lock_guard lock(mutex_);
    for (const LinkId link : links) {
      if (const auto found = links_.find(link); found != links_.end())
        tasks.push_back(tasks_.at(found->second));
    }
    const auto take = [&](std::set<Task*>& waiting) {
      for (Task* task : std::exchange(waiting, {})) tasks.push_back(tasks_.at(task));
    };
    if (changed) take(awaiting_batch_);
    // A stepped world changes only as it publishes, which wakes everyone.
    if (changed && !world_->settings().stepped()) take(awaiting_change_);
  }
  WakeLater(tasks);
}

void HostedWorld::WakeAll() {
  std::vector<std::weak_ptr<Task>> tasks;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, task] : tasks_) tasks.push_back(task);
  }
  WakeLater(tasks);
}

void HostedWorld::End(const absl::Status& why) {
  if (const std::lock_guard lock(mutex_); !has_ended_) {
    why_ended_ = why;
    has_ended_ = true;
  }
  WakeAll();
}

void HostedWorld::StopSaving() {
  const std::lock_guard lock(mutex_);
  saver_ = nullptr;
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
  if (has_ended_) return;
  SettleIfDue(now);
  WorkBudget budget = WorkBudget::Slice();
  if (world_->MaintenanceDue() <= now) {
    world_->Maintain(now, budget);
    world_->Recount();
    WakeThoseWithNews(/*changed=*/true);
    SettleIfDue(now);
  }
  absl::Time next = std::min(world_->MaintenanceDue(), IdleAt(now));
  // If it is due and yet nothing was done, a writer is doing it, or a round has the turn.
  if (!budget.spent()) next = std::max(next, now + absl::Milliseconds(1));
  alarm_->RingBy(next);
}

WorldUse::~WorldUse() {
  if (!hosted_) return;
  if (world()->settings().idle_timeout_seconds != 0) hosted_->last_used_ = absl::ToUnixNanos(Now());
  --hosted_->uses_;
  // Queries alone can make the cell size worth a look.
  hosted_->alarm_->RingBy(world()->MaintenanceDue());
}

}  // namespace nearfield::server
