// The entities that have been removed since a world's last save.
//
// Thread-safe. No other lock is taken under its own.

#pragma once

#include <cstddef>
#include <mutex>

#include "server/columns/ids.h"
#include "server/entities/stored_entity.h"
#include "server/index/buffer.h"

namespace nearfield::server {

struct Removals {
  void Add(Id id, Parts parts) {
    ids.Add(id);
    held.push_back(parts);
  }

  IdList ids;
  Buffer<Parts> held;  // For each, the parts of it that a save may have.
  // The parts of those that are not listed. A save must have all that is left of these.
  Parts unlisted = 0;
};

class RemovalLog {
 public:
  // Past `most` entities, it stops listing them.
  void Add(const Removals& removals, size_t most);

  Removals Take();

 private:
  std::mutex mutex_;
  Removals removals_;
};

}  // namespace nearfield::server
