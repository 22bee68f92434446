#include "server/writers/recovery.h"

namespace nearfield::server {

void Recovery::Add(Writer& writer, bool late) {
  resenders_.emplace(writer.owner, Resender{&writer});
  if (!late) absent_.insert(writer.owner);
}

void Recovery::Resume(Writer& writer, std::span<const uint64_t> orders, absl::Time now) {
  if (!Has(writer) || orders.empty()) return Remove(writer, now);
  if (!waiting() || (absent_.size() == 1 && absent_.contains(writer.owner))) StartWaiting(now);
  Resender& resender = resenders_.at(writer.owner);
  LeaveQueue(resender);
  resender.orders.assign(orders.begin(), orders.end());
  turns_.emplace(orders.front(), writer.owner);
}

void Recovery::OnReady(const Writer& writer, absl::Time now) {
  if (writer.owner == Next()) StartWaiting(now);
}

void Recovery::Remove(const Writer& writer, absl::Time now) {
  const auto found = resenders_.find(writer.owner);
  if (found == resenders_.end()) return;
  if (LeaveQueue(found->second) && absent_.empty()) StartWaiting(now);
  resenders_.erase(found);
}

bool Recovery::Awaits(const Writer& writer) const {
  const std::optional<uint64_t> order = NextOrder(writer);
  return order ? turns_.contains({*order, writer.owner}) : absent_.contains(writer.owner);
}

std::vector<Writer*> Recovery::LateWriters() const {
  std::vector<Writer*> late;
  for (const auto& [owner, resender] : resenders_) {
    if (!Awaits(*resender.writer)) late.push_back(resender.writer);
  }
  return late;
}

bool Recovery::HoldsBack(const Writer& writer) {
  if (!waiting() || (writer.owner != kNobody && writer.owner == Next())) return false;
  held_back_.insert(writer.link);
  return true;
}

std::vector<LinkId> Recovery::TakeReady() {
  if (!waiting()) {
    const std::set<LinkId> all = std::exchange(held_back_, {});
    return {all.begin(), all.end()};
  }
  if (Next() == kNobody) return {};
  const LinkId link = resenders_.at(Next()).writer->link;
  if (held_back_.erase(link) == 0) return {};
  return {link};
}

std::optional<uint64_t> Recovery::NextOrder(const Writer& writer) const {
  const auto found = resenders_.find(writer.owner);
  if (found == resenders_.end() || found->second.orders.empty()) return std::nullopt;
  return found->second.orders.front();
}

void Recovery::EndBatch(const Writer& writer, absl::Time now) {
  if (!NextOrder(writer)) return;
  Resender& resender = resenders_.at(writer.owner);
  if (resender.orders.size() == 1) return Remove(writer, now);
  LeaveQueue(resender);
  resender.orders.pop_front();
  turns_.emplace(resender.orders.front(), writer.owner);
  if (absent_.empty()) StartWaiting(now);
}

void Recovery::StopWaiting(absl::Time now) {
  if (Next() != kNobody) {
    const Writer& writer = *resenders_.at(Next()).writer;
    if (writer.link == 0 || !(writer.running || writer.awaits_save)) turns_.erase(turns_.begin());
  }
  absent_.clear();
  StartWaiting(now);
}

Owner Recovery::Next() const {
  return absent_.empty() && !turns_.empty() ? turns_.begin()->second : kNobody;
}

// Returns whether it was being waited for.
bool Recovery::LeaveQueue(const Resender& resender) {
  const Owner owner = resender.writer->owner;
  return (resender.orders.empty() ? absent_.erase(owner)
                                  : turns_.erase({resender.orders.front(), owner})) > 0;
}

}  // namespace nearfield::server
