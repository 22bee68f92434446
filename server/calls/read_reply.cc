#include "server/calls/read_reply.h"

#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {

ReadReply::ReadReply(WorldUse use, const v1::TickChoice& choice) : Reply(std::move(use)) {
  if (choice.has_exactly()) {
    reservation_ = world()->Reserve({choice.exactly(), /*exactly=*/true});
  } else if (choice.has_at_least()) {
    reservation_ = world()->Reserve({choice.at_least()});
  } else {
    reading_ = world()->Read();
  }
}

absl::StatusOr<Reply::Progress> ReadReply::Advance(WorkBudget& budget) {
  if (!reading_) {
    NEARFIELD_TRY(reservation_.status());
    reading_ = (*reservation_)->Get();
  }
  if (!reading_) return Progress::kWaiting;
  NEARFIELD_TRY(reading_->status());
  reading_->OnRead();
  return Read(budget);
}

}  // namespace nearfield::server
