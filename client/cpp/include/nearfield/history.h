// The past of a world that was created with `history_seconds`. Writers stamp their changes with the
// game's frame number, and in a stepped world the tick is the frame.
//
//   writer.SetFrame(8);
//   world.Query(shot, {.at = Moment::Between(7, 8, 0.25)});  // As the player's screen had it.
//
// Plain values.

#pragma once

#include <cstdint>

#include "absl/time/time.h"

namespace nearfield {

inline constexpr uint64_t kMaxFrame = uint64_t{1} << 53;

// When a read looks. A moment that is no longer kept, or yet to come, gives OUT_OF_RANGE. A world
// with no history refuses all but the default.
struct Moment {
  enum class Rule { kNow, kAt, kBetween, kAgo };

  // Each entity is as its last change stamped `frame` or lower left it.
  static constexpr Moment At(uint64_t frame) { return {Rule::kAt, frame, frame}; }
  // Points, balls and boxes have gone `fraction` of their way, from 0 to 1. All else is as at
  // `frame` until that is 1.
  static constexpr Moment Between(uint64_t frame, uint64_t to_frame, double fraction) {
    return {Rule::kBetween, frame, to_frame, fraction};
  }
  // By when the server applied each change, to the millisecond.
  static constexpr Moment Ago(absl::Duration ago) { return {Rule::kAgo, 0, 0, 0, ago}; }

  Rule rule = Rule::kNow;
  uint64_t frame = 0;
  uint64_t to_frame = 0;
  double fraction = 0;
  absl::Duration ago;
};

// How much of its past a world has at present.
struct HistorySpan {
  // The first frame that is kept, and no lower than the lowest stamp.
  uint64_t oldest_frame = 0;
  // The highest stamp so far, or the latest tick.
  uint64_t newest_frame = 0;
  // How far back Moment::Ago can reach.
  double seconds = 0;
  // The frames before this one are taken to be finished.
  uint64_t open_frame = 0;
  // How many groups of changes have come for a frame that had been called finished.
  uint64_t late_groups = 0;
};

}  // namespace nearfield
