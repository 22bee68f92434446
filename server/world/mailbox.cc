#include "server/world/mailbox.h"

#include <algorithm>
#include <utility>

namespace nearfield::server {
namespace {

size_t BytesOf(const Notice& notice) {
  const Outcome& outcome = notice.outcome;
  const size_t stragglers = notice.published ? notice.published->stragglers.size() : 0;
  return sizeof(Notice) + stragglers * sizeof(std::string) + outcome.absent.bytes() +
         2 * outcome.removed.bytes() + outcome.refused.bytes() + notice.gained.bytes() +
         notice.lost.bytes();
}

}  // namespace

void Mailbox::Post(std::shared_ptr<const Notice> notice, Marks marks) {
  while (bytes_ > kMostSentBytes && (letters_.front().number <= sent_ || bytes_ > kMostBytes)) {
    Forget(letters_.front().number);
  }
  bytes_ += BytesOf(*notice);
  letters_.push_back({++posted_, marks, std::move(notice)});
}

void Mailbox::Forget(uint64_t heard) {
  for (; !letters_.empty() && letters_.front().number <= heard; letters_.pop_front()) {
    bytes_ -= BytesOf(*letters_.front().notice);
  }
}

const Mailbox::Letter* Mailbox::After(uint64_t sent) {
  if (letters_.empty() || sent >= posted_) return nullptr;
  sent_ = std::max(sent + 1, letters_.front().number);
  return &letters_[sent_ - letters_.front().number];
}

}  // namespace nearfield::server
