#include "client/cpp/src/backoff.h"

#include <grpcpp/alarm.h>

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

void Backoff::Retry(std::function<void()> attempt) {
  std::random_device random;
  const absl::Duration wait = longest_ * std::uniform_real_distribution(0.5, 1.0)(random);
  longest_ = std::min(2 * longest_, kLast);

  auto* alarm = new grpc::Alarm;
  alarm->Set(absl::ToChronoTime(absl::Now() + wait), [alarm, attempt = std::move(attempt)](bool) {
    attempt();
    delete alarm;  // gRPC keeps this function until it has returned.
  });
}

}  // namespace nearfield::internal
