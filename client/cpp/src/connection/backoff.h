// When to try a broken stream again: soon at first, then less and less often, and at random, so
// that the clients of a server that went away do not all return at once.
//
//   backoff.Retry([stream] { stream->Connect(); });
//   backoff.Reset();  // Once it has worked.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cpp/src/connection/connection.h"

namespace nearfield::internal {

// Whether a stream that ended with `status` lost its way to the server, rather than being refused.
bool IsInterruption(const absl::Status& status);

class Backoff {
 public:
  absl::Duration NextWait();
  void Retry(std::function<void()> attempt);

  // Whether the last attempt ended in a redirect that should be followed at once. Not all should,
  // since nodes can disagree for a moment.
  bool Follows(Miss miss) {
    redirects_ = miss == Miss::kRedirected ? redirects_ + 1 : 0;
    return redirects_ == 1 || redirects_ == 2;
  }

  void Reset() { *this = Backoff(); }

 private:
  static constexpr absl::Duration kFirst = absl::Milliseconds(20);
  // After a crash, the server waits only a few seconds for its writers.
  static constexpr absl::Duration kLast = absl::Milliseconds(500);

  absl::Duration longest_ = kFirst;
  int redirects_ = 0;  // In a row.
};

// When a call that has missed its world's holder is made again: for as long as any node answers.
class Pursuit {
 public:
  // Empty if the call has failed for good.
  std::optional<absl::Duration> WaitAfter(Miss miss, const Connection& connection);

 private:
  Backoff backoff_;
  bool redirected_ = false;  // On the last attempt.
  size_t unreachable_ = 0;   // Nodes, in a row.
};

}  // namespace nearfield::internal
