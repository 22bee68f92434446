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
  Put put = {table.ids.AsColumn()};
  for (const Column& column : table.filled()) put.numbers[column] = std::span(table[column]);
  NEARFIELD_TRY(CheckBatch({{put}}, "", settings));
  if (!table.data.empty()) NEARFIELD_TRY(CheckLength("data", table.data.size(), table.size()));
  const Space space = settings.space();
  for (size_t row = 0; row < table.data.size(); ++row) {
    if (table.data[row].size() > kMaxDataBytes) return Invalid("data is too long");
  }
  for (size_t row = 0; row < table[kX].size(); ++row) {
    const Box box = table.position(row);
    const Footprint placed = space.Place(box);
    if ((space.kind() == SpaceKind::kEarth ? placed.degrees : placed.in_grid) != box)
      return Invalid("a position is not wrapped");
  }
  return absl::OkStatus();
}

// That it has the columns of its log, and no others.
bool FitsLog(const Record& record) {
  const EntityTable& table = record.entities;
  const bool positions = record.log == kPositionLog || record.log == kFormat1Log;
  if (positions ? table[kX].size() != table.size() : !record.removed.empty()) return false;
  if (record.log == kFormat1Log) return true;
  for (const Column& column : table.filled()) {
    if (record.log != (kPosition.Has(column) ? kPositionLog : column.tag)) return false;
  }
  return table.data.empty() || record.log == kDataLog;
}

}  // namespace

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
      NEARFIELD_TRY(CheckIdList(gift.notice->messages.ids, settings.id_type));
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

absl::Status CheckState(const WorldState& state) {
  NEARFIELD_TRY(CheckSettings(state.settings));
  NEARFIELD_TRY(CheckValue("the cell size", state.cell_size,
                           {Grid::kMinCellSize, Grid::kMaxCellSize, "from 1e-9 to 1e15"}));
  if (state.incarnation != 0 && state.tick.number <= kMostCounted && state.frame <= kMostCounted)
    return absl::OkStatus();
  return Invalid("a count is out of range");
}

absl::Status CheckRecord(const Record& record, const WorldSettings& settings) {
  if (!FitsLog(record)) return Invalid("a record is in the wrong log");
  NEARFIELD_TRY(CheckIdList(record.removed, settings.id_type));
  const LaterChanges::Entries& later = record.later_changes;
  NEARFIELD_TRY(CheckLength("the later changes", later.orders.size(), later.keys.size()));
  return CheckEntities(record.entities, settings);
}

}  // namespace nearfield::server
