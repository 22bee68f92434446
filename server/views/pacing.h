// Puts off some of a view's moves, by its rings and its budget, and remembers which it owes.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/columns/entity_table.h"
#include "server/geometry/space.h"
#include "server/views/view_diff.h"
#include "server/watch/view_spec.h"

namespace nearfield::server {

class Pacing {
 public:
  bool owes() const { return !debts_.empty(); }
  size_t bytes() const { return 2 * (ids_.bytes() + debts_.size() * sizeof(Debt)); }

  // Adds the moves that it owes to those of `diff`, and takes out those that must wait. If the view
  // is paced, its members have positions. With no place, it puts off nothing.
  void Apply(const ViewSpec& spec, const Space& space, const std::optional<Point>& anchor,
             ViewDiff& diff);

 private:
  struct Debt {
    uint32_t waited;  // In rounds.
    uint8_t changes;
  };

  struct Move {
    Row row;
    Debt debt;
    double distance = 0;
    bool goes = true;
  };

  std::vector<Move> WithDebts(const ViewDiff& diff) const;
  static void Choose(const ViewSpec& spec, std::vector<Move>& moves);

  // In id order.
  IdList ids_;
  std::vector<Debt> debts_;
};

}  // namespace nearfield::server
