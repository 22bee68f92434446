#include "server/writers/mailbox.h"

#include <algorithm>
#include <utility>

namespace nearfield::server {

size_t Notice::bytes() const {
  const size_t stragglers = published ? published->stragglers.size() : 0;
  return sizeof(Notice) + stragglers * sizeof(std::string) + outcome.absent.bytes() +
         2 * outcome.removed.bytes() + outcome.refused.bytes() + outcome.superseded.bytes() +
         gained.bytes() + lost.bytes();
}

Mailbox::Mailbox(std::deque<Letter> letters, const std::deque<Gift>& gifts, uint64_t posted,
                 uint64_t told_before_loading)
    : letters_(std::move(letters)),
      posted_(posted),
      sent_(posted),
      posted_when_saved_(told_before_loading) {
  for (const Letter& letter : letters_) bytes_ += letter.notice->bytes();
  for (const Gift& gift : gifts) AddGift(gift);
}

void Mailbox::Reset() {
  const Mailbox old = std::exchange(*this, {});
  for (const Gift& gift : old.gifts_) AddGift({0, gift.notice});
}

bool Mailbox::Resume(uint64_t heard) {
  const std::optional<uint64_t> saved = std::exchange(posted_when_saved_, std::nullopt);
  if (!saved || heard <= *saved) return heard <= posted_;
  const uint64_t shift = heard - *saved;
  Forget(*saved);
  for (Letter& letter : letters_) letter.number += shift;
  for (Gift& gift : gifts_) gift.number += shift;
  posted_ += shift;
  if (saving_after_) *saving_after_ += shift;
  if (unsaved_after_) *unsaved_after_ += shift;
  return true;
}

void Mailbox::MakeRoomWhileAway(const Notice& next) {
  while (bytes_ > kMostSentBytes) DropOldest();
  // Of the ticks that pass without it, only the latest matters.
  if (letters_.empty() || posted_ <= sent_ || !next.only_names_a_tick() ||
      !letters_.back().notice->only_names_a_tick()) {
    return;
  }
  bytes_ -= letters_.back().notice->bytes();
  letters_.pop_back();
  --posted_;
}

void Mailbox::Post(std::shared_ptr<const Notice> notice, Marks marks) {
  while (bytes_ > kMostSentBytes && (letters_.front().number <= sent_ || bytes_ > kMostBytes)) {
    Forget(letters_.front().number);
  }
  bytes_ += notice->bytes();
  letters_.push_back({++posted_, marks, std::move(notice)});
}

void Mailbox::AddGift(Gift gift) {
  gift_bytes_ += gift.notice->bytes();
  gifts_.push_back(std::move(gift));
}

void Mailbox::Forget(uint64_t heard) {
  while (!letters_.empty() && letters_.front().number <= heard) DropOldest();
  for (; !gifts_.empty() && gifts_.front().number <= heard; gifts_.pop_front()) {
    gift_bytes_ -= gifts_.front().notice->bytes();
  }
}

void Mailbox::ReplaceNotices(absl::FunctionRef<void(std::shared_ptr<const Notice>&)> replace) {
  for (Letter& letter : letters_) replace(letter.notice);
  for (Gift& gift : gifts_) replace(gift.notice);
}

void Mailbox::DropOldest() {
  bytes_ -= letters_.front().notice->bytes();
  letters_.pop_front();
}

const Mailbox::Letter* Mailbox::After(uint64_t sent) {
  if (letters_.empty() || sent >= posted_) return nullptr;
  const uint64_t next = std::max(sent + 1, letters_.front().number);
  if (next > saving_after_.value_or(unsaved_after_.value_or(posted_))) return nullptr;
  sent_ = std::max(sent_, next);
  return &letters_[next - letters_.front().number];
}

}  // namespace nearfield::server
