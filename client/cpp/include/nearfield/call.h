// How long a call may take, how to stop it, and how to make it without blocking.
//
//   Pending<Answer> nearby = world.QueryAsync(earshot, {}, {.timeout = absl::Seconds(1)});
//   while (!nearby.ready()) RunOneFrame();
//   absl::StatusOr<Answer> answer = nearby.Take();

#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace nearfield {

struct CallOptions {
  // After this long the call ends with DEADLINE_EXCEEDED. Unless set, ClientOptions::timeout.
  std::optional<absl::Duration> timeout;
  // A stop request, from any thread, ends the call with CANCELLED.
  std::stop_token stop;
};

namespace internal {

template <typename T>
using Result = std::conditional_t<std::is_void_v<T>, absl::Status, absl::StatusOr<T>>;

// What a Pending sees of its call. It keeps gRPC out of the public headers.
template <typename T>
class Future {
 public:
  virtual ~Future() = default;
  virtual bool WaitFor(absl::Duration timeout) = 0;
  virtual Result<T> Take() = 0;
  virtual void Cancel() = 0;
};

}  // namespace internal

// A call under way, whose result is an absl::StatusOr<T>, or an absl::Status for Pending<void>.
// Destroying it cancels the call without waiting. It may outlive its Client.
//
// Not thread-safe; CallOptions::stop cancels from another thread.
template <typename T>
class [[nodiscard]] Pending {
 public:
  // Holds no call.
  Pending() = default;
  explicit Pending(std::shared_ptr<internal::Future<T>> call) : call_(std::move(call)) {}
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending other) noexcept {
    call_.swap(other.call_);
    return *this;
  }
  ~Pending() { Cancel(); }

  // Whether it holds a call whose result has not been taken.
  bool valid() const { return call_ != nullptr; }

  // Whether the result has come. Never blocks.
  bool ready() const { return WaitFor(absl::ZeroDuration()); }

  // Waits up to `timeout` for the result, and says whether it has come. The call goes on if not.
  bool WaitFor(absl::Duration timeout) const { return valid() && call_->WaitFor(timeout); }

  // Waits for the result if need be, and gives it up, once.
  internal::Result<T> Take() {
    if (!valid()) return absl::FailedPreconditionError("this Pending holds no call");
    return std::exchange(call_, nullptr)->Take();
  }

  // Makes the result CANCELLED, unless it comes first. A change may be applied all the same.
  void Cancel() {
    if (valid()) call_->Cancel();
  }

 private:
  std::shared_ptr<internal::Future<T>> call_;
};

}  // namespace nearfield
