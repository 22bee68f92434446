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
#include "server/watch/aftermath.h"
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
      : version_(version), seen_{Charge(memory)}, spec_(std::move(spec)), memory_(memory) {}

  bool wants_paths() const { return spec_.paths; }
  // To search for what it holds takes about as long as to look up so many entities.
  size_t weight() const { return 4 + inside_.value_or(0) / 8; }

  void Look(Aftermath& aftermath, EntityTable& scratch);
  Sightings Take();

 private:
  // Returns false if that is not enough.
  bool LookAt(const Aftermath::Changed& changed, const Space& space);
  // These return whether there was room.
  bool LookAtAll(const Aftermath& aftermath, EntityTable& found);
  bool LookAtPaths(Aftermath& aftermath);
  bool Tidy();

  // As of the last time that it looked at all, if it has followed every moment since. It has no
  // bounds while the entity that it follows is gone.
  std::optional<size_t> inside_;
  std::optional<Box> bounds_;
  uint64_t version_;
  Sightings seen_;
  ViewSpec spec_;
  Range placed_;
  IdList first_;  // With a k.
  MemoryQuota& memory_;
  size_t distinct_ = 0;  // At least so many of those seen are.
};

}  // namespace nearfield::server
