// The entities that each writer owns, so that listing them costs nothing for the rest of the world.
//
// Thread-safe, and no other lock is taken under its own. An entity is added and removed under the
// lock of its cell, so a key that is found here can be read.

#pragma once

#include <array>
#include <cstddef>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "server/columns/entity_table.h"
#include "server/entities/id_table.h"
#include "server/index/word_lock.h"

namespace nearfield::server {

class OwnedEntities {
 public:
  // Either owner may be kNobody.
  void Pass(Key key, Owner from, Owner to);

  size_t Count(Owner owner) const;
  // In no order.
  IdList List(Owner owner, const IdTable& ids) const;

 private:
  // Whoever waits for one holds a cell, so each is listed or rehashed in a short time.
  struct Stripe {
    mutable WordLock lock;
    std::map<Owner, absl::flat_hash_set<Key>> keys;
  };

  std::array<Stripe, 16> stripes_;
};

}  // namespace nearfield::server
