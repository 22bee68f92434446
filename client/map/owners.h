// Who owns which entity. No answer has that column, so it is found by asking for each writer's
// subjects. That makes the server copy the world, and is therefore done sparingly.
//
//   absl::StatusOr<std::shared_ptr<const Owners>> owners = cache.Of(world, info);
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "nearfield/world.h"

namespace nearfield::map {

struct Owners {
  // Only so many writers are asked about: those that own the most.
  static constexpr size_t kMostNames = 16;

  // The owner's place in `names`, or names.size() if none of them owns the entity.
  size_t IndexOf(const Id& id) const;

  std::vector<std::string> names;
  // No other writer owns anything.
  bool complete = true;
  absl::flat_hash_map<Id, uint8_t> indexes;
};

class OwnerCache {
 public:
  // The owners as they were a moment ago: longer ago, the longer they took to find.
  absl::StatusOr<std::shared_ptr<const Owners>> Of(const World& world, const WorldInfo& info);

 private:
  struct Entry {
    uint64_t incarnation = 0;
    absl::Time expiry;
    std::shared_ptr<const Owners> owners;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> worlds_;
};

}  // namespace nearfield::map
