// The unary Update: a stream with no name and one batch.

#include <utility>

#include "nearfield/v1/updates.pb.h"
#include "server/calls/ack_encoder.h"
#include "server/calls/admit_batch.h"
#include "server/calls/calls.h"
#include "server/host/clock.h"
#include "server/limits/checks.h"
#include "server/wire/decode.h"
#include "server/writers/writer_link.h"

namespace nearfield::server {
namespace {

// The most that the outcome could take, which must be known to fit before anything is applied.
size_t MostOutcomeBytes(const Batch& batch) {
  size_t bytes = 64;
  for (const Group& group : batch.groups) {
    const IdColumn& ids = IdsOf(group);
    bytes += ids.integers.size_bytes();
    for (const std::string_view id : ids.strings) bytes += id.size() + 3;
    if (std::holds_alternative<Remove>(group)) bytes += ids.size() * sizeof(uint64_t);
  }
  return bytes;
}

class UpdateReply : public Reply {
 public:
  UpdateReply(WorldUse use, Batch batch, bool waits_for_store, const Limits& limits)
      : Reply(std::move(use)),
        link_(world()->intake(), {}, limits.max_tick_size),
        waits_for_store_(waits_for_store) {
    // The whole reply waits for the store, unless the caller has said that it should not.
    link_.Offer({.sequence = 1,
                 .batch = std::move(batch),
                 .store_now = waits_for_store,
                 .tell_at_once = true});
    response_.set_incarnation(world()->incarnation());
  }
  ~UpdateReply() override {
    const bool had_turn = link_.has_turn();
    link_.Disconnect(Now());
    if (had_turn) hosted()->OnTurnEnded();
  }

  absl::StatusOr<Progress> Advance(WorkBudget& budget) override {
    const WriterLink::State state = link_.Advance(Now(), budget);
    hosted()->OnChanged();
    if (state == WriterLink::State::kEnded) return link_.status();
    for (const Ack& ack : link_.TakeAcks()) {
      if (!ack.notice) continue;
      EncodeOutcome(ack.notice->outcome, *response_.mutable_outcome());
      if (ack.notice->published) response_.set_tick(ack.notice->published->number);
    }
    if (waits_for_store_ ? link_.stored() : link_.settled()) return Progress::kLastMessage;
    return state == WriterLink::State::kWaiting ? Progress::kWaiting : Progress::kWorking;
  }

  Message& message() override { return response_; }
  LinkId link() const override { return link_.id(); }
  bool may_stop() const override { return !link_.running(); }

 private:
  WriterLink link_;
  const bool waits_for_store_;
  v1::UpdateResponse response_;
};

}  // namespace

ReplyOr OpenUpdate(const Context& context, Parse parse) {
  const auto request = std::make_shared<v1::UpdateRequest>();
  NEARFIELD_TRY(parse(*request));
  absl::StatusOr<WorldUse> use = context.host.Use(request->world());
  NEARFIELD_TRY(use.status());
  NEARFIELD_TRY(CheckIncarnation(*use->world(), request->incarnation()));
  absl::StatusOr<Batch> batch =
      DecodeBatch(request->groups(), request, *use->world(), context.limits);
  NEARFIELD_TRY(batch.status());
  if (MostOutcomeBytes(*batch) > kMostInUnary) {
    return absl::ResourceExhaustedError(
        "the batch's outcome might not fit in one message of 4 MiB; use StreamUpdates");
  }
  NEARFIELD_TRY(AdmitBatch(context, *use->world(), *batch));
  return std::make_unique<UpdateReply>(*std::move(use), *std::move(batch),
                                       !request->skip_store_wait(), context.limits);
}

}  // namespace nearfield::server
