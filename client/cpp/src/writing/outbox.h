// A writer's changes on their way to the server: first gathered, then numbered as a batch, then
// sent, and kept until the server has stored them. It decides what to send and when, but has no
// lock and touches no network.
//
//   size_t taken = outbox.Add(change, /*more_follow=*/false);
//   if (auto request = outbox.NextToSend()) stream.Write(*request);
//   outbox.Acknowledge(marks);
//
// The batches that carry one call or one frame make a run: all but the last have `continues`, and
// the server applies none until the last has come.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "client/cpp/src/writing/batch_encoder.h"
#include "client/cpp/src/writing/change.h"
#include "nearfield/client.h"
#include "nearfield/v1/updates.pb.h"
#include "nearfield/writer.h"

namespace nearfield::internal {

// How far the server has come, as batch numbers.
struct Marks {
  uint64_t received = 0;
  uint64_t applied = 0;
  uint64_t stored = 0;
};

class Outbox {
 public:
  Outbox(const ServerLimits& limits, const WriterOptions& options);

  // stored <= applied <= received <= those ended. These, and the numbers that EndBatch and Commit
  // return, count a batch as one even if Refit has cut it up. The server's marks count each piece.
  Marks marks() const {
    return {NumberOf(marks_.received), NumberOf(marks_.applied), NumberOf(marks_.stored)};
  }
  uint64_t stored_pieces() const { return marks_.stored; }
  // The server's number for the last piece of a batch.
  uint64_t LastPieceOf(uint64_t batch) const;

  size_t bytes() const { return ended_bytes_ + gathering_.bytes(); }
  bool full() const { return bytes() > 0 && bytes() >= capacity_bytes_; }

  // Takes up to a batch's worth of rows from the front of `change`, at least one, and says how
  // many. It does so even when full(). With `more_follow`, the same call has further changes.
  size_t Add(const Change& change, bool more_follow);
  // Stamps all that is added later. Not in the middle of a call.
  void SetFrame(uint64_t frame);
  // It has taken only part of a call, whose rest must come next.
  bool mid_call() const { return mid_call_; }

  // Ends the batch being gathered, if any, and returns the number of the last batch. The run ends
  // too: at once, or with the call that it is in the middle of.
  uint64_t EndBatch();
  // The same when nothing more will come, not even the rest of a call.
  uint64_t EndLastBatch();

  // Ends a batch, even an empty one, that commits `tick`, and returns its number.
  uint64_t Commit(uint64_t tick);

  // The next batch, which then counts as sent, or null if it is better to gather more.
  std::shared_ptr<const v1::StreamUpdatesRequest> NextToSend();

  // Whether to ask the server now to store what was sent, which then counts as asked: when the
  // outbox is half full, or is `closing` and has sent everything.
  bool AskToStore(bool closing);

  // Keeps to these limits from now on, and says whether that cut up any batch. Only for a stream
  // that had opened: until then the server may have a large one, from when its limits were higher.
  bool Refit(const ServerLimits& limits);

  // False if the marks are for batches that do not exist.
  bool Acknowledge(const Marks& marks);

  // Acknowledge for a new stream, on which every batch that the server lacks is sent again. After a
  // crash it may lack some that it had applied, but false is returned if it lacks any that it
  // stored.
  bool Resume(const Marks& marks);

  // Keeps the places in the world's order of the batches that end with `last`, which a crash does
  // not change. False if there are not so many.
  bool KeepOrders(uint64_t last, std::span<const uint64_t> orders);

  // Those of the batches after the stored one, as far as they are known.
  std::vector<uint64_t> Orders() const;

  // Frees what will now never be sent. The outbox takes nothing afterwards.
  void Abandon();

 private:
  struct EndedBatch {
    std::shared_ptr<const v1::StreamUpdatesRequest> request;
    size_t bytes = 0;
    std::optional<uint64_t> order;
  };

  size_t MaxBatchBytes() const;
  // Makes a batch of what is gathered, if anything, without ending a call or a frame.
  void Cut();
  void EndRun();
  void End(uint64_t commit_tick, bool continues);
  void Push(Groups groups, uint64_t commit_tick, bool continues, size_t bytes,
            std::optional<uint64_t> order = {});
  uint64_t NumberOf(uint64_t piece) const;

  const bool worker_;
  const bool frames_;
  const bool waits_for_room_;
  const size_t capacity_bytes_;
  ServerLimits limits_;

  BatchEncoder gathering_;
  // The batches after `marks_.stored`, up to `ended_`.
  std::deque<EndedBatch> batches_;
  size_t ended_bytes_ = 0;

  // Ascending: the pieces that are not the last of their batch.
  std::vector<uint64_t> unfinished_;

  bool mid_call_ = false;
  bool run_ends_with_call_ = false;

  uint64_t ended_ = 0;
  uint64_t sent_ = 0;
  // The last of each of those that leaves no run open.
  uint64_t ended_whole_ = 0;
  uint64_t sent_whole_ = 0;
  uint64_t asked_to_store_ = 0;
  Marks marks_;
};

}  // namespace nearfield::internal
