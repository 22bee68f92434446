#include "server/entities/removal_log.h"

#include <bit>
#include <utility>

namespace nearfield::server {

void RemovalLog::Add(const Removals& removals, size_t most, size_t spare_bytes) {
  if (removals.ids.empty()) return;
  const std::lock_guard lock(mutex_);
  size_t added = 0;
  for (size_t row = 0; row < removals.ids.size(); ++row) {
    const Id id = removals.ids[row];
    removals_.Add(id, removals.held[row]);
    // The list may have just doubled, and a save has the id again for each part.
    added += (2 + std::popcount(removals.held[row])) * (2 * sizeof(Word) + id.text.size());
  }
  bytes_ += added;
  const size_t rows = removals_.ids.size();
  if (rows <= most + spare_bytes / (removals_.ids.bytes() / rows + sizeof(Parts))) return;
  Parts unlisted = removals_.unlisted;
  for (const Parts parts : removals_.held) unlisted |= parts;
  removals_ = {.unlisted = unlisted};
  unlisted_ = unlisted;
  bytes_ = 0;
}

Removals RemovalLog::Take() {
  const std::lock_guard lock(mutex_);
  unlisted_ = 0;
  bytes_ = 0;
  return std::exchange(removals_, {});
}

}  // namespace nearfield::server
