// The rounds that a stream of views has asked for. Each may have to wait for a writer's batch, and
// then so do those after it.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "server/limits/checks.h"
#include "server/world/world.h"

namespace nearfield::server {

class RoundRequests {
 public:
  absl::Status Add(uint64_t number, std::optional<BatchName> after) {
    // The first stays as it is, or a caller who is always ahead of the server would get no round.
    if (waiting_.size() > 1 && waiting_.back().IsCoveredBy(after)) {
      waiting_.back().number = number;
      if (after) waiting_.back().after = std::move(after);
      return absl::OkStatus();
    }
    if (after) NEARFIELD_TRY(CheckName("writer", after->writer));
    if (waiting_.size() == kMostWaiting) {
      return absl::ResourceExhaustedError(
          Text("the stream has its limit of ", kMostWaiting, " rounds that wait for a batch"));
    }
    waiting_.push_back({number, std::move(after)});
    return absl::OkStatus();
  }

  // Finds those that need wait no longer.
  void Review(const World& world) {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const Request& first = waiting_.front();
      if (first.after && !world.Shows(*first.after).value_or(true)) return;
      ready_ = first.number;
    }
  }

  bool waiting() const { return !waiting_.empty(); }
  bool wanted() const { return ready_ != 0; }

  // A round has begun.
  void Serve() {
    if (wanted()) served_ = std::exchange(ready_, 0);
  }
  uint64_t served() const { return served_; }

 private:
  static constexpr size_t kMostWaiting = 100;

  struct Request {
    bool IsCoveredBy(const std::optional<BatchName>& later) const {
      return !later || (after && after->writer == later->writer);
    }

    uint64_t number;
    std::optional<BatchName> after;
  };

  std::list<Request> waiting_;
  uint64_t ready_ = 0;
  uint64_t served_ = 0;
};

}  // namespace nearfield::server
