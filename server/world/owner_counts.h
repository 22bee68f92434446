// How many entities each writer owns. Thread-safe, and no other lock is taken under its own.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "server/world/entity_table.h"

namespace nearfield::server {

class OwnerCounts {
 public:
  size_t Of(Owner owner) const {
    const std::lock_guard lock(mutex_);
    const auto found = counts_.find(owner);
    return found == counts_.end() ? 0 : std::max<int64_t>(found->second, 0);
  }

  // Threads add in any order, so a count may be negative for a moment.
  void Add(Owner owner, int64_t change) {
    if (owner == kNobody || change == 0) return;
    const std::lock_guard lock(mutex_);
    if ((counts_[owner] += change) == 0) counts_.erase(owner);
  }

 private:
  mutable std::mutex mutex_;
  std::map<Owner, int64_t> counts_;
};

}  // namespace nearfield::server
