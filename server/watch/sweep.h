// Shapes in order along one axis of the grid. It takes far less to make than an index, which suits
// the few that one batch has changed.
//
// Immutable.

#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "server/columns/entity_table.h"
#include "server/geometry/space.h"

namespace nearfield::server {

class Sweep {
 public:
  // Those that are wider than `narrow` in the grid are looked at by every search.
  Sweep(std::span<const Shape> shapes, const Space& space, double narrow)
      : seams_(space.seams()), narrow_(narrow) {
    for (Row row = 0; row < shapes.size(); ++row) {
      const Shape placed = space.Place(shapes[row]).in_grid;
      Box box =
          placed.GrownBy(placed.radius + kWideMargin * (placed.radius + placed.LargestPart()));
      if (seams_ && !seams_->Surround(box)) box = Box::Everything();
      (box.Size().x < narrow ? sorted_ : wide_).push_back({box, row});
    }
    std::ranges::sort(sorted_, {}, &Sweep::LowOf);
  }

  // Visits at least each that a range with these bounds holds, by its place among the shapes.
  void ForEachNear(Box bounds, auto visit) const {
    if (seams_ && !seams_->Surround(bounds)) bounds = Box::Everything();
    for (auto item = std::ranges::lower_bound(sorted_, bounds.min.x - 2 * narrow_, {}, &LowOf);
         item != sorted_.end() && LowOf(*item) <= bounds.max.x; ++item) {
      if (item->box.Touches(bounds)) visit(item->row);
    }
    for (const Item& item : wide_) {
      if (item.box.Touches(bounds)) visit(item.row);
    }
  }

 private:
  struct Item {
    Box box;
    Row row;
  };

  static double LowOf(const Item& item) { return item.box.min.x; }

  std::optional<Seams> seams_;
  double narrow_;
  std::vector<Item> sorted_;
  std::vector<Item> wide_;
};

}  // namespace nearfield::server
