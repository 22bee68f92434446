// How a view differs from what it was.

#pragma once

#include <cstddef>
#include <cstdint>

#include "server/columns/entity_table.h"

namespace nearfield::server {

// Each list is in id order.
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
  IdList crossed;

  bool gap = false;
  bool center_gone = false;
  bool center_back = false;
  bool synced = false;

  void AddMove(Row row, uint8_t changed) {
    moved.push_back(row);
    changes.push_back(changed);
  }

  // Keeps the memory.
  void Clear() {
    left.Truncate(0);
    gone.clear();
    entered.clear();
    moved.clear();
    changes.clear();
    crossed.Truncate(0);
    gap = center_gone = center_back = synced = false;
  }

  size_t events() const { return left.size() + entered.size() + moved.size() + crossed.size(); }
  bool has_marks() const { return gap || center_gone || center_back || synced; }
  bool empty() const { return events() == 0 && !has_marks(); }

  size_t bytes() const {
    return sizeof(ViewDiff) + left.bytes() + crossed.bytes() + events() * (sizeof(Row) + 1);
  }
};

}  // namespace nearfield::server
