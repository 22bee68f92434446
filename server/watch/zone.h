// The part of a trigger zone that looks after every batch, so that nothing passes through it unseen
// between two rounds.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "server/columns/ids.h"
#include "server/limits/memory_quota.h"
#include "server/watch/moment.h"
#include "server/watch/view_spec.h"

namespace nearfield::server {

// What has been in a zone since its last round, in no order and perhaps several times. It may lack
// those that were in it at that round.
struct Sightings {
  Charge charge;
  IdList ids;
  bool gap = false;  // Some are missing.
};

class Zone {
 public:
  // It begins with the round at `version`.
  Zone(ViewSpec spec, uint64_t version, MemoryQuota& memory)
      : spec_(std::move(spec)), memory_(memory), version_(version) {}

  bool wants_paths() const { return spec_.paths; }

  void Look(Moment& moment, EntityTable& scratch);
  Sightings Take();

 private:
  void LookAt(const Changes& changes, const Space& space);
  // These return whether there was room.
  bool LookAtAll(const Moment& moment, EntityTable& found);
  bool LookAtPaths(Moment& moment, EntityTable& found);
  bool Search(const Reading& reading, const Query& query, const Columns& columns,
              EntityTable& found) const;

  bool has_place() const { return !spec_.around || anchor_; }

  ViewSpec spec_;
  MemoryQuota& memory_;
  uint64_t version_;
  // As of the last time that it looked at all, if it has followed every moment since.
  std::optional<size_t> inside_;
  std::optional<Point> anchor_;
  Sightings seen_ = {Charge(memory_)};
  size_t distinct_ = 0;  // At least so many of those are.
};

}  // namespace nearfield::server
