// What the replies to all reads share: waiting for the tick asked for, and naming it in the answer.

#pragma once

#include <memory>
#include <optional>

#include "nearfield/v1/ticks.pb.h"
#include "server/calls/calls.h"
#include "server/search/reading.h"
#include "server/search/timeline.h"

namespace nearfield::server {

class ReadReply : public Reply {
 public:
  ReadReply(WorldUse use, const v1::TickChoice& choice);

  absl::StatusOr<Progress> Advance(WorkBudget& budget) final;
  absl::Status status() const final { return reading_ ? reading_->status() : absl::OkStatus(); }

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
  // Advance, once there is something to read.
  virtual absl::StatusOr<Progress> Read(WorkBudget& budget) = 0;

  absl::StatusOr<std::shared_ptr<Reservation>> reservation_ = nullptr;
  std::optional<Reading> reading_;
};

}  // namespace nearfield::server
