// The ids that queries leave out. Immutable.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "server/columns/entity_table.h"
#include "server/columns/ids.h"
#include "server/columns/row_order.h"

namespace nearfield::server {

// Borrowed, and in order.
struct IdSet {
  const IdList* ids = nullptr;
  RowRange rows = {};

  bool empty() const { return rows.size() == 0; }
  bool Has(Id id) const { return !empty() && FindSorted(*ids, rows, id).has_value(); }
};

class Exclusions {
 public:
  // `counts` says how many of `ids`, which have been checked, belong to each of `queries`. With no
  // counts, all of them belong to every query.
  static absl::StatusOr<Exclusions> From(const IdColumn& ids, std::span<const uint32_t> counts,
                                         size_t queries);

  IdSet Of(size_t query) const {
    return {&ids_, starts_.empty() ? RowRange{0, ids_.size()}
                                   : RowRange{starts_[query], starts_[query + 1]}};
  }

  size_t bytes() const { return ids_.bytes(); }

 private:
  IdList ids_;
  Buffer<size_t> starts_;  // Ends with the total.
};

}  // namespace nearfield::server
