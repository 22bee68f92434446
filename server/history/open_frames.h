// Which frames may still change. Any stamp is taken, however late, so this is a judgement: a frame
// is finished once the world and every stream that stamps have moved on. A recorder goes by it, and
// learns from the count of late groups if it was wrong.
//
// Thread-safe. No other lock is taken under its own.

#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "server/limits/turns.h"

namespace nearfield::server {

class OpenFrames {
 public:
  struct State {
    uint64_t first = 0;
    uint64_t late_groups = 0;
  };

  using Stamps = std::span<const std::optional<uint64_t>>;

  // A stream is about to apply groups with these stamps.
  void Begin(LinkId stream, Stamps stamps) {
    const std::lock_guard lock(mutex_);
    uint64_t lowest = UINT64_MAX;
    for (const std::optional<uint64_t>& stamp : stamps) {
      if (!stamp) continue;
      streams_[stream] = lowest = std::min(lowest, *stamp);
      if (*stamp < state_.first) ++state_.late_groups;
    }
  }

  // It has.
  void End(LinkId stream, Stamps stamps) {
    const std::lock_guard lock(mutex_);
    for (const std::optional<uint64_t>& stamp : stamps) {
      if (stamp) streams_[stream] = *stamp;
    }
  }

  void Forget(LinkId stream) {
    const std::lock_guard lock(mutex_);
    streams_.erase(stream);
  }

  // Finishes the frames before `surely`, and those before `likely` that no stream is still in.
  State Finish(uint64_t surely, uint64_t likely) {
    const std::lock_guard lock(mutex_);
    for (const auto& [stream, frame] : streams_) likely = std::min(likely, frame);
    state_.first = std::max({state_.first, surely, likely});
    return state_;
  }

 private:
  std::mutex mutex_;
  std::map<LinkId, uint64_t> streams_;
  State state_;
};

}  // namespace nearfield::server
