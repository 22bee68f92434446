// StreamUpdates. One batch is applied while the next is read and checked, and no more are taken in,
// so a writer that outruns the server is slowed by flow control.

#include <mutex>
#include <optional>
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

using UpdatesRequest = v1::StreamUpdatesRequest;

// With this much of its acks unread, a writer is kept waiting.
constexpr size_t kMostUnreadBytes = size_t{1} << 20;

absl::StatusOr<Opening> DecodeOpening(const UpdatesRequest& request) {
  if (!request.has_writer()) return Opening();
  const v1::OpenWriter& writer = request.writer();
  NEARFIELD_TRY(CheckName("writer", writer.name()));
  if (!v1::LapseAction_IsValid(writer.on_lapse())) {
    return Invalid("on_lapse is ", writer.on_lapse(), ", which this server does not know");
  }
  if (writer.on_lapse() == v1::LAPSE_ACTION_HAND_OVER) {
    NEARFIELD_TRY(CheckName("heir", writer.heir()));
    if (writer.heir() == writer.name()) return Invalid("a writer cannot be its own heir");
  } else if (!writer.heir().empty()) {
    return Invalid("an heir needs on_lapse to be LAPSE_ACTION_HAND_OVER");
  }
  return Opening{.name = writer.name(),
                 .generation = writer.generation(),
                 .lease = {writer.lease_seconds(), writer.on_lapse() == v1::LAPSE_ACTION_REMOVE,
                           writer.heir()},
                 .worker = writer.worker(),
                 .heard = request.heard(),
                 .stored = writer.stored(),
                 .orders = {writer.batch_orders().begin(), writer.batch_orders().end()},
                 .heartbeat_seconds = writer.heartbeat_seconds()};
}

absl::StatusOr<Submission> DecodeSubmission(const std::shared_ptr<const UpdatesRequest>& request,
                                            World& world, const Context& context) {
  NEARFIELD_TRY(CheckSameWorld(world, request->world()));
  absl::StatusOr<Batch> batch = DecodeBatch(request->groups(), request, world, context.limits);
  const absl::Status status = batch.ok() ? AdmitBatch(context, world, *batch) : batch.status();
  if (!status.ok()) {
    return absl::Status(status.code(), Text("batch ", request->sequence(), ": ", status.message()));
  }
  // A batch that is held for the next must not take the room that the next one needs.
  const MemoryQuota& in_flight = context.memory.in_flight();
  return Submission{.sequence = request->sequence(),
                    .batch = *std::move(batch),
                    .commit_tick = request->commit_tick(),
                    .heard = request->heard(),
                    .close = request->close(),
                    .store_now = request->store_now(),
                    .continues = request->continues() && in_flight.used() < in_flight.room()};
}

class UpdateStream : public Session {
 public:
  UpdateStream(WorldUse use, std::shared_ptr<Peer> peer, const Context& context, Opening opening,
               Submission first)
      : Session(std::move(use), std::move(peer)),
        context_(context),
        // The ack that says the stream is open answers a first message that only opens it.
        reading_(opening.name.empty() || first.has_batch() || first.close),
        link_(world()->intake(), std::move(opening), context.limits.max_tick_size) {
    if (reading_) inbox_ = std::move(first);
  }

  void Start() override { hosted().Attach(shared_from_this(), link_.id()); }

  void OnMessage(Parse parse) override {
    const auto request = std::make_shared<UpdatesRequest>();
    absl::Status status = hosted().ended();
    if (status.ok()) status = parse(*request);
    absl::StatusOr<Submission> submission =
        status.ok() ? DecodeSubmission(request, *world(), context_) : status;
    const std::lock_guard lock(inbox_mutex_);
    inbox_ = std::move(submission);
  }

 private:
  using State = WriterLink::State;

  bool Step(WorkBudget& budget) override {
    if (ended_) return true;
    // Before the inbox is looked at, so that a last message is not missed.
    const bool no_more_input = input_ended();
    TakeMessage();
    if (!link_.running()) {
      if (closed()) return End(absl::CancelledError());
      if (hosted().ended().ok() && peer().IsBehind(kMostUnreadBytes)) {
        // A writer that has stopped reading cannot be heard, and that is its own doing.
        link_.AwaitMessage(Now());
        link_.GiveUpTurn();
        hosted().OnChanged();
        return true;
      }
    }
    ReadIfRoom();
    const State state = link_.Advance(Now(), budget);
    if (state != State::kEnded) ReadIfRoom();
    if (reading_) link_.AwaitMessage(Now());
    hosted().OnChanged();
    for (const Ack& ack : link_.TakeAcks()) {
      EncodeAck(ack, std::exchange(marks_, ack.marks), *world(),
                [&](const Message& message) { peer().Send(message); });
    }
    if (state == State::kEnded) return End(link_.status());
    if (state == State::kWorking) return false;

    if (const absl::Status ended = hosted().ended(); !ended.ok()) return End(ended);
    if (!refusal_.ok() && link_.queued() == 0) return End(refusal_);
    if (!no_more_input || !link_.settled()) return true;
    if (link_.stored()) return End(absl::OkStatus());
    if (std::exchange(asked_to_store_, true)) return true;
    link_.Offer({.store_now = true});
    return false;
  }

  void TakeMessage() {
    const std::lock_guard lock(inbox_mutex_);
    if (!inbox_) return;
    link_.OnMessage();
    if (inbox_->ok()) {
      link_.Offer(**std::move(inbox_));
    } else {
      refusal_ = inbox_->status();
    }
    inbox_.reset();
    reading_ = false;
  }

  void ReadIfRoom() {
    if (reading_ || !refusal_.ok() || link_.queued() > 1) return;
    reading_ = true;
    peer().Read();
  }

  bool End(const absl::Status& status) {
    ended_ = true;
    link_.Disconnect(Now());
    hosted().Detach(this, link_.id());
    hosted().OnChanged();
    peer().End(status);
    return true;
  }

  const Context context_;
  bool reading_;
  WriterLink link_;
  Marks marks_;
  absl::Status refusal_;  // Of a message. The stream ends once those before it are dealt with.
  bool asked_to_store_ = false;
  bool ended_ = false;

  std::mutex inbox_mutex_;
  std::optional<absl::StatusOr<Submission>> inbox_;
};

}  // namespace

SessionOr OpenStreamUpdates(const Context& context, Parse first, std::shared_ptr<Peer> peer) {
  const auto request = std::make_shared<UpdatesRequest>();
  NEARFIELD_TRY(first(*request));
  absl::StatusOr<WorldUse> use = context.host.Use(request->world());
  NEARFIELD_TRY(use.status());
  NEARFIELD_TRY(CheckIncarnation(*use->world(), request->incarnation()));
  absl::StatusOr<Opening> opening = DecodeOpening(*request);
  NEARFIELD_TRY(opening.status());
  absl::StatusOr<Submission> submission = DecodeSubmission(request, *use->world(), context);
  NEARFIELD_TRY(submission.status());
  return std::make_shared<UpdateStream>(*std::move(use), std::move(peer), context,
                                        *std::move(opening), *std::move(submission));
}

}  // namespace nearfield::server
