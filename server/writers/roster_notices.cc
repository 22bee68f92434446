// The part of the Roster that posts notices to its writers, and decides when they may hear them.

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "server/writers/roster.h"

namespace nearfield::server {
namespace {

// `notice`, with a charge that ends when the last user has let go of it.
std::shared_ptr<const Notice> Charged(std::shared_ptr<const Notice> notice, MemoryQuota& quota) {
  const auto both = std::make_shared<std::pair<std::shared_ptr<const Notice>, Charge>>(
      std::move(notice), Charge(quota));
  both->second.Impose(both->first->bytes());
  return {both, both->first.get()};
}

}  // namespace

void Roster::ChargeNotices(Writer& writer) const {
  const auto charge = [&](auto& notice) { notice = Charged(notice, *quotas_.notices); };
  writer.mailbox.ReplaceNotices(charge);
  if (writer.latest_tick) charge(writer.latest_tick);
}

std::shared_ptr<const Notice> Roster::NewNotice(Notice notice) const {
  return Charged(std::make_shared<Notice>(std::move(notice)), *quotas_.notices);
}

void Roster::Post(Writer& writer, std::shared_ptr<const Notice> notice) {
  if (writer.generation != 0) {
    if (writer.link == 0) writer.mailbox.MakeRoomWhileAway(*notice);
    writer.mailbox.Post(notice, writer.marks);
    Wake(writer.link);
  }
  if (notice->has_messages() || (notice->giver != kNobody && writer.lease.seconds > 0)) {
    writer.mailbox.AddGift({writer.mailbox.posted(), std::move(notice)});
  }
}

void Roster::PostOnceStored(const std::shared_ptr<Writer>& writer,
                            std::shared_ptr<const Notice> notice) {
  if (saves_.enabled()) {
    saves_.Include(writer);
    writer->mailbox.Hold();
    holding_.insert(writer);
  }
  Post(*writer, std::move(notice));
}

void Roster::PostTransfers(Edit& edit) {
  for (auto& [owner, ids] : std::exchange(edit.gained, {}))
    PostSoon(owner, {.gained = std::move(ids), .giver = edit.author});
  for (auto& [owner, ids] : std::exchange(edit.lost, {})) PostSoon(owner, {.lost = std::move(ids)});
}

void Roster::PostSoon(Owner owner, Notice notice) {
  waiting_transfers_.emplace_back(owner, NewNotice(std::move(notice)));
  saves_.enabled() ? void(saves_.SaveSoon()) : PostWaitingTransfers();
}

// They get their numbers only as a save begins, so that they have the same ones after a crash.
void Roster::PostWaitingTransfers() {
  for (auto& [owner, notice] : std::exchange(waiting_transfers_, {})) {
    const auto found = by_owner_.find(owner);
    if (found != by_owner_.end()) PostOnceStored(found->second, std::move(notice));
  }
  while (!waiting_messages_.empty()) {
    const auto found = by_owner_.find(waiting_messages_.begin()->first);
    std::shared_ptr<const Notice> notice = TakeWaitingMessages(waiting_messages_.begin()->first);
    if (found != by_owner_.end() && TakesMessages(*found->second)) {
      PostOnceStored(found->second, std::move(notice));
    } else {
      Return(notice->messages);
    }
  }
  // Those that were returned are told by the same save.
  if (!waiting_transfers_.empty()) PostWaitingTransfers();
}

void Roster::Confirm(Writer& writer, uint64_t heard, absl::Time now) {
  const size_t unheard = writer.mailbox.message_bytes();
  writer.mailbox.Forget(heard);
  // Or after a crash they would go to whoever next opens the name.
  if (writer.mailbox.message_bytes() != unheard) saves_.NoteChange(now);
}

// One that has lapsed keeps them for whoever gets its entities.
bool Roster::TakesMessages(const Writer& writer) const {
  return writer.generation != 0 || writer.link != 0 || lapses_.contains(writer.owner);
}

bool Roster::AddMessage(Owner owner, Id id, std::string_view data, std::string_view sender) {
  const auto found = by_owner_.find(owner);
  if (found == by_owner_.end() || !TakesMessages(*found->second)) return false;
  const auto waiting = waiting_messages_.find(owner);
  const size_t unheard = found->second->mailbox.message_bytes() +
                         (waiting == waiting_messages_.end() ? 0 : waiting->second.bytes());
  const size_t bytes = Messages::BytesOf(id, data, sender);
  if (unheard + bytes > Mailbox::kMostMessageBytes ||
      !messages_charge_.Resize(messages_charge_.bytes() + bytes).ok())
    return false;
  waiting_messages_[owner].Add(id, data, sender);
  return true;
}

void Roster::SendOffMessages() {
  if (!waiting_messages_.empty())
    saves_.enabled() ? void(saves_.SaveSoon()) : PostWaitingTransfers();
}

std::shared_ptr<const Notice> Roster::TakeWaitingMessages(Owner owner) {
  Messages messages = std::move(waiting_messages_.extract(owner).mapped());
  messages_charge_.Impose(messages_charge_.bytes() - messages.bytes());
  return NewNotice({.messages = std::move(messages)});
}

void Roster::Return(const Messages& messages) {
  std::map<Owner, Outcome> outcomes;
  for (size_t row = 0; row < messages.size(); ++row) {
    if (const Writer* sender = Find(messages.senders[row]))
      outcomes[sender->owner].undelivered.Add(messages.ids[row]);
  }
  for (auto& [owner, outcome] : outcomes) PostSoon(owner, {.outcome = std::move(outcome)});
}

void Roster::ReturnMessages(Writer& writer) {
  for (const Mailbox::Gift& unheard : writer.mailbox.TakeMessages())
    Return(unheard.notice->messages);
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

}  // namespace nearfield::server
