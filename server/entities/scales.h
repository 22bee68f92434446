// What is typical of a world: how far apart its entities lie, and how wide its queries have lately
// been. These only ever guide guesses, such as the cell size, and never change an answer.
//
// Thread-safe. Notes that race may be lost.

#pragma once

#include <atomic>
#include <cstddef>

#include "server/geometry/range.h"

namespace nearfield::server {

class Scales {
 public:
  Scales(double spacing, const Space& space) : space_(space), spacing_(spacing) {}

  // The side of the square or cube that a typical entity has to itself.
  double spacing() const { return spacing_.load(std::memory_order_relaxed); }
  void set_spacing(double spacing) { spacing_.store(spacing, std::memory_order_relaxed); }

  // A geometric mean, so that a few huge queries have little say. 0 until there have been any.
  double query_width() const { return query_width_.load(std::memory_order_relaxed); }

  // `count` queries like `range` were asked of `entities`. The mean takes several queries for each
  // entity to follow a change, so a resize that it causes costs little beside them.
  void Note(const Range& range, size_t count, size_t entities);

  // The same for one query, at next to no cost: most are skipped.
  void Sample(const Range& range, size_t entities) {
    // A prime, so that it falls in step with no pattern of queries.
    constexpr size_t kEvery = 61;
    thread_local size_t skipped = 0;
    if (++skipped < kEvery) return;
    skipped = 0;
    Note(range, kEvery, entities);
  }

 private:
  const Space space_;
  std::atomic<double> spacing_;
  std::atomic<double> query_width_ = 0;
  std::atomic<size_t> noted_ = 0;
};

}  // namespace nearfield::server
