// Checksums catch damage, so these checks are against a store that something else has written.

#include <algorithm>
#include <set>

#include "server/index/grid.h"
#include "server/limits/checks.h"
#include "server/store/format.h"

namespace nearfield::server {
namespace {

absl::Status CheckIdList(const IdList& ids, IdType type) {
  if (!ids.integers.empty() && !ids.strings.empty()) return Invalid("ids are of both types");
  return CheckIds(ids.AsColumn(), "", type).ok() ? absl::OkStatus() : Invalid("an id is not legal");
}

absl::Status CheckEntities(const EntityTable& table, const WorldSettings& settings) {
  NEARFIELD_TRY(CheckIdList(table.ids, settings.id_type));
  NEARFIELD_TRY(CheckLength("x", table[kX].size(), table.size()));
  Put put = {table.ids.AsColumn()};
  for (const Column& column : table.filled()) put.numbers[column] = std::span(table[column]);
  NEARFIELD_TRY(CheckBatch({{put}}, "", settings));
  if (!table.data.empty()) NEARFIELD_TRY(CheckLength("data", table.data.size(), table.size()));
  const Space space = settings.space();
  for (size_t row = 0; row < table.size(); ++row) {
    if (!table.data.empty() && table.data[row].size() > kMaxDataBytes)
      return Invalid("data is too long");
    const Box box = table.position(row);
    const Footprint placed = space.Place(box);
    if ((space.kind() == SpaceKind::kEarth ? placed.degrees : placed.in_grid) != box)
      return Invalid("a position is not wrapped");
  }
  return absl::OkStatus();
}

absl::Status CheckRoster(const RosterState& roster, const WorldSettings& settings) {
  std::set<std::string_view> names;
  std::set<Owner> owners;
  size_t workers = 0;
  for (const Writer& writer : roster.writers) {
    NEARFIELD_TRY(CheckName("writer", writer.name));
    NEARFIELD_TRY(CheckValue("lease_seconds", writer.lease.seconds, kSeconds));
    if (!names.insert(writer.name).second || !owners.insert(writer.owner).second ||
        writer.owner == kNobody || writer.owner > roster.owners ||
        std::max(writer.marks.applied, writer.mailbox.posted()) > kMostCounted) {
      return Invalid("writer ", Quoted(writer.name), " is not consistent");
    }
    for (const Mailbox::Gift& gift : writer.mailbox.gifts()) {
      NEARFIELD_TRY(CheckIdList(gift.notice->gained, settings.id_type));
    }
    workers += writer.worker ? 1 : 0;
  }
  const Barrier::State& barrier = roster.barrier;
  if (!std::ranges::all_of(roster.lapses, [&](Owner owner) { return owners.contains(owner); }) ||
      (barrier.places > 0) != settings.stepped() || barrier.places > kMaxWorkers ||
      workers + barrier.excused > barrier.places ||
      std::max({roster.owners, roster.generations, roster.orders}) > kMostCounted) {
    return Invalid("the writers are not consistent");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckChangeSet(const ChangeSet& save) {
  NEARFIELD_TRY(CheckSettings(save.settings));
  NEARFIELD_TRY(CheckValue("the cell size", save.cell_size,
                           {Grid::kMinCellSize, Grid::kMaxCellSize, "from 1e-9 to 1e15"}));
  if (save.incarnation == 0 || save.tick.number > kMostCounted)
    return Invalid("a count is out of range");
  NEARFIELD_TRY(CheckRoster(save.roster, save.settings));
  NEARFIELD_TRY(CheckIdList(save.removed, save.settings.id_type));
  const LaterChanges::Entries& later = save.later_changes;
  NEARFIELD_TRY(CheckLength("the later changes", later.orders.size(), later.keys.size()));
  return CheckEntities(save.entities, save.settings);
}

}  // namespace nearfield::server
