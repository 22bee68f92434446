#include "server/entities/owned_entities.h"

#include <mutex>

namespace nearfield::server {

void OwnedEntities::Pass(Key key, Owner from, Owner to) {
  if (from == to) return;
  // The top bits, since a set goes by the bottom ones.
  Stripe& stripe = stripes_[(absl::Hash<Key>()(key) >> 56) % stripes_.size()];
  const std::lock_guard lock(stripe.lock);
  if (to != kNobody) stripe.keys[to].insert(key);
  if (from == kNobody) return;
  const auto found = stripe.keys.find(from);
  absl::flat_hash_set<Key>& keys = found->second;
  keys.erase(key);
  if (keys.empty()) {
    stripe.keys.erase(found);
  } else if (keys.size() < keys.capacity() / 8) {
    keys.rehash(0);
  }
}

size_t OwnedEntities::Count(Owner owner) const {
  size_t count = 0;
  for (const Stripe& stripe : stripes_) {
    const std::lock_guard lock(stripe.lock);
    const auto found = stripe.keys.find(owner);
    if (found != stripe.keys.end()) count += found->second.size();
  }
  return count;
}

IdList OwnedEntities::List(Owner owner, const IdTable& ids) const {
  IdList owned;
  for (const Stripe& stripe : stripes_) {
    const std::lock_guard lock(stripe.lock);
    const auto found = stripe.keys.find(owner);
    if (found == stripe.keys.end()) continue;
    for (const Key key : found->second) owned.Add(ids.IdOf(key));
  }
  return owned;
}

}  // namespace nearfield::server
