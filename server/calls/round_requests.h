// The rounds that a stream of views has asked for. Each may have to wait for a writer's batch, and
// then so do those after it.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "server/limits/checks.h"
#include "server/world/world.h"

namespace nearfield::server {

class RoundRequests {
 public:
  absl::Status Add(uint64_t number, std::optional<BatchName> after) {
    // The first stays as it is, or a caller who is always ahead of the server would get no round.
    // The others share one.
    if (waiting_.size() < 2) waiting_.emplace_back();
    Request& last = waiting_.back();
    last.number = number;
    if (!after) return absl::OkStatus();
    NEARFIELD_TRY(CheckName("writer", after->writer));
    last.after[after->writer] = *after;
    if (last.after.size() <= kMostWriters) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        Text("the stream's rounds wait for more than the limit of ", kMostWriters, " writers"));
  }

  // Finds those that need wait no longer.
  void Review(const World& world) {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Request& first = waiting_.front();
      std::erase_if(first.after,
                    [&](const auto& batch) { return world.Shows(batch.second).value_or(true); });
      if (!first.after.empty()) return;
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
  static constexpr size_t kMostWriters = 100;

  struct Request {
    uint64_t number = 0;
    std::map<std::string, BatchName> after;  // The latest of each writer.
  };

  std::list<Request> waiting_;
  uint64_t ready_ = 0;
  uint64_t served_ = 0;
};

}  // namespace nearfield::server
