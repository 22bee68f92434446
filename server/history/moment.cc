#include "server/history/moment.h"

#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

absl::Status CheckMoment(const Moment& moment) {
  if (moment.seconds_ago) return CheckValue("seconds_ago", *moment.seconds_ago, kDistances);
  NEARFIELD_TRY(CheckValue("fraction", moment.fraction, {0, 1, "from 0 to 1"}));
  if (moment.frame <= moment.to_frame) return absl::OkStatus();
  return Invalid("to_frame is ", moment.to_frame, ", which is before frame ", moment.frame);
}

}  // namespace

absl::Status Moments::Check(size_t rows) const {
  for (const auto& [name, count] : {std::pair{"frame", frame.values.size()},
                                    {"to_frame", to_frame.values.size()},
                                    {"fraction", fraction.values.size()},
                                    {"seconds_ago", seconds_ago.values.size()}}) {
    if (count <= 1 || count == rows) continue;
    return Invalid(name, " has ", count, " values; give one",
                   rows == 1 ? "" : Text(" for all, or one for each of the ", rows, " queries"));
  }
  if (to_frame.values.empty() != fraction.values.empty() ||
      (frame.values.empty() && !fraction.values.empty())) {
    return Invalid("a moment between frames needs all of frame, to_frame and fraction");
  }
  for (size_t row = 0; row < std::min(size(), rows); ++row) {
    const absl::Status status = CheckMoment((*this)[row]);
    if (!status.ok()) return size() == 1 ? status : Invalid("row ", row, ": ", status.message());
  }
  return absl::OkStatus();
}

absl::Status HistorySpan::Check(const Moment& moment) const {
  const char* const why = shortened ? ", since the server is short of memory (--max-memory)" : "";
  if (moment.seconds_ago) {
    if (*moment.seconds_ago <= seconds) return absl::OkStatus();
    return absl::OutOfRangeError(
        Text(Number(*moment.seconds_ago), " seconds ago is not kept; the world has from 0 to ",
             Number(std::floor(seconds * 1000) / 1000), " seconds ago", why));
  }
  const bool gone = moment.frame < first_frame;
  if (!gone && moment.to_frame <= newest_frame) return absl::OkStatus();
  return absl::OutOfRangeError(Text("frame ", gone ? moment.frame : moment.to_frame,
                                    gone ? " is no longer kept" : " is yet to come",
                                    "; the world has frames ", oldest_frame(), " to ", newest_frame,
                                    gone ? why : ""));
}

}  // namespace nearfield::server
