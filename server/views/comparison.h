// Tells how rows of one table differ from rows of another, a column at a time.
//
//   comparison.Clear(most);
//   comparison.Pair(old_row, next_row);
//   comparison.Run(old, next, columns);
//   if (comparison.changes(0) != 0) ...

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "server/columns/entity_table.h"
#include "server/views/view_diff.h"

namespace nearfield::server {

class Comparison {
 public:
  // Beside those of ViewDiff, for the columns of doubles.
  static constexpr uint8_t kNumberChanged = 0x80;

  struct Rows {
    Row old;
    Row next;
  };

  // With room for so many pairs.
  void Clear(size_t most) {
    if (pairs_.size() < most) pairs_.resize(most);
    size_ = 0;
  }
  void Pair(Row old, Row next) { pairs_[size_++] = {old, next}; }
  std::span<const Rows> pairs() const { return {pairs_.data(), size_}; }

  // With `all`, every column counts as changed.
  void Run(const EntityTable& old, const EntityTable& next, const Columns& columns,
           bool all = false);
  uint8_t changes(size_t pair) const { return changes_[pair]; }

  // Gives `diff` a move for each pair that differs, with that row of the pair.
  void ListMoves(Row Rows::*row, ViewDiff& diff) const;

  // Overwrites the numbers of `old`, which has all the columns that it needs.
  void CopyNumbers(const EntityTable& next, EntityTable& old) const;

 private:
  Buffer<Rows> pairs_;
  size_t size_ = 0;
  Buffer<uint8_t> changes_;
};

}  // namespace nearfield::server
