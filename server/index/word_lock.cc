#include "server/index/word_lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "server/index/lock_waits.h"

namespace nearfield::server {
namespace {

// A few microseconds: longer than a move or a small query holds a cell, shorter than parking takes.
constexpr int kSpins = 128;

constexpr int kLongestParkNanos = 1'000'000;

void RelaxCpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

void WordLock::WaitToWrite() {
  for (int attempt = 0;; ++attempt) {
    uint32_t seen = word_.load(std::memory_order_relaxed);
    if ((seen & (kWriter | kReaders)) == 0) {
      const uint32_t held = kWriter | (seen & kParked);
      if (word_.compare_exchange_weak(seen, held, std::memory_order_acquire)) return;
    } else if ((seen & kWriterWaiting) == 0) {
      word_.compare_exchange_weak(seen, seen | kWriterWaiting, std::memory_order_relaxed);
    } else {
      Pause(seen, attempt);
    }
  }
}

void WordLock::WaitToRead() {
  for (int attempt = 0;; ++attempt) {
    uint32_t seen = word_.load(std::memory_order_relaxed);
    if ((seen & (kWriter | kWriterWaiting)) != 0) {
      Pause(seen, attempt);
    } else if (word_.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire)) {
      return;
    }
  }
}

void WordLock::Pause(uint32_t seen, int attempt) {
  if (attempt < kSpins) {
    RelaxCpu();
  } else if (word_.compare_exchange_strong(seen, seen | kParked)) {
    word_lock_waits.fetch_add(1, std::memory_order_relaxed);
    const timespec limit = {.tv_nsec = kLongestParkNanos};
    syscall(SYS_futex, &word_, FUTEX_WAIT_PRIVATE, seen | kParked, &limit);
  }
}

void WordLock::WakeAll() { syscall(SYS_futex, &word_, FUTEX_WAKE_PRIVATE, INT_MAX); }

}  // namespace nearfield::server
