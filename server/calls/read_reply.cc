#include "server/calls/read_reply.h"

#include <utility>

#include "server/host/clock.h"
#include "server/limits/checks.h"
#include "server/wire/decode.h"

namespace nearfield::server {

ReadReply::ReadReply(WorldUse use, const v1::TickChoice& choice, const v1::After* after,
                     const v1::Moments& at, size_t rows, bool follows)
    : Reply(std::move(use)), at_(at) {
  if (after != nullptr) after_ = DecodeAfter(*after);
  const TickChoice tick = {choice.has_exactly() ? choice.exactly() : choice.at_least(),
                           choice.has_exactly(), follows};
  if (choice.choice_case() == v1::TickChoice::CHOICE_NOT_SET && !follows) {
    if (!after_) reading_ = world()->Read();
  } else if (after_ && !tick.exactly && world()->settings().stepped()) {
    later_ = tick;
  } else {
    reservation_ = world()->Reserve(tick);
  }
  if (const Moments moments = DecodeMoments(at_); moments.size() > 0) {
    absl::Status legal = CheckHasHistory(world()->name(), world()->settings());
    legal.Update(moments.Check(rows));
    if (!legal.ok()) reservation_ = legal;
  }
}

absl::Status ReadReply::status() const {
  absl::Status status = reading_ ? reading_->status() : absl::OkStatus();
  if (reservation_.ok() && *reservation_) status.Update((*reservation_)->status());
  return status;
}

absl::StatusOr<Reply::Progress> ReadReply::Advance(WorkBudget& budget) {
  NEARFIELD_TRY(reservation_.status());
  if (after_) {
    const absl::StatusOr<bool> shown = world()->Shows(*after_);
    NEARFIELD_TRY(shown.status());
    if (!*shown) return Progress::kWaiting;
    after_.reset();
    if (later_) reservation_ = world()->Reserve(*later_);
  }
  if (!reading_) reading_ = *reservation_ ? (*reservation_)->Take() : world()->Read();
  NEARFIELD_TRY(status());
  if (!reading_) return Progress::kWaiting;
  reading_->OnRead();
  if (const Moments moments = DecodeMoments(at_); moments.size() > 0) {
    // It may have to wait for the history.
    if (budget.strict()) {
      budget.Exhaust();
      return Progress::kWorking;
    }
    if (!past_) NEARFIELD_TRY(past_.emplace(world()->ReadPast(*reading_, Now())).Check(moments));
  }
  return Read(budget);
}

absl::StatusOr<bool> ReadReply::Get(Id id, const Columns& columns, WorkBudget& budget,
                                    EntityTable& table) const {
  if (past_) return past_->Get(DecodeMoments(at_)[0], id, columns, budget, table);
  return reading_->Get(id, columns, table);
}

absl::StatusOr<std::shared_ptr<const Snapshot>> ReadReply::Freeze(
    const Snapshot::Contents& contents, WorkBudget& budget) const {
  if (past_) return past_->Freeze(DecodeMoments(at_)[0], contents, budget);
  return reading_->Freeze(contents, budget);
}

size_t ReadReply::BytesToFreeze(const Snapshot::Contents& contents) const {
  // A tick has its snapshot already.
  if (!past_ && reading_->tick()) return 0;
  Census census = world()->memory().census();
  if (!past_) return Snapshot::BytesFor(census, contents);
  census.entities = past_->most_entities();
  census.data_bytes = past_->most_data_bytes();
  // The positions are gathered first.
  return Snapshot::BytesFor(census, contents) + census.GridBytes(0);
}

}  // namespace nearfield::server
