// A thread that runs the timed work of its share of the worlds.
//
//   Alarm alarm(timer_thread, [world = weak_from_this()] { ... });
//   alarm.RingBy(Now() + absl::Seconds(1));
//
// Thread-safe.

#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/container/btree_set.h"
#include "absl/time/time.h"

namespace nearfield::server {

class Alarm;

class TimerThread {
 public:
  TimerThread();
  ~TimerThread() { Stop(); }

  // No alarm rings after this returns, though they may still be set and destroyed.
  void Stop();

 private:
  friend class Alarm;

  void Run();

  std::mutex mutex_;
  std::condition_variable changed_;
  absl::btree_set<std::pair<int64_t, Alarm*>> alarms_;
  bool stopping_ = false;
  std::thread thread_;
};

class Alarm {
 public:
  // `ring` runs on the timer thread, for about a millisecond at most. It may still run
  // once after the alarm is destroyed, so it should hold a weak_ptr to what it works on.
  Alarm(TimerThread& timer_thread, std::function<void()> ring)
      : timer_thread_(timer_thread), ring_(std::move(ring)) {}
  ~Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  // Makes it ring once, at `time` or as soon as possible after, unless it is set to ring sooner.
  void RingBy(absl::Time time);

 private:
  friend class TimerThread;

  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  TimerThread& timer_thread_;
  const std::function<void()> ring_;
  std::atomic<int64_t> due_ = kNever;  // In nanoseconds. Written under the thread's mutex.
};

}  // namespace nearfield::server
