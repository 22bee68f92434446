// One view: its query, and what it was last sent. Each refresh asks the query again and compares,
// so its cost follows the view's contents, however often they moved meanwhile.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "server/columns/entity_table.h"
#include "server/geometry/space.h"
#include "server/limits/work_budget.h"
#include "server/search/reading.h"
#include "server/views/view_spec.h"

namespace nearfield::server {

// How a view differs from what it was. Each list is in id order.
struct ViewDiff {
  static constexpr uint8_t kTagsChanged = 1;
  static constexpr uint8_t kDataChanged = 2;
  static constexpr uint8_t kOutlineChanged = 4;

  uint64_t view = 0;
  const EntityTable* members = nullptr;  // What the rows below are rows of.

  IdList left;
  Buffer<uint8_t> gone;  // For each of `left`.
  Buffer<Row> entered;
  Buffer<Row> moved;
  Buffer<uint8_t> changes;  // For each of `moved`.

  bool center_gone = false;
  bool center_back = false;
  bool synced = false;

  size_t events() const { return left.size() + entered.size() + moved.size(); }
  bool empty() const { return events() == 0 && !center_gone && !center_back && !synced; }
};

// What the views of one round have in common.
struct RoundContext {
  Reading reading;
  Space space;
  Columns columns;
  size_t max_bytes;

  // Scratch space.
  EntityTable found;
  EntityTable kept;
  Buffer<Row> rows;
};

class View {
 public:
  explicit View(ViewSpec spec) : spec_(std::move(spec)) {}

  void Change(ViewSpec spec) {
    spec_ = std::move(spec);
    synced_ = false;
  }

  // It has been refreshed since it was added or changed.
  bool synced() const { return synced_; }

  // About what it takes besides itself.
  size_t bytes() const { return most_bytes_ + spec_.bytes(); }

  // Unless the result is kOverBudget or kTooLarge, sets `diff` and takes it as sent. The reading
  // must have been entered.
  Found Refresh(RoundContext& round, WorkBudget& budget, ViewDiff& diff);

 private:
  const EntityTable& Choose(RoundContext& round, const std::optional<Point>& anchor) const;
  void Compare(const EntityTable& next, const Columns& columns, ViewDiff& diff) const;
  void Keep(const EntityTable& next);

  ViewSpec spec_;
  EntityTable members_;  // In id order.
  size_t most_bytes_ = 0;
  bool synced_ = false;
  bool center_gone_ = false;
  bool held_back_moves_ = false;  // The caller may not know its members as they are.
};

}  // namespace nearfield::server
