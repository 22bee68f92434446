// The entities of a snapshot for which something is to be found, a few that lie close together at a
// time.
//
//   for (Subjects subjects(snapshot, filter); !subjects.done();) Find(subjects.TakeGroup());
//
// Not thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "server/columns/entity_table.h"
#include "server/index/cover.h"
#include "server/index/filter.h"
#include "server/search/snapshot.h"

namespace nearfield::server {

struct Subject {
  Point center;  // In the grid.
  Row row;
};

class Subjects {
 public:
  // `snapshot` must outlive it.
  Subjects(const Snapshot& snapshot, const Filter& filter, std::optional<Owner> owner = {});

  // In order.
  std::span<const Row> rows() const { return rows_; }
  bool Has(Row row) const { return is_subject_.empty() || is_subject_[row] != 0; }

  bool done() const { return next_cell_ == cover_.cells().size(); }

  // Valid until the next call. It may be empty.
  std::span<Subject> TakeGroup();

 private:
  static constexpr size_t kMostInGroup = 128;

  const Snapshot& snapshot_;
  Buffer<Row> rows_;
  std::vector<uint8_t> is_subject_;  // Empty when all are.

  Cover cover_;
  size_t next_cell_ = 0;
  Slot next_slot_ = 0;
  std::array<Subject, kMostInGroup> group_;
};

}  // namespace nearfield::server
