// The world as a batch or a tick has just left it, for trigger zones to look at. What they may not
// need is worked out when the first one asks.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/entities/change_log.h"
#include "server/entities/population.h"
#include "server/geometry/paths.h"
#include "server/limits/memory_quota.h"
#include "server/search/reading.h"
#include "server/watch/changes.h"

namespace nearfield::server {

class Moment {
 public:
  // The ways that entities took to get here.
  struct Paths {
    Reading covers;  // Each entity as a ball that covers its path.
    absl::flat_hash_map<Id, Path> by_id;
  };

  // The moment before had version `before`. The reading must stay entered.
  Moment(Population& population, const Reading& reading, uint64_t before);

  const Reading& reading() const { return reading_; }
  const Space& space() const { return population_.space(); }

  // What has changed since the moment before, or null if that is over `most` entities.
  const Changes* ChangesIfAtMost(size_t most, MemoryQuota& memory);

  // Null if there is no room for them, or they are not all known since version `since`.
  const Paths* paths(uint64_t since, MemoryQuota& memory);

 private:
  Population& population_;
  const Reading& reading_;
  const uint64_t before_;
  const std::optional<size_t> changed_;
  const Starts starts_;
  std::vector<Charge> charges_;
  std::optional<Changes> changes_;
  std::optional<Paths> paths_;
};

}  // namespace nearfield::server
