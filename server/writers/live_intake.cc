#include "server/writers/live_intake.h"

#include <algorithm>
#include <utility>

#include "server/limits/checks.h"
#include "server/writers/courier.h"

namespace nearfield::server {
namespace {

// Even in a server that is full, a writer is not given up for the sake of so few later changes.
constexpr size_t kFewBytes = size_t{2} << 20;

absl::Status NoRoomForLateWriters() {
  return absl::ResourceExhaustedError(
      "the writer was late after a crash, and the server had no room to keep track of what changed "
      "meanwhile (--max-memory); open it afresh, and put its entities again");
}

}  // namespace

void LiveIntake::OnRestored(absl::Time now) {
  for (const auto& [name, writer] : roster().writers()) {
    if (writer->awaited || writer->late) roster().recovery().Add(*writer, !writer->awaited);
  }
  TrimLaterChanges(now);
  // These were stored, so they are no later than any batch that is to be resent.
  SettleLapses(now, /*noted=*/false);
  recovering_ = roster().recovery().waiting();
  if (recovering_) upkeep().PutOffExpiry(absl::InfiniteFuture());
  // Otherwise nobody should see what expired while the server was down.
  WorkBudget budget = WorkBudget::Unlimited();
  upkeep().Run(now, budget);
}

uint64_t LiveIntake::OnOpen(Writer& writer, const Opening& opening, absl::Time now) {
  std::vector<uint64_t> resent;
  for (size_t index = writer.marks.received - opening.stored; index < opening.orders.size();
       ++index) {
    resent.push_back(std::min(opening.orders[index], roster().first_order() - 1));
  }
  roster().recovery().Resume(writer, resent, now);
  // Before it is acked anything, the store must say that a reload is to wait for it.
  if (writer.awaited_from == 0) writer.awaited_from = roster().saves().SaveSoon();
  writer.awaits_save = true;
  return writer.awaited_from;
}

void LiveIntake::OnOpened(Writer& writer, Opened& /*opened*/, absl::Time now) {
  writer.awaits_save = false;
  roster().recovery().OnReady(writer, now);
}

// A batch waits while a save takes its copy, for its turn after a reload, until the handovers
// that it builds on are stored, and while data and removals come faster than the store takes them.
bool LiveIntake::HoldsBack(const std::shared_ptr<Writer>& writer, const Batch& batch) {
  SaveSchedule& saves = roster().saves();
  if (saves.HoldsBack(writer->link) || roster().recovery().HoldsBack(*writer)) return true;
  const size_t data = population().unsaved_data_bytes() + population().removed().bytes();
  if (data > Population::kMostUnsavedData / 2) saves.SaveSoon();
  const bool outruns_store =
      data > Population::kMostUnsavedData && saves.saving() && saves.trouble().ok();
  if (writer->orders.size() >= kMostUnstored) {
    saves.StoreSoon(writer);
  } else if (!outruns_store && !roster().AwaitsHandover(*writer, batch)) {
    return false;
  }
  writer->awaits_save = true;
  saves.WakeAfterSave(writer->link);
  return true;
}

absl::Status LiveIntake::Check(const Writer& /*writer*/, const Submission& submission,
                               size_t /*max_tick_bytes*/) const {
  if (submission.commit_tick == 0) return absl::OkStatus();
  return Invalid("the world is not stepped, so it has no ticks to commit");
}

std::optional<RunningBatch> LiveIntake::Take(const std::shared_ptr<Writer>& writer,
                                             Submission& submission, absl::Time now) {
  writer->awaits_save = false;
  const Recovery& recovery = roster().recovery();
  const std::optional<uint64_t> first_had = recovery.NextOrder(*writer);
  const uint64_t order = first_had ? *first_had : roster().NewOrder();
  if (!writer->name.empty() && roster().saves().enabled())
    writer->orders.insert(writer->orders.end(), submission.pieces, order);
  if (recovery.empty()) return RunningBatch(*this, writer, submission, {order});
  Ordering ordering = OrderingOf(order, LaterChanges::BytesToNote(submission.batch), now);
  if (!writer->dismissed.ok()) return std::nullopt;
  return RunningBatch(*this, writer, submission, std::move(ordering));
}

// Needs the roster's mutex. With no room to note the change, the late writers are given up. Those
// that are taking turns need no note of a batch, since theirs come after it.
Ordering LiveIntake::OrderingOf(uint64_t order, size_t bytes_to_note, absl::Time now) {
  Charge room(*roster().quotas().moves);
  if (later_changes_.bytes() + bytes_to_note <= kFewBytes || room.Resize(bytes_to_note).ok()) {
    return {order, &later_changes_, std::move(room)};
  }
  roster().DismissLateWriters(NoRoomForLateWriters(), now);
  return {order, roster().recovery().empty() ? nullptr : &later_changes_};
}

// A lapse takes effect once it is stored, or a crash could put it after batches that were acked
// later. It does not wait for a disk that is failing.
absl::Time LiveIntake::Due() const {
  const bool due = recovering_ ? !roster().recovery().waiting()
                   : turn_     ? turn_->granted()
                               : roster().HasLapses(/*once_stored=*/true);
  return due ? absl::InfinitePast() : absl::InfiniteFuture();
}

bool LiveIntake::Settle(absl::Time now) {
  // For the batches that were held back, which may keep entities alive.
  constexpr absl::Duration kTimeToCatchUp = absl::Seconds(1);
  std::unique_lock lock(roster().mutex());
  if (roster().Review(now)) roster().saves().SaveSoon();
  if (recovering_ && roster().recovery().waiting()) return false;
  if (std::exchange(recovering_, false)) upkeep().PutOffExpiry(now + kTimeToCatchUp);
  const bool noted = !roster().recovery().empty();
  lock.unlock();
  SettleLapses(now, noted);
  TrimLaterChanges(now);
  return false;
}

// With `noted`, they go through the later changes.
void LiveIntake::SettleLapses(absl::Time now, bool noted) {
  std::unique_lock lock(roster().mutex());
  if (!roster().HasLapses(/*once_stored=*/true)) return turn_.reset();
  if (!turn_) turn_.emplace(population().turns(), Turns::kChange);
  if (!turn_->granted()) return;
  const std::vector<Lapse> lapses = roster().TakeLapses(/*once_stored=*/true);
  roster().saves().NoteChange(now);
  Ordering ordering = {roster().NewOrder()};
  if (noted) {
    size_t removes = 0;
    for (const Lapse& lapse : lapses) {
      if (lapse.lease.removes) removes += population().CountOwned(lapse.owner);
    }
    const size_t id = population().ids().type() == IdType::kString ? kMaxIdBytes : sizeof(Word);
    ordering = OrderingOf(ordering.order, removes * LaterChanges::BytesToNote(id), now);
    // A lapse comes after the batches of those that are taking turns.
    if (!ordering.room) ordering.room.emplace(*roster().quotas().moves);
  }
  lock.unlock();

  std::vector<Edit> edits =
      ApplyLapses(lapses, now, [&](const Group& group, RowRange rows, Owner to, Edit& edit) {
        ordering.Apply(population(), group, rows, to, edit);
      });
  Courier courier(population());
  for (const Lapse& lapse : lapses) courier.Add(lapse);
  lock.lock();
  turn_.reset();
  for (Edit& edit : edits) roster().PostTransfers(edit);
  courier.Deliver(roster());
}

void LiveIntake::TrimLaterChanges(absl::Time now) {
  // Beyond each part of each entity, only the ids removed can pile up.
  constexpr size_t kMostRemoved = 1'000'000;
  const size_t count = later_changes_.size();
  std::unique_lock lock(roster().mutex());
  if (count >
      LaterChanges::PartsOfEntity(population().all_fields()) * population().size() + kMostRemoved) {
    roster().DismissLateWriters(absl::OkStatus(), now);
  }
  if (later_changes_.bytes() > kFewBytes && roster().quotas().moves->room() == 0) {
    roster().DismissLateWriters(NoRoomForLateWriters(), now);
  }
  if (count == 0 || !roster().recovery().empty()) return;
  lock.unlock();
  later_changes_.Clear();
}

}  // namespace nearfield::server
