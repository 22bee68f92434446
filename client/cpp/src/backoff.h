// When to try a broken stream again: soon at first, then less and less often, and at random, so
// that the clients of a server that went away do not all return at once.
//
//   backoff.Retry([stream] { stream->Connect(); });
//   backoff.Reset();  // Once it has worked.
//
// Not thread-safe.

#pragma once

#include <functional>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace nearfield::internal {

// Whether a stream that ended with `status` lost its way to the server, rather than being refused.
bool IsInterruption(const absl::Status& status);

class Backoff {
 public:
  // Calls `attempt` after a while, on one of gRPC's threads.
  void Retry(std::function<void()> attempt);
  void Reset() { longest_ = kFirst; }

 private:
  static constexpr absl::Duration kFirst = absl::Milliseconds(20);
  static constexpr absl::Duration kLast = absl::Seconds(2);

  absl::Duration longest_ = kFirst;
};

}  // namespace nearfield::internal
