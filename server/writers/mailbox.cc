#include "server/writers/mailbox.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace nearfield::server {
namespace {

void DropFirst(Mailbox::Kept::Run& run) {
  run = run.count > 1 ? Mailbox::Kept::Run{run.first + 1, run.count - 1} : Mailbox::Kept::Run();
}

bool IsWithin(Mailbox::Kept::Run run, size_t size) {
  return run.first <= size && run.count <= size - run.first;
}

}  // namespace

size_t Notice::bytes() const {
  const size_t stragglers = published ? published->stragglers.size() : 0;
  return sizeof(Notice) + stragglers * sizeof(std::string) + outcome.absent.bytes() +
         2 * outcome.removed.bytes() + outcome.refused.bytes() + outcome.superseded.bytes() +
         outcome.undelivered.bytes() + gained.bytes() + lost.bytes() + messages.bytes();
}

Mailbox::Mailbox(std::deque<Letter> letters, const std::deque<Gift>& gifts, uint64_t posted,
                 uint64_t told_before_loading)
    : letters_(std::move(letters)),
      posted_(posted),
      sent_(posted),
      posted_when_saved_(told_before_loading) {
  for (const Letter& letter : letters_) bytes_ += letter.notice->bytes();
  for (const Gift& gift : gifts) AddGift(gift);
  MarkSaved();
}

Mailbox Mailbox::Unsaved() const {
  const auto after = [](const auto& all, Kept::Run run) {
    return std::deque(all.begin() + static_cast<ptrdiff_t>(run.count), all.end());
  };
  return {after(letters_, kept_.letters), after(gifts_, kept_.gifts), posted_,
          told_before_loading()};
}

// It costs only what has changed, since a log may have many records of one long mailbox.
bool Mailbox::Prepend(Mailbox earlier, const Kept& kept, uint64_t applied) {
  if (!IsWithin(kept.letters, earlier.letters_.size()) ||
      !IsWithin(kept.gifts, earlier.gifts_.size()) ||
      kept.letters.count + letters_.size() > posted_ ||
      (kept.gifts.count > 0 && posted_ < earlier.posted_)) {
    return false;
  }
  for (size_t gone = 0; gone < kept.letters.first; ++gone) earlier.DropOldest();
  for (size_t gone = 0; gone < kept.gifts.first; ++gone) earlier.DropOldestGift();
  for (; earlier.letters_.size() > kept.letters.count; earlier.letters_.pop_back()) {
    earlier.bytes_ -= earlier.letters_.back().notice->bytes();
  }
  for (; earlier.gifts_.size() > kept.gifts.count; earlier.gifts_.pop_back()) {
    earlier.gift_bytes_ -= earlier.gifts_.back().notice->bytes();
  }
  if (!earlier.letters_.empty()) {
    const Letter& last = earlier.letters_.back();
    if (last.marks.applied > (letters_.empty() ? applied : letters_.front().marks.applied))
      return false;
    if (const uint64_t shift = posted_ - letters_.size() - last.number; shift != 0) {
      for (Letter& letter : earlier.letters_) letter.number += shift;
    }
  }
  std::ranges::move(letters_, std::back_inserter(earlier.letters_));
  std::ranges::move(gifts_, std::back_inserter(earlier.gifts_));
  letters_ = std::move(earlier.letters_);
  gifts_ = std::move(earlier.gifts_);
  bytes_ += earlier.bytes_;
  gift_bytes_ += earlier.gift_bytes_;
  MarkSaved();
  return true;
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
  kept_.gifts = {};
  posted_ += shift;
  if (saving_after_) *saving_after_ += shift;
  if (unsaved_after_) *unsaved_after_ += shift;
  return true;
}

void Mailbox::MakeRoomWhileAway(const Notice& next) {
  while (MayDrop()) DropOldest();
  // Of the ticks that pass without it, only the latest matters.
  if (letters_.empty() || posted_ <= sent_ || !next.only_names_a_tick() ||
      !letters_.back().notice->only_names_a_tick()) {
    return;
  }
  bytes_ -= letters_.back().notice->bytes();
  letters_.pop_back();
  if (kept_.letters.count > letters_.size()) --kept_.letters.count;
  --posted_;
}

void Mailbox::Post(std::shared_ptr<const Notice> notice, Marks marks) {
  while (MayDrop() && (letters_.front().number <= sent_ || bytes_ > kMostBytes)) {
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
  while (!gifts_.empty() && gifts_.front().number <= heard) DropOldestGift();
}

std::vector<Mailbox::Gift> Mailbox::TakeMessages() {
  std::vector<Gift> taken;
  std::erase_if(gifts_, [&](const Gift& gift) {
    if (!gift.notice->has_messages()) return false;
    taken.push_back(gift);
    gift_bytes_ -= gift.notice->bytes();
    kept_.gifts = {};
    return true;
  });
  return taken;
}

void Mailbox::ReplaceNotices(absl::FunctionRef<void(std::shared_ptr<const Notice>&)> replace) {
  for (Letter& letter : letters_) replace(letter.notice);
  for (Gift& gift : gifts_) replace(gift.notice);
}

void Mailbox::DropOldest() {
  bytes_ -= letters_.front().notice->bytes();
  letters_.pop_front();
  DropFirst(kept_.letters);
}

void Mailbox::DropOldestGift() {
  gift_bytes_ -= gifts_.front().notice->bytes();
  gifts_.pop_front();
  DropFirst(kept_.gifts);
}

const Mailbox::Letter* Mailbox::After(uint64_t sent) {
  if (letters_.empty() || sent >= posted_) return nullptr;
  const uint64_t next = std::max(sent + 1, letters_.front().number);
  if (next > saving_after_.value_or(unsaved_after_.value_or(posted_))) return nullptr;
  sent_ = std::max(sent_, next);
  return &letters_[next - letters_.front().number];
}

}  // namespace nearfield::server
