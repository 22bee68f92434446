#include "client/cli/interrupt.h"

#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <mutex>

namespace nearfield::cli {
namespace {

sem_t signaled;
std::atomic<int64_t> first_signal_ns = 0;

void OnSignal(int number) {
  constexpr int64_t kSecond = 1'000'000'000;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * kSecond + time.tv_nsec;
  int64_t first = 0;
  if (first_signal_ns.compare_exchange_strong(first, now)) {
    sem_post(&signaled);
  } else if (now - first >= kSecond) {
    // Not any sooner, since timeout(1) sends each signal twice.
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

Interrupt::Interrupt() {
  sem_init(&signaled, /*pshared=*/0, 0);
  waiter_ = std::jthread([this](const std::stop_token& leaving) {
    const std::stop_callback wake(leaving, [] { sem_post(&signaled); });
    while (sem_wait(&signaled) != 0) continue;
    if (!leaving.stop_requested()) source_.request_stop();
  });
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, OnSignal);
}

bool SleepUnlessStopped(absl::Duration time, const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock asleep(unshared);
  // A longer time would overflow the clock.
  const auto wait = absl::ToChronoNanoseconds(std::min(time, absl::Seconds(1e9)));
  return !std::condition_variable_any().wait_for(asleep, stop, wait,
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace nearfield::cli
