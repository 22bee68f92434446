#include "server/world/world.h"

#include <algorithm>
#include <iterator>
#include <shared_mutex>
#include <utility>
#include <variant>

#include "server/world/checks.h"
#include "server/world/checksum.h"
#include "server/world/publication.h"

namespace nearfield::server {
namespace {

std::shared_ptr<const Snapshot> SnapshotOfTick(const Population& population) {
  Columns columns = Columns::AllOwn();
  columns.owner = true;
  return std::make_shared<Snapshot>(population, Snapshot::Contents{columns, true, true});
}

absl::Status NotStepped(std::string_view name) {
  return Invalid("world ", Quoted(name), " is not stepped, so it has no ticks or workers");
}

}  // namespace

World::World(std::string name, const WorldSettings& settings, uint64_t incarnation,
             std::optional<absl::Duration> save_interval)
    : name_(std::move(name)),
      settings_(settings),
      incarnation_(incarnation),
      population_(settings, save_interval && !settings.ephemeral),
      upkeep_(population_, /*sizes_cells=*/settings.cell_size == 0),
      roster_(settings, population_, incarnation,
              settings.ephemeral ? std::nullopt : save_interval) {
  if (settings.stepped()) timeline_.emplace(SnapshotOfTick(population_));
}

std::shared_ptr<World> World::Restore(std::string name, std::span<const ChangeSet> saves,
                                      absl::Duration save_interval, absl::Time now) {
  const ChangeSet& last = saves.back();
  auto world = std::make_shared<World>(std::move(name), saves.front().settings, last.incarnation,
                                       save_interval);
  world->tracker_.Replay(saves, world->population_);
  world->roster_.Restore(last.roster, last.tick.number);
  world->roster_.StartClocks(now);
  if (world->timeline_) {
    world->timeline_->Publish(last.tick, SnapshotOfTick(world->population_));
  } else {
    for (const ChangeSet& save : saves) {
      world->later_changes_.Restore(save.later_changes, world->roster_.first_order());
    }
    world->TrimLaterChanges(now);
    world->SettleLapses(now);
    // Nobody should see what expired while the server was down.
    Budget budget = Budget::Unlimited();
    world->upkeep_.Run(now, budget);
  }
  return world;
}

void World::StartClocks(absl::Time now) {
  const std::lock_guard lock(roster_.mutex());
  roster_.StartClocks(now);
}

ChangeSet World::Empty() const {
  return {.base = true,
          .settings = settings_,
          .incarnation = incarnation_,
          .cell_size = population_.grid().cell_size(),
          .roster = {.generations = Roster::GenerationBase(incarnation_),
                     .barrier = {settings_.workers}}};
}

WorldInfo World::Describe(size_t most_writers) const {
  WorldInfo info = {};
  if (timeline_) {
    const std::shared_ptr<const Snapshot> latest = timeline_->snapshot();
    info = {latest->size(), latest->grid().cell_size()};
  } else {
    info = {population_.size(), population_.grid().cell_size()};
  }
  const std::lock_guard lock(roster_.mutex());
  info.store_trouble = roster_.journal().trouble();
  info.writer_count = roster_.writers().size();
  for (const auto& [name, writer] : roster_.writers()) {
    if (info.writers.size() == most_writers) break;
    info.writers.push_back({writer->name, writer->link != 0, writer->worker,
                            population_.CountOwned(writer->owner), writer->marks.applied,
                            writer->lease.seconds});
  }
  if (const Barrier* barrier = roster_.barrier()) {
    info.stepping = {timeline_->tick(), barrier->places(), barrier->WaitingFor(),
                     barrier->vacancies()};
    // The barrier opens the next tick as soon as it closes one, which is published a little later.
    if (info.stepping->published.number + 1 < barrier->open_tick())
      info.stepping->waiting_for.clear();
  }
  return info;
}

Reading World::Read() const {
  if (timeline_) return timeline_->Read();
  return Reading(std::shared_ptr<const Population>(shared_from_this(), &population_));
}

absl::StatusOr<std::shared_ptr<Reservation>> World::Reserve(TickChoice choice) {
  return timeline_ ? timeline_->Reserve(choice) : NotStepped(name_);
}

absl::StatusOr<Owner> World::OwnerNamed(std::string_view name) const {
  const std::lock_guard lock(roster_.mutex());
  const Writer* writer = roster_.Find(name);
  if (writer != nullptr) return writer->owner;
  return absl::NotFoundError(
      Text("world ", Quoted(name_), " knows no writer ", Quoted(name), "; open it first"));
}

absl::Status World::SetWorkers(uint32_t workers) {
  const std::lock_guard lock(roster_.mutex());
  if (!timeline_) return NotStepped(name_);
  NEARFIELD_TRY(roster_.barrier()->SetPlaces(workers));
  roster_.journal().SaveSoon();
  return absl::OkStatus();
}

absl::Time World::MaintenanceDue() const {
  return timeline_ ? absl::InfiniteFuture() : upkeep_.NextDue();
}

absl::Time World::SettlementDue() const {
  const std::lock_guard lock(roster_.mutex());
  return std::min(
      {roster_.ReviewDue(), roster_.LapsesDue(), roster_.journal().Due(), roster_.TickDue()});
}

World::Settlement World::Settle(absl::Time now) {
  const std::lock_guard owning(ownership_);
  std::unique_lock lock(roster_.mutex());
  roster_.Review(now);
  if (roster_.TickDue() <= now) {
    const ClosedTick closed = roster_.barrier()->Close();
    lock.unlock();
    return Publish(closed, now);
  }
  lock.unlock();
  if (!timeline_) {
    SettleLapses(now);
    TrimLaterChanges(now);
  }
  return {.save = SaveIfDue(now)};
}

std::optional<ChangeSet> World::SaveIfDue(absl::Time now) {
  std::unique_lock lock(roster_.mutex());
  if (roster_.journal().Due() > now) return std::nullopt;
  lock.unlock();
  tracker_.Prepare(population_);
  lock.lock();
  if (!roster_.journal().StopBatches()) return std::nullopt;
  RosterState roster = roster_.BeginSave();
  lock.unlock();
  return FinishSave(std::move(roster), timeline_ ? timeline_->tick() : Tick());
}

ChangeSet World::FinishSave(RosterState roster, Tick tick) {
  ChangeSet save = Empty();
  save.roster = std::move(roster);
  save.tick = std::move(tick);
  {
    const auto paused = upkeep_.Pause();
    tracker_.Capture(population_, save);
  }
  save.later_changes = later_changes_.Take(/*all=*/save.base);
  const std::lock_guard lock(roster_.mutex());
  for (const LinkId link : roster_.journal().ResumeBatches()) roster_.Wake(link);
  return save;
}

bool World::OnStored() {
  std::unique_lock lock(roster_.mutex());
  auto tick = std::exchange(unpublished_, std::nullopt);
  lock.unlock();
  // Before the acks, since a query sent after one must see the tick.
  if (tick) timeline_->Publish(tick->first, std::move(tick->second));
  lock.lock();
  roster_.EndSave();
  return tick.has_value();
}

void World::OnStoreFailed(const absl::Status& why) {
  const std::lock_guard lock(roster_.mutex());
  roster_.FailSave(why);
}

size_t World::BytesWhileSaving() const {
  constexpr size_t kEntityBytes = 160;
  if (!saved()) return 0;
  const size_t name_bytes = settings_.id_type == IdType::kString ? 2 * kMaxIdBytes : 0;
  return size() * (kEntityBytes + name_bytes) + 4 * population_.data_bytes();
}

bool World::SaveSoon() {
  const std::lock_guard lock(roster_.mutex());
  return roster_.journal().Flush();
}

absl::Time World::UnstoredSince() const {
  const std::lock_guard lock(roster_.mutex());
  return roster_.journal().unstored_since();
}

std::vector<LinkId> World::TakeAwake() {
  const std::lock_guard lock(roster_.mutex());
  return roster_.TakeAwake();
}

std::optional<Owner> World::Recipient(std::string_view name) const {
  const std::lock_guard lock(roster_.mutex());
  return roster_.Recipient(name);
}

// With an `order`, the rows go through the later changes.
void World::ApplyRows(const Group& group, RowRange rows, std::optional<Owner> to,
                      std::optional<uint64_t> order, Edit& edit) {
  const auto apply = [&](RowRange run) {
    const std::shared_lock passing(population_.gate());
    if (const auto* put = std::get_if<Put>(&group)) population_.Apply(*put, run, edit);
    if (const auto* remove = std::get_if<Remove>(&group)) population_.Apply(*remove, run, edit);
    if (std::holds_alternative<Handover>(group)) population_.HandOver(IdsOf(group), run, to, edit);
  };
  if (!order) return apply(rows);
  later_changes_.Apply(group, rows, *order, edit.outcome, apply);
}

World::Settlement World::Publish(const ClosedTick& closed, absl::Time now) {
  std::vector<Edit> edits = ApplyTick(
      closed.contributions, [&](std::string_view name) { return Recipient(name); }, now,
      population_, upkeep_);
  std::ranges::move(ApplyLapses(now), std::back_inserter(edits));
  Budget budget = Budget::Unlimited();
  upkeep_.Run(now, budget);

  std::shared_ptr<const Snapshot> snapshot = SnapshotOfTick(population_);
  const Tick tick = {closed.number, Checksum(snapshot->table()), closed.stragglers};
  // Before the acks, since a query sent after one must see the tick.
  if (!saved()) timeline_->Publish(tick, snapshot);
  std::unique_lock lock(roster_.mutex());
  Announce(tick, closed, std::move(edits));
  if (!saved()) return {.published = true};
  unpublished_ = {tick, std::move(snapshot)};
  roster_.journal().NoteChange(now);
  RosterState roster = roster_.BeginSave();
  lock.unlock();
  return {.save = FinishSave(std::move(roster), tick)};
}

// Needs the roster's mutex. `edits` has one for each contribution, and then those of lapses.
void World::Announce(const Tick& tick, const ClosedTick& closed, std::vector<Edit> edits) {
  const auto published = std::make_shared<const Tick>(tick);
  // First, so that whoever has heard of the tick knows what it owns in it.
  for (Edit& edit : edits) roster_.PostTransfers(edit);
  roster_.PostWaitingTransfers();
  for (size_t part = 0; part < closed.contributions.size(); ++part) {
    const Contribution& contribution = closed.contributions[part];
    Writer& writer = *contribution.writer;
    const uint64_t sequence =
        contribution.generation == writer.generation ? contribution.sequence : 0;
    writer.marks.applied = std::max(writer.marks.applied, sequence);
    const auto notice = std::make_shared<Notice>(Notice{.outcome_sequence = sequence,
                                                        .outcome = std::move(edits[part].outcome),
                                                        .published = published});
    if (writer.worker) writer.latest_tick = notice;
    roster_.PostOnceStored(contribution.writer, notice);
  }
}

std::vector<Edit> World::ApplyLapses(absl::Time now) {
  std::unique_lock lock(roster_.mutex());
  const std::vector<Lapse> lapses = roster_.TakeLapses();
  if (!lapses.empty()) roster_.journal().NoteChange(now);
  std::optional<uint64_t> order;
  if (!lapses.empty() && !roster_.recovery().empty()) order = roster_.NewOrder();
  lock.unlock();

  std::vector<Edit> edits;
  for (const Lapse& lapse : lapses) {
    Edit& edit = edits.emplace_back(Edit{.author = lapse.owner, .now = now});
    const auto apply = [&](const Group& group, Owner to) {
      InSlices(IdsOf(group).size(),
               [&](RowRange rows) { ApplyRows(group, rows, to, order, edit); });
    };
    // An entity that it was given twice goes back to the last who gave it.
    for (size_t index = lapse.gifts.size(); index-- > 0;) {
      const Notice& gift = *lapse.gifts[index];
      lock.lock();
      const bool returns = roster_.CanReceive(gift.giver);
      lock.unlock();
      if (returns) apply(Handover{gift.gained.AsColumn()}, gift.giver);
    }
    const IdList owned = population_.ListOwned(lapse.owner);
    apply(lapse.lease.removes ? Group(Remove{owned.AsColumn()}) : Handover{owned.AsColumn()},
          kNobody);
  }
  return edits;
}

void World::SettleLapses(absl::Time now) {
  for (Edit& edit : ApplyLapses(now)) {
    const std::lock_guard lock(roster_.mutex());
    roster_.PostTransfers(edit);
  }
}

void World::TrimLaterChanges(absl::Time now) {
  // Beyond each part of each entity, only the ids removed can pile up.
  constexpr size_t kMostRemoved = 1'000'000;
  const size_t count = later_changes_.size();
  std::unique_lock lock(roster_.mutex());
  if (count > 4 * size() + kMostRemoved) roster_.DismissLateWriters(now);
  if (count == 0 || !roster_.recovery().empty()) return;
  lock.unlock();
  later_changes_.Clear();
}

}  // namespace nearfield::server
