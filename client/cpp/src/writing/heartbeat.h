// When a writer with a lease must send a message only to show that its process is alive.
//
//   if (heartbeat.TakeDue(now)) stream.Write(nothing);
//   heartbeat.NoteSent(now);  // For every message.
//
// Not thread-safe.

#pragma once

#include <algorithm>
#include <chrono>

namespace nearfield::internal {

class Heartbeat {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  explicit Heartbeat(double lease_seconds)
      : promised_(lease_seconds > 0 ? std::max(lease_seconds / 4, 0.5) : 0) {}

  // The longest silence that the server is told to expect, or 0 with no lease.
  double promised_seconds() const { return promised_.count(); }
  bool needed() const { return promised_seconds() > 0; }

  void NoteSent(Clock::time_point now) { sent_at_ = now; }
  void NoteAnswer() { unanswered_ = 0; }

  // Whether to send one now.
  bool TakeDue(Clock::time_point now) {
    if (!needed() || unanswered_ == kMostUnanswered || now - sent_at_ < period()) return false;
    ++unanswered_;
    return true;
  }

  // How soon to ask again. One that is overdue waits for the stream, not for the clock.
  Seconds Wait(Clock::time_point now) const {
    const Seconds left = period() - (now - sent_at_);
    return left > Seconds::zero() ? left : period();
  }

 private:
  // The server reads only a few messages ahead of its answers. With more unanswered it is not
  // reading, and they would only pile up.
  static constexpr int kMostUnanswered = 8;

  // Bounded, so that a timer does not long outlive its writer.
  Seconds period() const { return std::min(promised_ / 2, Seconds(60)); }

  Seconds promised_;
  Clock::time_point sent_at_;
  int unanswered_ = 0;
};

}  // namespace nearfield::internal
