// A writer's changes on their way to the server: first gathered, then numbered as a batch, then
// sent, and kept until the server has stored them. It decides what to send and when, but has no
// lock and touches no network.
//
//   size_t taken = outbox.Add(change);
//   if (auto request = outbox.NextToSend()) stream.Write(*request);
//   outbox.Acknowledge(ack.applied(), ack.stored());
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>

#include "client/cpp/src/batch_encoder.h"
#include "client/cpp/src/change.h"
#include "nearfield/client.h"
#include "nearfield/v1/updates.pb.h"

namespace nearfield::internal {

class Outbox {
 public:
  Outbox(const ServerLimits& limits, size_t capacity_bytes);

  // Batch numbers. stored() <= applied() <= those sent <= those ended.
  uint64_t applied() const { return applied_; }
  uint64_t stored() const { return stored_; }

  size_t bytes() const { return ended_bytes_ + gathering_.bytes(); }
  bool full() const { return bytes() > 0 && bytes() >= capacity_bytes_; }

  // Takes up to a batch's worth of rows from the front of `change`, at least one, and says how
  // many. It does so even when full().
  size_t Add(const Change& change);

  // Ends the batch being gathered, if any, and returns the number of the last batch.
  uint64_t EndBatch();

  // The next batch, which then counts as sent, or null if it is better to gather more.
  std::shared_ptr<const v1::StreamUpdatesRequest> NextToSend();

  // False if the marks are for batches that were never sent.
  bool Acknowledge(uint64_t applied, uint64_t stored);

  // Frees what will now never be sent. The outbox takes nothing afterwards.
  void Abandon();

 private:
  struct EndedBatch {
    std::shared_ptr<const v1::StreamUpdatesRequest> request;
    size_t bytes = 0;
  };

  const size_t capacity_bytes_;
  const size_t max_batch_bytes_;
  const size_t max_groups_;

  BatchEncoder gathering_;
  // The batches after `stored_`, up to `ended_`.
  std::deque<EndedBatch> batches_;
  size_t ended_bytes_ = 0;

  uint64_t ended_ = 0;
  uint64_t sent_ = 0;
  uint64_t applied_ = 0;
  uint64_t stored_ = 0;
};

}  // namespace nearfield::internal
