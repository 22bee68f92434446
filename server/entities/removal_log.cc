#include "server/entities/removal_log.h"

#include <utility>

namespace nearfield::server {

void RemovalLog::Add(const Removals& removals, size_t most) {
  if (removals.ids.empty()) return;
  const std::lock_guard lock(mutex_);
  for (size_t row = 0; row < removals.ids.size(); ++row) {
    removals_.Add(removals.ids[row], removals.held[row]);
  }
  if (removals_.ids.size() <= most) return;
  Parts unlisted = removals_.unlisted;
  for (const Parts parts : removals_.held) unlisted |= parts;
  removals_ = {.unlisted = unlisted};
}

Removals RemovalLog::Take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(removals_, {});
}

}  // namespace nearfield::server
