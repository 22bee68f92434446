// Puts a world's changes in order. An instant is a run of changes that have one frame, and were
// applied within a millisecond. Instants follow the server's time, but not always the frames, since
// one writer may lag behind another. A moment of either kind is thus a cut through the instants.
//
//   const Cut cut = instants.AtFrame(7);
//   if (instants.Happened(instant, cut)) ...
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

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

  // Those that are kept.
  Instant first() const { return first_; }
  Instant end() const { return first_ + entries_.size(); }
  size_t size() const { return entries_.size(); }
  size_t bytes() const { return size() * sizeof(Entry); }

  // No cut can be made before these.
  uint64_t forgotten_frame() const { return forgotten_frame_; }
  absl::Time forgotten_time() const { return forgotten_time_; }

  absl::Time first_time() const {
    return entries_.empty() ? absl::InfiniteFuture() : entries_.front().time;
  }
  uint64_t FrameOf(Instant instant) const { return instant < first_ ? 0 : At(instant).frame; }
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
  void CountIn(Instant instant) {
    ++At(instant).standing;
    ++standing_;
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

  const Entry& At(Instant instant) const { return entries_[instant - first_]; }
  Entry& At(Instant instant) { return entries_[instant - first_]; }

  template <typename IsEarlier>
  Instant FirstNot(IsEarlier is_earlier) const;

  std::deque<Entry> entries_;
  Instant first_ = 1;
  uint64_t forgotten_frame_;
  absl::Time forgotten_time_;
  size_t standing_ = 0;
  Instant first_standing_ = 1;  // None before it has any.
};

}  // namespace nearfield::server
