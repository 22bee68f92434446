// The entities that moved between two frames, each with its place at both. A leg is filed where it
// starts, among legs of about its length, and a search looks further by the longest of those. So a
// few fast entities do not widen the search for the rest.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "absl/time/time.h"
#include "server/geometry/between.h"
#include "server/history/instants.h"
#include "server/history/pile.h"

namespace nearfield::server {

class Legs {
 public:
  struct Lot {
    Pile pile;
    double reach = 0;  // No part of any of them goes further.
  };

  // `space` must outlive it. Legs up to about `short_way` long share one lot.
  Legs(const Space& space, const Cut& start, const Cut& end, double short_way)
      : space_(space), start_(start), end_(end), short_way_(short_way) {}

  const Cut& start() const { return start_; }
  const Cut& end() const { return end_; }
  std::map<int, Lot>& lots() { return lots_; }
  size_t size() const { return size_; }
  size_t bytes() const;

  void Add(MoverNumber mover, const Footprint& start, const Shape& from, const Shape& to);

  // Where a leg in one of the lots' cells ends.
  [[gnu::always_inline]] static Box EndOf(const Cell& cell, Slot slot) {
    const auto corner = [&](size_t first) {
      return Point{cell.Get<double>(FieldColumn(first), slot),
                   cell.Get<double>(FieldColumn(first + 1), slot),
                   cell.Get<double>(FieldColumn(first + 2), slot)};
    };
    const Point low = corner(0);
    return {low, (cell.key(slot) & kEndsAsBox) != 0 ? corner(3) : low};
  }

  absl::Time last_used;

 private:
  static constexpr uint32_t kEndsAsBox = 1;

  const Space& space_;
  const Cut start_;
  const Cut end_;
  const double short_way_;
  std::map<int, Lot> lots_;  // By the power of 4 that their length is, in short ways.
  size_t size_ = 0;
};

}  // namespace nearfield::server
