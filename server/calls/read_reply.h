// What the replies to all reads share: waiting for the batch and the tick asked for, naming that
// tick in the answer, and looking at the present or the past.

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
  // `rows` is how many moments the request may have.
  template <typename Request>
  ReadReply(WorldUse use, const Request& request, size_t rows = 1, bool follows = false)
      : ReadReply(std::move(use), request.tick(), request.has_after() ? &request.after() : nullptr,
                  request.at(), rows, follows) {}

  absl::StatusOr<Progress> Advance(WorkBudget& budget) final;
  absl::Status status() const final;
  bool awaits_batch() const final { return after_.has_value(); }

 protected:
  // These are for Read.
  const Reading& reading() const { return *reading_; }

  // If the request has moments.
  const std::optional<Past>& past() const { return past_; }

  // These are as in Reading, but of the request's moment if it has one.
  size_t MostEntities() const { return past_ ? past_->most_entities() : reading_->size(); }
  absl::StatusOr<bool> Get(Id id, const Columns& columns, WorkBudget& budget,
                           EntityTable& table) const;
  absl::StatusOr<std::shared_ptr<const Snapshot>> Freeze(const Snapshot::Contents& contents,
                                                         WorkBudget& budget) const;
  // About what that takes.
  size_t BytesToFreeze(const Snapshot::Contents& contents) const;

  // For a reply that follows the ticks: the next Read is of the next one.
  void EndTick() { reading_.reset(); }

  template <typename Response>
  void Begin(Response& response) const {
    response.Clear();
    response.set_incarnation(world()->incarnation());
    if (reading_->tick()) response.set_tick(*reading_->tick());
  }

 private:
  ReadReply(WorldUse use, const v1::TickChoice& choice, const v1::After* after,
            const v1::Moments& at, size_t rows, bool follows);

  // Advance, once there is something to read.
  virtual absl::StatusOr<Progress> Read(WorkBudget& budget) = 0;

  absl::StatusOr<std::shared_ptr<Reservation>> reservation_ = nullptr;
  std::optional<BatchName> after_;
  std::optional<TickChoice> later_;  // It is reserved only once that batch is visible.
  std::optional<Reading> reading_;
  const v1::Moments at_;
  std::optional<Past> past_;
};

// Without `unary`, these answer in chunks.
ReplyOr ReplyTo(const Context& context, WorldUse use, std::unique_ptr<v1::QueryRequest> request,
                bool unary);
ReplyOr ReplyTo(WorldUse use, std::unique_ptr<v1::GetRequest> request, bool unary);

}  // namespace nearfield::server
