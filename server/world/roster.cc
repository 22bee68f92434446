#include "server/world/roster.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "server/world/checks.h"

namespace nearfield::server {

absl::Status OpenedAgain(std::string_view name) {
  return absl::AbortedError(
      Text("writer ", Quoted(name), " was opened again elsewhere; stop writing under that name"));
}

Roster::Roster(const WorldSettings& settings, const Population& population, uint64_t incarnation,
               std::optional<absl::Duration> save_interval)
    : population_(population), journal_(save_interval), generations_(GenerationBase(incarnation)) {
  if (settings.stepped()) barrier_.emplace(settings);
}

void Roster::Restore(const RosterState& state, uint64_t published_tick, absl::Time now) {
  owners_ = state.owners;
  generations_ = state.generations;
  lapses_ = {state.lapses.begin(), state.lapses.end()};
  if (barrier_) barrier_->Restore({state.barrier.places}, published_tick);
  for (const Writer& saved : state.writers) {
    const auto writer = std::make_shared<Writer>(saved);
    by_name_.emplace(writer->name, writer);
    by_owner_.emplace(writer->owner, writer);
    writer->last_commit = std::min(writer->last_commit, published_tick);
    if (std::exchange(writer->worker, false)) barrier_->Join(writer);
    Release(*writer, /*closed=*/false, now);
  }
  if (barrier_) barrier_->Restore(state.barrier, published_tick);
}

RosterState Roster::BeginSave() {
  saving_transfers_ = waiting_transfers_;
  PostWaitingTransfers();
  for (const auto& writer : std::exchange(holding_, {})) writer->mailbox.BeginSave();
  journal_.Begin();
  RosterState state = {{}, {lapses_.begin(), lapses_.end()}, owners_, generations_};
  if (barrier_) state.barrier = barrier_->state();
  state.writers.reserve(by_name_.size());
  for (const auto& [name, writer] : by_name_) {
    state.writers.push_back({.name = writer->name,
                             .owner = writer->owner,
                             .generation = writer->generation,
                             .lease = writer->lease,
                             .marks = writer->marks,
                             .mailbox = writer->mailbox,
                             .lapsed = writer->lapsed,
                             .worker = writer->worker,
                             .last_commit = writer->last_commit,
                             .latest_tick = writer->latest_tick});
  }
  return state;
}

void Roster::EndSave() {
  saving_transfers_.clear();
  for (const LinkId link : journal_.End()) Wake(link);
}

void Roster::FailSave(const absl::Status& why) {
  // However long this lasts, streams that have come and gone must not pile up.
  std::erase_if(holding_,
                [](const auto& writer) { return writer->name.empty() && writer->link == 0; });
  for (const LinkId link : journal_.Fail(why)) Wake(link);
}

Writer* Roster::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second.get();
}

std::optional<Owner> Roster::Recipient(std::string_view name) const {
  if (name.empty()) return kNobody;
  const Writer* writer = Find(name);
  if (writer == nullptr || writer->lapsed) return std::nullopt;
  return writer->owner;
}

absl::Status Roster::CheckFresh(const Opening& opening, const Writer* known, LinkId link) const {
  // This may be the stream that a writer gave up on, before the one that it has now.
  if (known != nullptr && known->opener > link) return OpenedAgain(opening.name);
  NEARFIELD_TRY(CheckValue("lease_seconds", opening.lease.seconds, kSecondsRange));
  if (!opening.worker) return absl::OkStatus();
  if (barrier_) return barrier_->CheckRoom(known);
  return Invalid("the world is not stepped, so it has no workers; create it with --stepped");
}

absl::StatusOr<std::shared_ptr<Writer>> Roster::Claim(const Opening& opening, LinkId link) {
  if (opening.name.empty()) return std::make_shared<Writer>(Writer{.link = link});
  Writer* known = Find(opening.name);
  if (opening.generation == 0) {
    NEARFIELD_TRY(CheckFresh(opening, known, link));
  } else if (known == nullptr || known->generation != opening.generation) {
    const char* cause = known == nullptr ? "it closed, or was away too long"
                        : known->lapsed  ? "its lease lapsed"
                                         : "it closed, lost its place or was opened again";
    return absl::AbortedError(
        Text("writer ", Quoted(opening.name), " cannot resume, since ", cause, "; open it afresh"));
  } else if (!known->mailbox.Resume(opening.heard)) {
    return Invalid("heard is ", opening.heard, ", but the last notice was ",
                   known->mailbox.posted());
  }
  if (known == nullptr) {
    const auto added = std::make_shared<Writer>(Writer{opening.name, ++owners_});
    by_name_.emplace(added->name, added);
    by_owner_.emplace(added->owner, added);
  }
  const std::shared_ptr<Writer> writer = by_name_.at(opening.name);
  Wake(std::exchange(writer->link, link));
  Schedule(*writer, absl::InfiniteFuture());
  if (opening.generation != 0) return writer;

  writer->opener = link;
  writer->generation = 0;
  writer->lease = opening.lease;
  writer->lapsed = false;
  lapses_.erase(writer->owner);
  Barrier::Discard(*writer);
  if (opening.worker) {
    barrier_->Join(writer);
  } else if (barrier_) {
    barrier_->Leave(*writer);
  }
  return writer;
}

void Roster::BeginGeneration(Writer& writer) {
  writer.generation = ++generations_;
  writer.marks = {};
  writer.mailbox = {};
  // A worker that died just then has no other way to learn what its last tick came to.
  if (writer.worker && writer.latest_tick) {
    const Notice& latest = *writer.latest_tick;
    Post(writer, std::make_shared<Notice>(
                     Notice{.outcome = latest.outcome, .published = latest.published}));
  }
}

void Roster::Release(Writer& writer, bool closed, absl::Time now) {
  writer.link = 0;
  if (writer.name.empty()) return;
  writer.away_since = now;
  if (closed) {
    writer.generation = 0;
    writer.mailbox = {};
    if (barrier_) barrier_->Leave(writer);
  }
  const double lease = writer.lease.seconds;
  Schedule(writer, closed
                       ? now
                       : now + (lease > 0 ? std::min(absl::Seconds(lease), kLongAway) : kLongAway));
}

void Roster::Post(Writer& writer, std::shared_ptr<const Notice> notice) {
  if (writer.generation == 0) return;
  if (writer.link == 0) writer.mailbox.MakeRoomWhileAway(*notice);
  writer.mailbox.Post(std::move(notice), writer.marks);
  Wake(writer.link);
}

void Roster::PostOnceStored(const std::shared_ptr<Writer>& writer,
                            std::shared_ptr<const Notice> notice) {
  if (journal_.enabled()) {
    journal_.Include(writer);
    writer->mailbox.Hold();
    holding_.insert(writer);
  }
  Post(*writer, std::move(notice));
}

void Roster::PostTransfers(Edit& edit) {
  for (auto& [owner, ids] : std::exchange(edit.gained, {})) {
    waiting_transfers_.emplace_back(owner,
                                    std::make_shared<Notice>(Notice{.gained = std::move(ids)}));
  }
  for (auto& [owner, ids] : std::exchange(edit.lost, {})) {
    waiting_transfers_.emplace_back(owner,
                                    std::make_shared<Notice>(Notice{.lost = std::move(ids)}));
  }
  if (!journal_.enabled()) return PostWaitingTransfers();
  if (!waiting_transfers_.empty()) journal_.SaveSoon();
}

// They get their numbers only as a save begins, so that they have the same ones after a crash.
void Roster::PostWaitingTransfers() {
  for (auto& [owner, notice] : std::exchange(waiting_transfers_, {})) {
    const auto found = by_owner_.find(owner);
    if (found != by_owner_.end()) PostOnceStored(found->second, std::move(notice));
  }
}

bool Roster::AwaitsHandover(const Writer& writer, const Batch& batch) const {
  absl::flat_hash_set<Id> gained;
  for (const Transfers* transfers : {&waiting_transfers_, &saving_transfers_}) {
    for (const auto& [owner, notice] : *transfers) {
      if (owner != writer.owner) continue;
      for (size_t row = 0; row < notice->gained.size(); ++row) gained.insert(notice->gained[row]);
    }
  }
  return !gained.empty() && std::ranges::any_of(batch.groups, [&](const Group& group) {
    const IdColumn& ids = IdsOf(group);
    for (size_t row = 0; row < ids.size(); ++row) {
      if (gained.contains(ids[row])) return true;
    }
    return false;
  });
}

void Roster::Wake(LinkId link) {
  if (link != 0 && (awake_.empty() || awake_.back() != link)) awake_.push_back(link);
}

absl::Time Roster::ReviewDue() const {
  return reviews_.empty() ? absl::InfiniteFuture() : reviews_.begin()->first;
}

void Roster::Review(absl::Time now) {
  while (ReviewDue() <= now) Review(*reviews_.begin()->second, now);
}

void Roster::Review(Writer& writer, absl::Time now) {
  if (writer.running) return Schedule(writer, now + absl::Milliseconds(1));
  const absl::Time lapse_at = writer.lease.seconds == 0 || writer.lapsed
                                  ? absl::InfiniteFuture()
                                  : writer.away_since + absl::Seconds(writer.lease.seconds);
  if (lapse_at <= now) {
    writer.lapsed = true;
    writer.generation = 0;
    writer.mailbox = {};
    if (barrier_) barrier_->Leave(writer);
    lapses_.insert(writer.owner);
    journal_.NoteChange(now);
  }
  const bool closed = writer.generation == 0 && !writer.lapsed;
  const bool forgettable = closed || now >= writer.away_since + kLongAway;
  const bool needed = writer.worker || lapses_.contains(writer.owner) ||
                      population_.OwnedBy(writer.owner) > 0 ||
                      (barrier_ && barrier_->Holds(writer));
  if (!forgettable || needed) {
    return Schedule(writer,
                    std::min(now + kLongAway, writer.lapsed ? absl::InfiniteFuture() : lapse_at));
  }
  Schedule(writer, absl::InfiniteFuture());
  journal_.NoteChange(now);
  by_owner_.erase(writer.owner);
  by_name_.erase(by_name_.find(writer.name));
}

std::vector<std::pair<Owner, Lease>> Roster::TakeLapses() {
  std::vector<std::pair<Owner, Lease>> lapses;
  for (const Owner owner : std::exchange(lapses_, {}))
    lapses.emplace_back(owner, by_owner_.at(owner)->lease);
  return lapses;
}

void Roster::Schedule(Writer& writer, absl::Time time) {
  reviews_.erase({writer.review_at, &writer});
  writer.review_at = time;
  if (time != absl::InfiniteFuture()) reviews_.emplace(time, &writer);
}

}  // namespace nearfield::server
