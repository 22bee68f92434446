// How much work a step may do before it gives its thread back. A world has no clock, so work is
// counted, in units of roughly a nanosecond.
//
//   while (!run.done()) {
//     WorkBudget budget = WorkBudget::Slice();
//     run.Advance(budget);
//   }

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace nearfield::server {

class WorkBudget {
 public:
  explicit WorkBudget(size_t work) : WorkBudget(static_cast<int64_t>(work), false) {}

  // For a worker thread. Work that cannot be divided, such as one huge query, may overrun it.
  static WorkBudget Slice() { return {1'000'000, false}; }

  // For a thread that has others waiting. Work that would overrun it is not begun.
  static WorkBudget Glance() { return {100'000, true}; }

  static WorkBudget Unlimited() { return {std::numeric_limits<int64_t>::max(), false}; }

  bool strict() const { return strict_; }
  bool spent() const { return left_ <= 0; }
  bool Allows(size_t work) const { return !strict_ || static_cast<int64_t>(work) <= left_; }
  void Spend(size_t work) { left_ -= static_cast<int64_t>(work); }
  void Exhaust() { left_ = 0; }

 private:
  WorkBudget(int64_t work, bool strict) : left_(work), strict_(strict) {}

  int64_t left_;
  bool strict_;
};

}  // namespace nearfield::server
