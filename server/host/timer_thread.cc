#include "server/host/timer_thread.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>

#include "server/host/clock.h"

namespace nearfield::server {

TimerThread::TimerThread() : thread_([this] { Run(); }) {}

void TimerThread::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void TimerThread::Run() {
  pthread_setname_np(pthread_self(), "timers");
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (alarms_.empty()) {
      changed_.wait(lock);
      continue;
    }
    const auto [due, alarm] = *alarms_.begin();
    if (const int64_t wait = due - absl::ToUnixNanos(Now()); wait > 0) {
      changed_.wait_for(lock, std::chrono::nanoseconds(wait));
      continue;
    }
    alarms_.erase(alarms_.begin());
    alarm->due_ = Alarm::kNever;
    const std::function<void()> ring = alarm->ring_;
    lock.unlock();
    ring();
    lock.lock();
  }
}

Alarm::~Alarm() {
  const std::lock_guard lock(timer_thread_.mutex_);
  timer_thread_.alarms_.erase({due_.load(), this});
}

void Alarm::RingBy(absl::Time time) {
  if (time == absl::InfiniteFuture()) return;
  // What is overdue queues behind what was overdue before it, so worlds take turns.
  const int64_t due = absl::ToUnixNanos(std::max(time, Now()));
  if (due >= due_.load()) return;
  const std::lock_guard lock(timer_thread_.mutex_);
  if (due >= due_.load()) return;
  timer_thread_.alarms_.erase({due_.load(), this});
  due_ = due;
  const auto inserted = timer_thread_.alarms_.emplace(due, this).first;
  if (inserted == timer_thread_.alarms_.begin()) timer_thread_.changed_.notify_one();
}

}  // namespace nearfield::server
