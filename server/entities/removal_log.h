// The entities that have been removed since a world's last save.
//
// Thread-safe. No other lock is taken under its own.

#pragma once

#include <atomic>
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
  // Past `most` entities and a further `spare_bytes`, it stops listing them.
  void Add(const Removals& removals, size_t most, size_t spare_bytes);

  // About the most that the list takes, with its copy in a save.
  size_t bytes() const { return bytes_; }
  Parts unlisted() const { return unlisted_; }

  Removals Take();

 private:
  std::mutex mutex_;
  Removals removals_;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<Parts> unlisted_ = 0;
};

}  // namespace nearfield::server
