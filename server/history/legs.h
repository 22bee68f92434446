// The entities that moved between two frames, each with its place at both. A leg is filed where it
// starts, among legs of about its length, and a search looks further by the longest of those. So a
// few fast entities do not widen the search for the rest.
//
// Not thread-safe.

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/time/time.h"
#include "server/geometry/between.h"
#include "server/history/instants.h"
#include "server/history/pile.h"

namespace nearfield::server {

class Legs {
 public:
  struct Lot {
    // Where the leg in that slot ends, given the first pack's line of its cell's kEnd.
    template <int kDimensions>
    [[gnu::always_inline]] Box EndOf(const Word* line, size_t stride, Slot slot) const {
      const Word* const row = line + slot / kLanes * stride + slot % kLanes;
      const auto corner = [&](size_t first) {
        const auto load = [&](size_t axis) {
          return std::bit_cast<double>(~row[(first + axis) * kLanes]);
        };
        return Point{load(0), load(1), kDimensions == 3 ? load(2) : 0};
      };
      return {corner(0), corner(ends_as_boxes ? kDimensions : 0)};
    }

    Pile pile;
    bool ends_as_boxes;
    double reach = 0;  // No part of any of them goes further.
  };

  // The first of the columns that hold the ends. Their bits are inverted, so that none is ever 0,
  // and every cell has them all.
  static constexpr CellColumn kEnd = FieldColumn(0);

  // `space` must outlive it. Legs up to about `short_way` long share one lot.
  Legs(const Space& space, const Cut& start, const Cut& end, double short_way)
      : space_(space), start_(start), end_(end), short_way_(short_way) {}

  Legs(const Legs&) = delete;
  Legs& operator=(const Legs&) = delete;

  const Cut& start() const { return start_; }
  const Cut& end() const { return end_; }
  auto& lots() { return lots_; }
  size_t size() const { return size_; }
  size_t bytes() const;

  // Of the entity at `start`. The key is the caller's.
  void Add(Key key, Spot start, const Box& to);

  absl::Time last_used;

 private:
  const Space& space_;
  const Cut start_;
  const Cut end_;
  const double short_way_;
  // By the power of 4 that their length is in short ways, and whether they end as boxes.
  std::map<std::pair<int, bool>, Lot> lots_;
  decltype(lots_)::iterator last_ = lots_.end();
  size_t size_ = 0;
};

}  // namespace nearfield::server
