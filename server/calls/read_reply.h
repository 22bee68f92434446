// What the replies to all reads share: waiting for the batch and the tick asked for, and naming
// that tick in the answer.

#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "nearfield/v1/queries.pb.h"
#include "nearfield/v1/reads.pb.h"
#include "nearfield/v1/ticks.pb.h"
#include "server/calls/calls.h"
#include "server/search/reading.h"
#include "server/search/timeline.h"

namespace nearfield::server {

class ReadReply : public Reply {
 public:
  template <typename Request>
  ReadReply(WorldUse use, const Request& request)
      : ReadReply(std::move(use), request.tick(),
                  request.has_after() ? &request.after() : nullptr) {}

  absl::StatusOr<Progress> Advance(WorkBudget& budget) final;
  absl::Status status() const final { return reading_ ? reading_->status() : absl::OkStatus(); }
  bool awaits_batch() const final { return after_.has_value(); }

 protected:
  // These are for Read.
  const Reading& reading() const { return *reading_; }

  // About what Reading::Freeze takes. A tick has its snapshot already.
  size_t BytesToFreeze(const Snapshot::Contents& contents) const {
    return reading_->tick() ? 0 : Snapshot::BytesFor(world()->memory().census(), contents);
  }

  template <typename Response>
  void Begin(Response& response) const {
    response.Clear();
    response.set_incarnation(world()->incarnation());
    if (reading_->tick()) response.set_tick(*reading_->tick());
  }

 private:
  ReadReply(WorldUse use, const v1::TickChoice& choice, const v1::After* after);

  // Advance, once there is something to read.
  virtual absl::StatusOr<Progress> Read(WorkBudget& budget) = 0;

  absl::StatusOr<std::shared_ptr<Reservation>> reservation_ = nullptr;
  std::optional<BatchName> after_;
  uint64_t at_least_ = 0;  // A tick that is reserved only once that batch is visible.
  std::optional<Reading> reading_;
};

// Without `unary`, these answer in chunks.
ReplyOr ReplyTo(const Context& context, WorldUse use, std::unique_ptr<v1::QueryRequest> request,
                bool unary);
ReplyOr ReplyTo(WorldUse use, std::unique_ptr<v1::GetRequest> request, bool unary);

}  // namespace nearfield::server
