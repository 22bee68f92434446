#include "client/cpp/src/connection/backoff.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/time/clock.h"

namespace nearfield::internal {

bool IsInterruption(const absl::Status& status) {
  // gRPC says UNKNOWN of some cut connections, and CANCELLED of the calls that a server or a proxy
  // gives up on as it stops.
  return status.ok() || absl::IsUnavailable(status) || absl::IsUnknown(status) ||
         absl::IsCancelled(status);
}

absl::Duration Backoff::NextWait() {
  std::random_device random;
  const absl::Duration longest = std::exchange(longest_, std::min(2 * longest_, kLast));
  return longest * std::uniform_real_distribution(0.5, 1.0)(random);
}

void Backoff::Retry(std::function<void()> attempt) {
  RunAt(absl::Now() + NextWait(), std::move(attempt));
}

std::optional<absl::Duration> Pursuit::WaitAfter(Miss miss, const Connection& connection) {
  unreachable_ = miss == Miss::kUnreachable ? unreachable_ + 1 : 0;
  if (miss == Miss::kNone || unreachable_ > connection.alternatives()) return std::nullopt;
  // A holder that has died is named until its lease ends, so there is no hurry to ask again.
  const bool was_redirected = std::exchange(redirected_, miss == Miss::kRedirected);
  return backoff_.Follows(miss) || !was_redirected ? absl::ZeroDuration() : backoff_.NextWait();
}

}  // namespace nearfield::internal
