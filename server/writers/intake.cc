#include "server/writers/intake.h"

namespace nearfield::server {

std::vector<Edit> Intake::ApplyLapses(std::span<const Lapse> lapses, absl::Time now,
                                      ApplyRows apply) {
  const auto can_receive = [&](Owner owner) {
    const std::lock_guard lock(roster_.mutex());
    return roster_.CanReceive(owner);
  };
  std::vector<Edit> edits;
  for (const Lapse& lapse : lapses) {
    Edit& edit = edits.emplace_back(Edit{.author = lapse.owner, .now = now});
    const auto apply_all = [&](const Group& group, Owner to) {
      InSlices(IdsOf(group).size(), [&](RowRange rows) { apply(group, rows, to, edit); });
    };
    // An entity that it was given twice goes back to the last who gave it.
    for (size_t index = lapse.gifts.size(); index-- > 0;) {
      const Notice& gift = *lapse.gifts[index];
      if (can_receive(gift.giver)) apply_all(Handover{gift.gained.AsColumn()}, gift.giver);
    }
    const IdList owned = population_.ListOwned(lapse.owner);
    std::unique_lock lock(roster_.mutex());
    const Owner heir = roster_.Recipient(lapse.lease.heir).value_or(kNobody);
    lock.unlock();
    apply_all(lapse.lease.removes ? Group(Remove{owned.AsColumn()}) : Handover{owned.AsColumn()},
              heir);
  }
  return edits;
}

}  // namespace nearfield::server
