#include "server/pairs/subjects.h"

#include <numeric>

namespace nearfield::server {

Subjects::Subjects(const Snapshot& snapshot, const Filter& filter, std::optional<Owner> owner)
    : snapshot_(snapshot), rows_(snapshot.size()) {
  cover_.Find(snapshot.grid(), {Box::Everything()});
  std::iota(rows_.begin(), rows_.end(), 0);
  if (filter.PassesEverything() && !owner) return;
  const EntityTable& table = snapshot.table();
  std::erase_if(rows_, [&](Row row) {
    return !table.Passes(filter, row) || (owner && table[kOwner][row] != *owner);
  });
  is_subject_.resize(table.size());
  for (const Row row : rows_) is_subject_[row] = 1;
}

std::span<Subject> Subjects::TakeGroup() {
  const Cell& cell = *cover_.cells()[next_cell_];
  const Space& space = snapshot_.space();
  const Extent extent = cell.form().extent();
  // The entities of one coarse cell can lie far apart, and would make each other's block large.
  const double widest = 2 * snapshot_.grid().cell_size();
  const auto is_far = [&](Point center) {
    return (center - group_[0].center).LargestPart() > widest;
  };
  size_t count = 0;
  Slot slot = next_slot_;
  for (const Slot size = cell.size(); slot < size && count < kMostInGroup; ++slot) {
    const auto row = static_cast<Row>(cell.key(slot));
    if (!Has(row)) continue;
    const Point center = extent == Extent::kBox ? space.InGrid(space.Middle(cell.position(slot)))
                                                : cell.corner(slot);
    if (extent != Extent::kPoint && count > 0 && is_far(center)) break;
    group_[count++] = {center, row};
  }
  next_slot_ = slot == cell.size() ? 0 : slot;
  if (slot == cell.size()) ++next_cell_;
  return {group_.data(), count};
}

}  // namespace nearfield::server
