// The rounds that the caller has asked for: which of them the server has been told of, which it has
// answered, and which writers' batches they wait for.
//
//   uint64_t number = rounds.Add(after);
//   if (rounds.due()) rounds.Fill(request);
//   rounds.NoteAnswer(round.round_request);
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "client/cpp/src/writing/awaited_batch.h"
#include "nearfield/v1/views.pb.h"

namespace nearfield::internal {

class RoundRequests {
 public:
  // Returns its number. `after` may be empty.
  uint64_t Add(AwaitedBatch after);

  // Whether one can be sent. It cannot before its writer is open, nor can any that follow it.
  bool due() const;
  // Asks for as many as one request can. Requires due().
  void Fill(v1::StreamViewsRequest& request);

  // Returns the greatest number that any stream has answered.
  uint64_t NoteAnswer(uint64_t number);

  // Whether the server was told to wait for a batch that may never come, or that has another number
  // by now. Only a new stream undoes that.
  bool misled() const;

  // Makes those that are not answered due again, for a new stream.
  void Restart() { sent_ = answered_; }

 private:
  struct Wait {
    uint64_t number = 0;
    AwaitedBatch after;
    // As the server was told it, or 0 if it was not.
    uint64_t sequence = 0;
  };

  // The place in `waits_` of the first that is not sent.
  size_t FirstUnsent() const;

  // Of the requests that are not answered, those that have a batch to wait for.
  std::deque<Wait> waits_;
  uint64_t wanted_ = 0;
  uint64_t sent_ = 0;
  uint64_t answered_ = 0;
};

}  // namespace nearfield::internal
