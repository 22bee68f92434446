#include "server/history/legs.h"

#include <algorithm>
#include <cmath>

namespace nearfield::server {

size_t Legs::bytes() const {
  size_t bytes = sizeof(Legs);
  for (const auto& [power, lot] : lots_) bytes += lot.pile.bytes();
  return bytes;
}

void Legs::Add(MoverNumber mover, const Footprint& start, const Shape& from, const Shape& to) {
  const double reach = ReachBetween(space_, from, to);
  const int power = reach <= short_way_ ? 0 : 1 + std::ilogb(reach / short_way_) / 2;
  auto found = lots_.find(power);
  if (found == lots_.end()) found = lots_.emplace(power, Lot{Pile(space_)}).first;
  Lot& lot = found->second;
  lot.reach = std::max(lot.reach, reach);
  Cell& cell = lot.pile.Add(KeyFor(mover, to.IsPoint() ? 0 : kEndsAsBox), start);
  for (int axis = 0; axis < space_.dimensions(); ++axis) {
    cell.Set(FieldColumn(axis), cell.size() - 1, to.min[axis]);
    if (!to.IsPoint()) cell.Set(FieldColumn(3 + axis), cell.size() - 1, to.max[axis]);
  }
  ++size_;
}

}  // namespace nearfield::server
