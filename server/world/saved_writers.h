// Finds the writers that differ from what was last saved of them, and copies what differs.
//
// Not thread-safe. Hold the roster's mutex.

#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "server/world/change_set.h"
#include "server/world/log_writer.h"
#include "server/writers/roster.h"

namespace nearfield::server {

class SavedWriters {
 public:
  // These are what the store's log of writers comes to.
  void Restore(std::span<const Writer> writers);

  // With `all`, whatever the log has.
  void Capture(const Roster& roster, bool all, FoldSchedule& schedule, ChangeSet& save);

 private:
  struct Summary {
    friend bool operator==(const Summary&, const Summary&) = default;

    std::array<uint64_t, 2> latest_tick;
    std::array<uint64_t, 12> rest;
  };

  struct Saved {
    Summary summary = {};
    uint64_t seen_in = 0;  // The last capture that found it in the roster.
  };

  static Summary SummaryOf(const Writer& writer);

  absl::flat_hash_map<Owner, Saved> saved_;
  uint64_t captures_ = 0;
};

}  // namespace nearfield::server
