// The moments of a world's past that a read can ask about, and those that the world can answer for.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "server/columns/shared_column.h"

namespace nearfield::server {

// So that a frame is exact as a double, in any client's language.
inline constexpr uint64_t kMaxFrame = uint64_t{1} << 53;

struct Moment {
  uint64_t frame = 0;
  uint64_t to_frame = frame;
  double fraction = 0;
  std::optional<double> seconds_ago;  // In place of the others.

  // The same moment, which has a fraction only if it lies strictly between two frames.
  Moment Simplified() const {
    if (seconds_ago || (fraction > 0 && fraction < 1 && frame < to_frame)) return *this;
    return {fraction == 1 ? to_frame : frame};
  }
};

// One for each query of a batch, as columns borrowed from its request.
struct Moments {
  Shared<uint64_t> frame, to_frame;
  Shared<double> fraction, seconds_ago;

  // How many rows can differ. With none, the read is of the present.
  size_t size() const {
    return std::max({frame.values.size(), to_frame.values.size(), fraction.values.size(),
                     seconds_ago.values.size()});
  }

  Moment operator[](size_t row) const {
    const double ago = seconds_ago.At(row, NAN);
    if (frame.values.empty() || !std::isnan(ago)) return {.seconds_ago = ago};
    return {frame.At(row), to_frame.At(row, frame.At(row)), fraction.At(row)};
  }

  absl::Status Check(size_t rows) const;
};

struct HistorySpan {
  uint64_t first_frame = 0;  // It may lie before the lowest stamp.
  uint64_t lowest_stamp = 0;
  uint64_t newest_frame = 0;
  double seconds = 0;
  bool shortened = false;  // For want of memory.

  uint64_t oldest_frame() const { return std::clamp(lowest_stamp, first_frame, newest_frame); }

  // OUT_OF_RANGE, unless it holds the moment.
  absl::Status Check(const Moment& moment) const;
};

}  // namespace nearfield::server
