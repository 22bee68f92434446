#include "server/history/legs.h"

#include <algorithm>
#include <cmath>

namespace nearfield::server {

size_t Legs::bytes() const {
  size_t bytes = sizeof(Legs);
  for (const auto& [kind, lot] : lots_) bytes += lot.pile.bytes();
  return bytes;
}

void Legs::Add(Key key, Spot start, const Box& to) {
  const bool is_plain = start.cell->form().code() == 0 && space_.is_open_plane() && to.IsPoint();
  const double reach = is_plain ? (to.min - start.cell->corner(start.slot)).Length()
                                : ReachBetween(space_, start.cell->position(start.slot), to);
  const std::pair kind = {reach <= short_way_ ? 0 : 1 + std::ilogb(reach / short_way_) / 2,
                          !to.IsPoint()};
  if (last_ == lots_.end() || last_->first != kind) {
    last_ = lots_.find(kind);
    if (last_ == lots_.end()) last_ = lots_.emplace(kind, Lot{Pile(space_), kind.second}).first;
  }
  Lot& lot = last_->second;
  lot.reach = std::max(lot.reach, reach);
  Cell& cell = is_plain ? lot.pile.Add(key, {Box::At(start.cell->corner(start.slot))})
                        : lot.pile.Add(key, start.cell->footprint(start.slot));
  CellColumn column = kEnd;
  for (int corner = 0; corner < (lot.ends_as_boxes ? 2 : 1); ++corner) {
    for (int axis = 0; axis < space_.dimensions(); ++axis, column = column + 1)
      cell.Set(column, cell.size() - 1,
               ~std::bit_cast<Word>((corner == 0 ? to.min : to.max)[axis]));
  }
  ++size_;
}

}  // namespace nearfield::server
