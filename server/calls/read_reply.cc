#include "server/calls/read_reply.h"

#include <utility>

#include "server/limits/checks.h"
#include "server/wire/decode.h"

namespace nearfield::server {

ReadReply::ReadReply(WorldUse use, const v1::TickChoice& choice, const v1::After* after)
    : Reply(std::move(use)) {
  if (after != nullptr) after_ = DecodeAfter(*after);
  if (choice.has_exactly()) {
    reservation_ = world()->Reserve({choice.exactly(), /*exactly=*/true});
  } else if (choice.has_at_least() && (!after_ || !world()->settings().stepped())) {
    reservation_ = world()->Reserve({choice.at_least()});
  } else if (!after_) {
    reading_ = world()->Read();
  }
  at_least_ = choice.at_least();
}

absl::StatusOr<Reply::Progress> ReadReply::Advance(WorkBudget& budget) {
  NEARFIELD_TRY(reservation_.status());
  if (after_) {
    const absl::StatusOr<bool> shown = world()->Shows(*after_);
    NEARFIELD_TRY(shown.status());
    if (!*shown) return Progress::kWaiting;
    after_.reset();
    if (!*reservation_ && at_least_ > 0) reservation_ = world()->Reserve({at_least_});
  }
  if (!reading_) reading_ = *reservation_ ? (*reservation_)->Get() : world()->Read();
  if (!reading_) return Progress::kWaiting;
  NEARFIELD_TRY(reading_->status());
  reading_->OnRead();
  return Read(budget);
}

}  // namespace nearfield::server
