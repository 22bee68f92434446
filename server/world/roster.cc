#include "server/world/roster.h"

#include <algorithm>

#include "server/world/checks.h"

namespace nearfield::server {

Roster::Roster(const WorldSettings& settings, const Population& population, uint64_t seed)
    : population_(population), generations_(seed >> 2) {
  if (settings.stepped()) barrier_.emplace(settings);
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

absl::Status Roster::CheckFresh(const Opening& opening, const Writer* known) const {
  NEARFIELD_TRY(CheckValue("lease_seconds", opening.lease.seconds, kSecondsRange));
  if (!opening.worker) return absl::OkStatus();
  if (barrier_) return barrier_->CheckRoom(known);
  return Invalid("the world is not stepped, so it has no workers; create it with --stepped");
}

absl::StatusOr<std::shared_ptr<Writer>> Roster::Claim(const Opening& opening, LinkId link) {
  if (opening.name.empty()) return std::make_shared<Writer>(Writer{.link = link});
  const Writer* known = Find(opening.name);
  if (opening.generation == 0) {
    NEARFIELD_TRY(CheckFresh(opening, known));
  } else if (known == nullptr || known->generation != opening.generation) {
    const char* cause = known == nullptr ? "it closed, or was away too long"
                        : known->lapsed  ? "its lease lapsed"
                                         : "it closed, lost its place or was opened again";
    return absl::AbortedError(
        Text("writer ", Quoted(opening.name), " cannot resume, since ", cause, "; open it afresh"));
  } else if (opening.heard > known->mailbox.posted()) {
    return Invalid("heard is ", opening.heard, ", but the last notice was ",
                   known->mailbox.posted());
  }
  if (known == nullptr) {
    const auto added = std::make_shared<Writer>(Writer{opening.name, ++owners_});
    by_name_.emplace(added->name, added);
    by_owner_.emplace(added->owner, added.get());
  }
  const std::shared_ptr<Writer> writer = by_name_.at(opening.name);
  Wake(std::exchange(writer->link, link));
  Schedule(*writer, absl::InfiniteFuture());
  if (opening.generation != 0) return writer;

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
  writer.mailbox.Post(std::move(notice), writer.marks);
  Wake(writer.link);
}

void Roster::PostTransfers(Edit& edit) {
  const auto post = [&](Owner owner, Notice notice) {
    const auto found = by_owner_.find(owner);
    if (found != by_owner_.end()) Post(*found->second, std::make_shared<Notice>(std::move(notice)));
  };
  for (auto& [owner, ids] : std::exchange(edit.gained, {})) post(owner, {.gained = std::move(ids)});
  for (auto& [owner, ids] : std::exchange(edit.lost, {})) post(owner, {.lost = std::move(ids)});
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
