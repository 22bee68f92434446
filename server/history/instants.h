// Puts a world's changes in order. An instant is a run of changes that have one frame, and were
// applied within a millisecond. Instants follow the server's time, but not always the frames, since
// one writer may lag behind another. A moment of either kind is thus a cut through the instants.
//
//   const Cut cut = instants.AtFrame(7);
//   if (instants.Happened(instant, cut)) ...
//
// Not thread-safe, except that with Pin() any thread may ask about frames and times.

#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "absl/time/time.h"

namespace nearfield::server {

// They count up from 1. 0 stands for any that is too old to matter.
using Instant = uint64_t;

// The instants before `first_later` have happened, and those from `end_earlier` on have not.
// Between the two, those up to `frame` have.
struct Cut {
  Instant first_later = 0;
  Instant end_earlier = 0;
  uint64_t frame = 0;
};

class Instants {
 public:
  // All that came before belongs to `frame`, and nothing is known of the time before `known_from`.
  Instants(uint64_t frame, absl::Time known_from)
      : forgotten_frame_(frame), forgotten_time_(known_from) {}

  // No instant comes or goes while this is held. No other lock is taken under it.
  std::unique_lock<std::mutex> Pin() const { return std::unique_lock(pin_); }

  // Those that are kept.
  Instant first() const { return first_; }
  Instant end() const { return base_ + entries_.size(); }
  size_t size() const { return end() - first_; }
  size_t bytes() const { return entries_.capacity() * sizeof(Entry); }

  // No cut can be made before these.
  uint64_t forgotten_frame() const { return forgotten_frame_; }
  absl::Time forgotten_time() const { return forgotten_time_; }

  absl::Time first_time() const { return size() == 0 ? absl::InfiniteFuture() : At(first_).time; }
  uint64_t FrameOf(Instant instant) const { return instant < first_ ? 0 : At(instant).frame; }
  uint64_t LowestFrameFrom(Instant instant) const {
    return instant < first_ ? 0 : At(instant).lowest;
  }
  uint64_t HighestFrameBefore(Instant instant) const {
    return instant <= first_ ? forgotten_frame_ : At(instant - 1).highest;
  }
  uint64_t highest_frame() const { return HighestFrameBefore(end()); }

  // For a change that is made now. It is never before the last.
  Instant For(uint64_t frame, absl::Time now);

  Cut AtFrame(uint64_t frame) const;
  Cut AtTime(absl::Time time) const;

  bool Happened(Instant instant, const Cut& cut) const {
    return instant < cut.first_later ||
           (instant < cut.end_earlier && At(instant).frame <= cut.frame);
  }

  void ForgetBefore(Instant instant);

  // An entity has come to where it is now in that instant, or is no longer where that left it.
  void CountIn(Instant instant, uint32_t entities = 1) {
    At(instant).standing += entities;
    standing_ += entities;
  }
  void CountOut(Instant instant) {
    if (instant < first_) return;
    --At(instant).standing;
    --standing_;
  }

  // If so, none of a world's `entities` is where it was at `cut`, and a search can skip them.
  bool AllMovedSince(const Cut& cut, size_t entities);

 private:
  struct Entry {
    uint64_t frame;
    uint64_t highest;  // Of the frames up to here,
    uint64_t lowest;   // and from here on.
    absl::Time time;
    uint32_t standing;  // How many entities are where it left them.
  };

  const Entry& At(Instant instant) const { return entries_[instant - base_]; }
  Entry& At(Instant instant) { return entries_[instant - base_]; }

  template <typename IsEarlier>
  Instant FirstNot(IsEarlier is_earlier) const;

  mutable std::mutex pin_;
  std::vector<Entry> entries_;  // From `base_` on, which may be some that are forgotten.
  Instant base_ = 1;
  Instant first_ = 1;
  uint64_t forgotten_frame_;
  absl::Time forgotten_time_;
  size_t standing_ = 0;
  Instant first_standing_ = 1;  // None before it has any.
};

}  // namespace nearfield::server
