#include "server/history/instants.h"

#include <algorithm>

namespace nearfield::server {

Instant Instants::For(uint64_t frame, absl::Time now) {
  if (!entries_.empty()) {
    const Entry& last = entries_.back();
    if (last.frame == frame && now < last.time + absl::Milliseconds(1)) return end() - 1;
    now = std::max(now, last.time);
  }
  for (auto entry = entries_.rbegin(); entry != entries_.rend() && entry->lowest > frame; ++entry)
    entry->lowest = frame;
  entries_.push_back(
      {frame, std::max(frame, highest_frame()), frame, std::max(now, forgotten_time_), 0});
  return end() - 1;
}

template <typename IsEarlier>
Instant Instants::FirstNot(IsEarlier is_earlier) const {
  return first_ + (std::ranges::partition_point(entries_, is_earlier) - entries_.begin());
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
  for (; first_ < instant; ++first_, entries_.pop_front()) {
    forgotten_frame_ = entries_.front().highest;
    forgotten_time_ = entries_.front().time;
    standing_ -= entries_.front().standing;
  }
  if (entries_.empty()) entries_.shrink_to_fit();
}

bool Instants::AllMovedSince(const Cut& cut, size_t entities) {
  if (standing_ != entities) return false;
  first_standing_ = std::max(first_standing_, first_);
  // The last may yet get some.
  while (first_standing_ + 1 < end() && At(first_standing_).standing == 0) ++first_standing_;
  return first_standing_ >= cut.end_earlier;
}

}  // namespace nearfield::server
