// What stands behind a Writer: it checks changes, makes callers wait for room and for acks, and
// keeps a worker in step with its world's ticks. WriterLink does the talking.
//
//   UpdateStream updates(connection, rules, ask, options);
//   absl::Status status = updates.Add(change);
//
// Thread-safe. The public methods mean what Writer says of them.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/writing/awaited_batch.h"
#include "client/cpp/src/writing/change.h"
#include "client/cpp/src/writing/known_rules.h"
#include "client/cpp/src/writing/row_checks.h"
#include "client/cpp/src/writing/writer_link.h"
#include "nearfield/call.h"
#include "nearfield/writer.h"

namespace nearfield::internal {

class UpdateStream {
 public:
  // Starts to open the stream.
  UpdateStream(std::shared_ptr<const Connection> connection, WorldRules rules, KnownRules::Ask ask,
               WriterOptions options);

  // With the name that was made up, if none was given.
  const WriterOptions& options() const { return options_; }

  absl::StatusOr<Ids> AwaitOpen(const CallOptions& call);
  absl::Status SetFrame(uint64_t frame);
  absl::Status Add(const Change& change);
  absl::Status Flush(const CallOptions& call);
  uint64_t EndBatch();
  // See AwaitedBatch::End.
  absl::StatusOr<AwaitedBatch> EndBatchForRead(const std::string& world);
  absl::Status EndTick();
  absl::StatusOr<TickReport> AwaitTick(const CallOptions& call);
  WriterProgress progress() const;
  Outcome TakeOutcome();
  absl::Status status() const;
  absl::Status Close(const CallOptions& call);
  void Cancel();
  // Close for a caller who did not, and so has no status to learn of a loss from.
  void Finish();

 private:
  using Lock = WriterLink::Lock;

  // A worker's last batch of a tick.
  struct Commit {
    uint64_t tick = 0;
    uint64_t batch = 0;
  };

  const WorldRules& Rules();
  // A worker would wait for ever, since only its own commit makes room.
  bool waits_for_room() const { return options_.when_full == WhenFull::kWait && !options_.worker; }
  absl::Status AddAroundBadRows(Change rest, BadRow bad, const WorldRules& rules);
  absl::Status AddChecked(std::span<const Change> changes);
  absl::Status CheckWorker() const;

  // The rest require the link's lock.

  bool accepting() const { return !link_->failed() && !closing_; }
  absl::Status Refusal() const;
  absl::Status Await(const std::function<bool()>& reached, const char* what,
                     const CallOptions& call, Lock& lock);
  void CloseOrFail(const CallOptions& call, Lock& lock);
  absl::Status FullError() const;

  KnownRules rules_;
  const WriterOptions options_;
  const std::shared_ptr<WriterLink> link_;

  // The tick that the caller was last given to read, until it commits the next.
  std::optional<uint64_t> reading_;
  Commit commit_;
  bool closing_ = false;
};

}  // namespace nearfield::internal
