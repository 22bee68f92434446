// What the replies to all reads share: waiting for the tick asked for, and naming it in the answer.

#pragma once

#include <memory>
#include <optional>

#include "nearfield/v1/ticks.pb.h"
#include "server/rpc/calls.h"
#include "server/world/reading.h"
#include "server/world/timeline.h"

namespace nearfield::server {

class ReadReply : public Reply {
 public:
  ReadReply(WorldUse use, const v1::TickChoice& choice);

  absl::StatusOr<Progress> Advance(Budget& budget) final;

 protected:
  // These are for Read.
  const Reading& reading() const { return *reading_; }

  template <typename Response>
  void Begin(Response& response) const {
    response.Clear();
    response.set_incarnation(world()->incarnation());
    if (reading_->tick()) response.set_tick(*reading_->tick());
  }

 private:
  // Advance, once there is something to read.
  virtual absl::StatusOr<Progress> Read(Budget& budget) = 0;

  absl::StatusOr<std::shared_ptr<Reservation>> reservation_ = nullptr;
  std::optional<Reading> reading_;
};

}  // namespace nearfield::server
