// What stands behind a Writer: it joins an Outbox to a stream, and makes callers wait for room and
// for acks. Whichever thread finds the stream free sends the next batch, so it has no thread.
//
//   auto updates = std::make_shared<UpdateStream>(connection, rules, options);
//   updates->Open();
//   absl::Status status = updates->Add(change);
//
// Thread-safe. The public methods mean what Writer says of them.

#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "absl/status/status.h"
#include "client/cpp/src/change.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/connection.h"
#include "client/cpp/src/outbox.h"
#include "nearfield/call.h"
#include "nearfield/v1/updates.pb.h"
#include "nearfield/writer.h"

namespace nearfield::internal {

class UpdateStream final : public Stream::Listener,
                           public std::enable_shared_from_this<UpdateStream> {
 public:
  UpdateStream(std::shared_ptr<const Connection> connection, WorldRules rules,
               const WriterOptions& options);

  void Open();

  const WriterOptions& options() const { return options_; }

  absl::Status Add(const Change& change);
  absl::Status Flush(const CallOptions& call);
  uint64_t EndBatch();
  WriterProgress progress() const;
  Outcome TakeOutcome();
  absl::Status status() const;
  absl::Status Close(const CallOptions& call);
  void Cancel();

 private:
  using Lock = std::unique_lock<std::mutex>;
  // Outbox::applied or Outbox::stored.
  using Mark = uint64_t (Outbox::*)() const;

  absl::Status AddAroundBadRows(Change rest, BadRow bad);
  absl::Status AddChecked(std::span<const Change> changes);

  void OnRead() override;
  void OnWritten() override;
  void OnDone(absl::Status status) override;

  // The rest require `mutex_`, and those that take the lock may let go of it for a while.

  bool accepting() const { return failure_.ok() && !closing_; }
  absl::Status Refusal() const;
  // Starts the next write, if one is due and none is under way.
  void Send(Lock& lock);
  // Waits until the stream is open and `mark` covers all changes so far.
  absl::Status Await(Mark mark, const CallOptions& call, Lock& lock);
  void Fail(absl::Status why);

  const std::shared_ptr<const Connection> connection_;
  const WorldRules rules_;
  const WriterOptions options_;
  v1::StreamUpdatesResponse ack_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<Stream> stream_;
  Outbox outbox_;
  Outcome outcome_;
  // 0 until the first ack.
  uint64_t incarnation_ = 0;
  bool writing_ = false;
  // Close was called; and then, everything was stored.
  bool closing_ = false;
  bool closed_ = false;
  absl::Status failure_;
};

}  // namespace nearfield::internal
