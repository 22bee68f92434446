#include "server/index/word_lock.h"

namespace nearfield::server {
namespace {

// A few microseconds: longer than a move or a small query holds a cell, shorter than parking takes.
constexpr int kSpins = 128;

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
    word_.wait(seen | kParked);
  }
}

void WordLock::WakeAll() {
  word_.fetch_and(~kParked);
  word_.notify_all();
}

}  // namespace nearfield::server
