// A thread that does one thing again and again, and may block while it does.
//
//   Loop loop;
//   loop.Start("renewer", [&] { return Renew().ok() ? absl::Seconds(1) : absl::Milliseconds(100);
//   });
//
// Waking is thread-safe.

#pragma once

#include <pthread.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/time/time.h"

namespace nearfield::server {

class Loop {
 public:
  ~Loop() { Stop(); }

  // `pass` returns how long to rest before the next.
  void Start(const char* name, std::function<absl::Duration()> pass) {
    thread_ = std::thread([this, name, run = std::move(pass)] {
      pthread_setname_np(pthread_self(), name);
      while (Rest(run())) continue;
    });
  }

  // Unless it is stopped, a pass begins after this call does.
  void Wake() { Raise(woken_); }

  // Waits for the pass under way.
  void Stop() {
    Raise(stopped_);
    if (thread_.joinable()) thread_.join();
  }

 private:
  void Raise(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    raised_.notify_one();
  }

  bool Rest(absl::Duration rest) {
    std::unique_lock lock(mutex_);
    raised_.wait_for(lock, absl::ToChronoNanoseconds(rest), [&] { return woken_ || stopped_; });
    woken_ = false;
    return !stopped_;
  }

  std::mutex mutex_;
  std::condition_variable raised_;
  bool woken_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace nearfield::server
