#include "server/world/writer_link.h"

#include <algorithm>
#include <mutex>
#include <variant>

#include "server/world/checks.h"

namespace nearfield::server {
namespace {

// In the units of Budget.
constexpr size_t kRowCost = 50;
constexpr size_t kMessageCost = 500;

// A writer spends up to this many times its own work on upkeep that cannot wait.
constexpr size_t kHelpFactor = 8;

bool PassesOwnership(const Group& group) {
  const auto* remove = std::get_if<Remove>(&group);
  return remove != nullptr ? remove->force : std::holds_alternative<Handover>(group);
}

}  // namespace

WriterLink::WriterLink(std::shared_ptr<World> world, Opening opening, size_t max_tick_bytes)
    : world_(std::move(world)),
      roster_(world_->roster_),
      opening_(std::move(opening)),
      max_tick_bytes_(max_tick_bytes),
      last_notice_(opening_.generation == 0 ? 0 : opening_.heard) {
  const std::lock_guard lock(roster_.mutex());
  id_ = roster_.NewLink();
}

WriterLink::State WriterLink::Advance(absl::Time now, Budget& budget) {
  while (!end_) {
    if (budget.spent()) return State::kWorking;
    budget.Spend(kMessageCost);
    if (running()) {
      Run(now, budget);
    } else if (last_save_) {
      if (!FinishEnd()) break;
    } else if (!(generation_ == 0 ? Open(now, budget) : opened_ ? FinishOpen() : Admit(now))) {
      break;
    }
  }
  return end_ ? State::kEnded : State::kWaiting;
}

void WriterLink::AwaitMessage(absl::Time now) {
  if (opening_.heartbeat_seconds == 0 || generation_ == 0 || opened_) return;
  const std::lock_guard lock(roster_.mutex());
  if (writer_->link != id_) return;
  roster_.ExpectMessageBy(*writer_, now + absl::Seconds(opening_.heartbeat_seconds));
}

void WriterLink::OnMessage() {
  if (opening_.heartbeat_seconds == 0 || generation_ == 0) return;
  const std::lock_guard lock(roster_.mutex());
  if (writer_->link == id_) writer_->away_since = absl::InfiniteFuture();
}

void WriterLink::EndOnceStored() {
  const std::lock_guard lock(roster_.mutex());
  last_save_ = roster_.journal().SaveSoon();
}

void WriterLink::Disconnect(absl::Time now) {
  const std::lock_guard lock(roster_.mutex());
  if (writer_ && writer_->link == id_) roster_.Release(*writer_, /*closed=*/false, now);
}

bool WriterLink::Open(absl::Time now, Budget& budget) {
  std::unique_lock owning(world_->ownership_, std::defer_lock);
  std::unique_lock lock(roster_.mutex());
  if (roster_.Find(opening_.name) != nullptr) {
    // A name with a past waits for any publication or lapse, and may have many entities to list.
    if (budget.strict()) {
      budget.Exhaust();
      return true;
    }
    lock.unlock();
    owning.lock();
    lock.lock();
  }
  if (!writer_) {
    // Notices posted since a restart get their numbers for good now, and those must be stored too.
    const Writer* known = roster_.Find(opening_.name);
    if (known != nullptr && known->mailbox.told_before_loading() < known->mailbox.posted()) {
      opening_save_ = roster_.journal().SaveSoon();
    }
    absl::StatusOr<std::shared_ptr<Writer>> claimed = roster_.Claim(opening_, id_, now);
    if (!claimed.ok()) end_ = claimed.status();
    writer_ = std::move(claimed).value_or(nullptr);
  } else if (absl::Status fenced = CheckNotFenced(); !fenced.ok()) {
    end_ = std::move(fenced);
  }
  if (end_ || writer_->running) return false;

  const bool fresh = opening_.generation == 0;
  if (fresh) roster_.BeginGeneration(*writer_);
  generation_ = writer_->generation;
  if (opening_.name.empty()) return true;

  opened_ = {generation_};
  if (fresh) {
    opening_save_ = roster_.journal().SaveSoon();
  } else {
    writer_->mailbox.Forget(last_notice_);
    DeclareResends(now);
  }
  // Before it is acked anything, the store must say that a reload is to wait for it.
  if (keeps_orders() && writer_->awaited_from == 0) {
    writer_->awaited_from = roster_.journal().SaveSoon();
  }
  opening_save_ = std::max(opening_save_, writer_->awaited_from);
  lock.unlock();
  if (fresh) opened_->owned = world_->population_.ListOwned(writer_->owner);
  return true;
}

bool WriterLink::keeps_orders() const {
  return !opening_.name.empty() && world_->saved() && roster_.barrier() == nullptr;
}

void WriterLink::DeclareResends(absl::Time now) {
  std::vector<uint64_t> orders;
  for (size_t index = writer_->marks.received - opening_.stored; index < opening_.orders.size();
       ++index) {
    orders.push_back(std::min(opening_.orders[index], roster_.first_order() - 1));
  }
  roster_.recovery().Resume(*writer_, orders, now);
}

bool WriterLink::FinishOpen() {
  const std::lock_guard lock(roster_.mutex());
  if (absl::Status fenced = CheckNotFenced(); !fenced.ok()) {
    end_ = std::move(fenced);
    return false;
  }
  if (!roster_.journal().HasStored(opening_save_)) {
    if (opening_.generation == 0) return AwaitSave();
    // One that resumes has batches that would be lost if it gave up.
    roster_.journal().WakeAfterSave(id_);
    return false;
  }
  // Its marks would tell of a tick that is not yet published.
  if (writer_->mailbox.holding()) return false;
  Collect(/*always=*/false);
  if (const Barrier* barrier = roster_.barrier()) {
    opened_->open_tick = barrier->open_tick();
    opened_->committed = barrier->HasCommitted(*writer_);
  }
  Tell({.marks = WithStored(writer_->marks), .opened = std::exchange(opened_, std::nullopt)});
  awaited_ = told_.received - writer_->uncommitted.size();
  return true;
}

// For what cannot go on without a save. If saves are failing, the stream ends with the cause.
bool WriterLink::AwaitSave() {
  Journal& journal = roster_.journal();
  if (!journal.trouble().ok()) end_ = journal.trouble();
  journal.WakeAfterSave(id_);
  return false;
}

absl::Status WriterLink::CheckNotFenced() const {
  if (writer_->link == id_) return absl::OkStatus();
  const uint64_t own = generation_ != 0 ? generation_ : opening_.generation;
  if (own != 0 && writer_->generation == own) {
    return absl::UnavailableError(
        Text("writer ", Quoted(opening_.name), " resumed on another stream"));
  }
  if (writer_->opener > id_) return OpenedAgain(opening_.name);
  return GenerationOver(opening_.name, writer_.get());
}

bool WriterLink::Admit(absl::Time now) {
  std::unique_lock lock(roster_.mutex());
  absl::Status status = CheckNotFenced();
  if (status.ok()) {
    Collect(/*always=*/false);
    if (queue_.empty()) {
      // A stream with a name can wait for the disk, and resume. Any other had better be told.
      return wants_store_ && opening_.name.empty() && told_.stored < awaited_ && AwaitSave();
    }
    Submission& next = queue_.front();
    writer_->mailbox.Forget(std::min(next.heard, last_notice_));
    if (!next.has_batch() && next.close) return Close(now);
    if (next.sequence > writer_->marks.received && MustHoldBack(next.batch)) return false;
    status = Take(next, now);
  }
  if (!status.ok()) {
    end_ = status;
    return false;
  }
  if (running()) return true;
  AskToStore(queue_.front());
  Collect(/*always=*/true);
  lock.unlock();
  FinishSubmission();
  return true;
}

// A new batch waits while its writer's commit does, while a save takes its copy, for its turn after
// a reload, and until the handovers that it builds on are stored.
bool WriterLink::MustHoldBack(const Batch& batch) {
  if (const Barrier* barrier = roster_.barrier()) return barrier->HasCommitted(*writer_);
  if (roster_.journal().HoldsBack(id_) || roster_.recovery().HoldsBack(*writer_)) return true;
  if (writer_->orders.size() >= kMostUnstored) {
    roster_.journal().StoreSoon(writer_);
  } else if (!roster_.AwaitsHandover(*writer_, batch)) {
    return false;
  }
  roster_.journal().WakeAfterSave(id_);
  return true;
}

void WriterLink::AskToStore(const Submission& submission) {
  wants_store_ = submission.store_now;
  if (submission.store_now || submission.close) roster_.journal().StoreSoon(writer_);
}

bool WriterLink::Close(absl::Time now) {
  if (told_.stored < awaited_) {
    roster_.journal().StoreSoon(writer_);
    return AwaitSave();
  }
  Collect(/*always=*/true);
  // After a crash, ticks would wait for a worker that had been told that it had left.
  last_save_ = writer_->worker ? roster_.journal().SaveSoon() : 0;
  roster_.Release(*writer_, /*closed=*/true, now);
  return true;
}

bool WriterLink::FinishEnd() {
  const std::lock_guard lock(roster_.mutex());
  if (!roster_.journal().HasStored(*last_save_)) return AwaitSave();
  queue_.clear();
  end_ = absl::OkStatus();
  return false;
}

absl::Status WriterLink::CheckBatch(const Submission& submission) const {
  for (const Group& group : submission.batch.groups) {
    const auto* put = std::get_if<Put>(&group);
    const auto* handover = std::get_if<Handover>(&group);
    if (opening_.name.empty() && (handover != nullptr || (put != nullptr && put->own))) {
      return Invalid("only a named writer owns entities; open a stream under a name");
    }
  }
  if (const Barrier* barrier = roster_.barrier()) {
    return barrier->Check(*writer_, submission.batch, submission.commit_tick, max_tick_bytes_);
  }
  if (submission.commit_tick == 0) return absl::OkStatus();
  return Invalid("the world is not stepped, so it has no ticks to commit");
}

absl::Status WriterLink::Take(Submission& submission, absl::Time now) {
  Marks& marks = writer_->marks;
  const uint64_t sequence = submission.sequence;
  if (!submission.has_batch()) return absl::OkStatus();
  // A resumed stream may start with batches that came before.
  const bool resends = last_sequence_ == 0 && sequence != 0 && sequence <= marks.received;
  const uint64_t expected = (last_sequence_ == 0 ? marks.received : last_sequence_) + 1;
  if (sequence != expected && !resends) {
    const bool lost = opening_.generation != 0 && last_sequence_ == 0 && sequence > expected;
    return Invalid("expected batch ", expected, ", but got ", sequence,
                   lost ? "; if it was stored, the world has been restored from a backup" : "");
  }
  last_sequence_ = sequence;
  if (sequence <= marks.received) return absl::OkStatus();
  NEARFIELD_TRY(CheckBatch(submission));

  marks.received = sequence;
  if (!writer_->worker || submission.commit_tick != 0) awaited_ = sequence;
  Barrier* barrier = roster_.barrier();
  if (barrier == nullptr) {
    BeginBatch();
    return absl::OkStatus();
  }
  barrier->Hold(writer_, std::exchange(submission.batch, {}));
  if (submission.commit_tick != 0 && !barrier->Commit(writer_, submission.commit_tick, now)) {
    marks.applied = sequence;
    roster_.journal().StoreSoon(writer_);
    roster_.Post(*writer_, std::make_shared<Notice>(Notice{.missed_tick = submission.commit_tick}));
  }
  return absl::OkStatus();
}

void WriterLink::BeginBatch() {
  writer_->running = true;
  roster_.journal().BeginBatch();
  edit_.emplace().author = writer_->owner;
  const std::optional<uint64_t> first_had = roster_.recovery().NextOrder(*writer_);
  const uint64_t order = first_had ? *first_had : roster_.NewOrder();
  if (keeps_orders()) writer_->orders.push_back(order);
  noted_order_ = roster_.recovery().empty() ? std::nullopt : std::optional(order);
}

Marks WriterLink::WithStored(Marks marks) const {
  marks.stored =
      roster_.journal().enabled() ? std::min(writer_->marks.stored, marks.applied) : marks.applied;
  return marks;
}

void WriterLink::Tell(Ack ack) {
  const std::deque<uint64_t>& orders = writer_->orders;
  const uint64_t before_first = writer_->marks.received - orders.size();
  for (uint64_t last = std::max(told_.applied, before_first); last < ack.marks.applied; ++last) {
    ack.orders.push_back(orders[last - before_first]);
  }
  told_ = ack.marks;
  acks_.push_back(std::move(ack));
}

// Adds an ack for each new notice, and one for new marks. With `always`, it adds at least one.
void WriterLink::Collect(bool always) {
  Mailbox& mailbox = writer_->mailbox;
  while (const Mailbox::Letter* letter = mailbox.After(last_notice_)) {
    last_notice_ = letter->number;
    Tell({WithStored(letter->marks), last_notice_, letter->notice});
    always = false;
  }
  // With no name there is no resuming.
  if (opening_.name.empty()) mailbox.Forget(last_notice_);
  Marks marks = writer_->marks;
  if (mailbox.holding()) marks.applied = told_.applied;
  marks = WithStored(marks);
  if (!opened_ && (always || marks != told_)) Tell({marks});
}

void WriterLink::Run(absl::Time now, Budget& budget) {
  const std::vector<Group>& groups = queue_.front().batch.groups;
  edit_->now = now;
  while (group_ < groups.size()) {
    if (budget.spent()) return;
    const size_t work = (ApplySome(groups[group_]) + 1) * kRowCost;
    budget.Spend(work);
    if (budget.strict()) continue;
    Budget help(work * kHelpFactor);
    world_->upkeep_.Help(now, help);
    if (help.spent()) budget.Spend(work * kHelpFactor);
  }
  FinishBatch();
}

// Returns how many rows it applied.
size_t WriterLink::ApplySome(const Group& group) {
  const size_t size = IdsOf(group).size();
  const RowRange rows = {row_, std::min(size, row_ + Population::kMostRows)};
  row_ = rows.last == size ? 0 : rows.last;
  if (row_ == 0) ++group_;

  std::unique_lock owning(world_->ownership_, std::defer_lock);
  if (PassesOwnership(group)) owning.lock();
  const auto* handover = std::get_if<Handover>(&group);
  const std::optional<Owner> to =
      handover != nullptr ? world_->Recipient(handover->to) : std::nullopt;
  world_->ApplyRows(group, rows, to, noted_order_, *edit_);
  if (owning) {
    const std::lock_guard lock(roster_.mutex());
    roster_.PostTransfers(*edit_);
  }
  return rows.size();
}

void WriterLink::FinishBatch() {
  {
    const std::lock_guard lock(roster_.mutex());
    writer_->running = false;
    writer_->marks.applied = queue_.front().sequence;
    roster_.journal().EndBatch(writer_, edit_->now);
    roster_.recovery().EndBatch(*writer_, edit_->now);
    if (!edit_->outcome.empty()) PostOutcome(queue_.front());
    AskToStore(queue_.front());
    // A stream that has taken the name meanwhile is waiting for this.
    if (writer_->link != id_) roster_.Wake(writer_->link);
    Collect(/*always=*/true);
  }
  edit_.reset();
  group_ = 0;
  FinishSubmission();
}

// Needs the roster's mutex. Were a removal told and then lost in a crash, another writer could be
// told that it had removed the same entity.
void WriterLink::PostOutcome(Submission& submission) {
  const bool held = !edit_->outcome.removed.empty() && !submission.tell_at_once;
  auto notice = std::make_shared<Notice>(Notice{submission.sequence, std::move(edit_->outcome)});
  if (!held) return writer_->mailbox.Post(std::move(notice), writer_->marks);
  submission.store_now = true;
  roster_.PostOnceStored(writer_, std::move(notice));
}

// A close that came with a batch is dealt with like one that came after it.
void WriterLink::FinishSubmission() {
  if (queue_.front().close) {
    queue_.front() = {.close = true};
  } else {
    queue_.pop_front();
  }
}

}  // namespace nearfield::server
