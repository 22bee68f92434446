// The entities that have changed since some version of a world, as they are now.
//
// Immutable.

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/columns/entity_table.h"
#include "server/entities/population.h"
#include "server/search/reading.h"

namespace nearfield::server {

class Changes {
 public:
  static constexpr Row kGone = std::numeric_limits<Row>::max();

  // Its table has all that a filter or a range can test, and with `data`, that too. The reading,
  // which is of `population`, must have been entered.
  Changes(IdList ids, const Population& population, const Reading& reading, bool data);

  static Columns Tested(const Population& population) {
    return {.position = true, .tags = true, .outline = true, .fields = population.all_fields()};
  }

  // About the most that one of so many ids takes, with its index.
  static size_t BytesFor(size_t count, const Population& population, bool data);

  // Lets it be searched. Call it before it is shared.
  void Index(const Population& population);
  const Reading& index() const { return *index_; }

  const EntityTable& table() const { return snapshot_ ? snapshot_->table() : table_; }

  // False for most of those that have not changed, far sooner than Find could tell.
  [[gnu::always_inline]] bool MayHave(Id id) const {
    const uint64_t bit = BitOf(id);
    return (sieve_[bit / 64] >> bit % 64 & 1) != 0;
  }

  // The entity's row or kGone, if it has changed.
  std::optional<Row> Find(Id id) const {
    const auto found = MayHave(id) ? rows_.find(id) : rows_.end();
    return found == rows_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  [[gnu::always_inline]] uint64_t BitOf(Id id) const {
    return (id.is_string() ? IdTable::Hash(id) : id.integer * 0x9e3779b97f4a7c15) >> shift_;
  }

  const IdList ids_;
  const int shift_;
  std::vector<uint64_t> sieve_;
  absl::flat_hash_map<Id, Row> rows_;
  EntityTable table_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::optional<Reading> index_;
};

}  // namespace nearfield::server
