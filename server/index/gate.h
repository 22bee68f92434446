// The reader-writer lock over a whole world. Updates and queries both pass it shared. It is taken
// exclusively only for a moment: to free or swap parts of the grid, or by a query that keeps losing
// races.
//
// It is phase-fair, where std::shared_mutex would starve the exclusive side: an exclusive holder
// waits only for those already inside, and those who arrive meanwhile all enter before the next
// one. A thread must not pass a gate that it already holds.

#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace nearfield::server {

class Gate {
 public:
  void lock_shared() {
    if (const uint32_t closing = arrived_.fetch_add(kOneHolder) & kClosing; closing != 0)
      WaitOut(closing);
  }

  void unlock_shared() {
    left_.fetch_add(kOneHolder);
    if ((arrived_.load() & kClosed) != 0) left_.notify_all();
  }

  void lock();
  void unlock();

 private:
  // The low bits of `arrived_`. Successive closings differ in kPhase, so that a waiter can tell
  // that the one it met is over even when the next has begun.
  static constexpr uint32_t kPhase = 1;
  static constexpr uint32_t kClosed = 2;
  static constexpr uint32_t kClosing = kPhase | kClosed;
  static constexpr uint32_t kOneHolder = 4;

  void WaitOut(uint32_t closing);

  std::atomic<uint32_t> arrived_ = 0;
  std::atomic<uint32_t> left_ = 0;
  std::mutex exclusive_;
  uint32_t phase_ = 0;  // Guarded by exclusive_.
};

// Turns a shared hold of a gate into an exclusive one for a scope. Others may pass at both ends, so
// nothing learned under one hold is good under the other.
class GateUpgrade {
 public:
  explicit GateUpgrade(Gate& gate) : gate_(gate) {
    gate_.unlock_shared();
    gate_.lock();
  }
  ~GateUpgrade() {
    gate_.unlock();
    gate_.lock_shared();
  }
  GateUpgrade(const GateUpgrade&) = delete;
  GateUpgrade& operator=(const GateUpgrade&) = delete;

 private:
  Gate& gate_;
};

}  // namespace nearfield::server
