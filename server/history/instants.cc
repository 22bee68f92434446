#include "server/history/instants.h"

#include <algorithm>

namespace nearfield::server {

Instant Instants::For(uint64_t frame, absl::Time now) {
  if (size() > 0) {
    const Entry& last = entries_.back();
    if (last.frame == frame && now < last.time + absl::Milliseconds(1)) return end() - 1;
    now = std::max(now, last.time);
  }
  const auto pinned = Pin();
  for (auto entry = entries_.rbegin(); entry != entries_.rend() && entry->lowest > frame; ++entry)
    entry->lowest = frame;
  entries_.push_back(
      {frame, std::max(frame, highest_frame()), frame, std::max(now, forgotten_time_), 0});
  return end() - 1;
}

template <typename IsEarlier>
Instant Instants::FirstNot(IsEarlier is_earlier) const {
  const auto kept = std::span(entries_).last(size());
  return first_ + (std::ranges::partition_point(kept, is_earlier) - kept.begin());
}

Cut Instants::AtFrame(uint64_t frame) const {
  const Instant later = FirstNot([&](const Entry& entry) { return entry.highest <= frame; });
  const bool in_order = later == end() || At(later).lowest > frame;
  return {later,
          in_order ? later : FirstNot([&](const Entry& entry) { return entry.lowest <= frame; }),
          frame};
}

Cut Instants::AtTime(absl::Time time) const {
  const Instant later = FirstNot([&](const Entry& entry) { return entry.time <= time; });
  return {later, later};
}

void Instants::ForgetBefore(Instant instant) {
  const auto pinned = Pin();
  for (; first_ < instant; ++first_) {
    forgotten_frame_ = At(first_).highest;
    forgotten_time_ = At(first_).time;
    standing_ -= At(first_).standing;
  }
  if (4 * size() > 3 * entries_.size()) return;
  entries_ = std::vector(entries_.end() - static_cast<ptrdiff_t>(size()), entries_.end());
  base_ = first_;
}

bool Instants::AllMovedSince(const Cut& cut, size_t entities) {
  if (standing_ != entities) return false;
  first_standing_ = std::max(first_standing_, first_);
  // The last may yet get some.
  while (first_standing_ + 1 < end() && At(first_standing_).standing == 0) ++first_standing_;
  return first_standing_ >= cut.end_earlier;
}

}  // namespace nearfield::server
