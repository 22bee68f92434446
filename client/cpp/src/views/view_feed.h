// The network side of a ViewStream: it sends what a ViewLedger has due, and reads whole rounds a
// little ahead of the caller. A lost connection is made again in Next, once the ledger has learned
// all that the old stream had to say.
//
//   auto feed = std::make_shared<ViewFeed>(connection, "arena", options);
//   feed->Open();
//   if (feed->Next(timeout, stop, round) == ViewFeed::Outcome::kRound) Apply(round);
//
// Thread-safe. The methods that ViewStream has too mean what it says of them.

#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/src/connection/backoff.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/views/view_ledger.h"
#include "client/cpp/src/views/wire_round.h"
#include "client/cpp/src/writing/awaited_batch.h"
#include "nearfield/v1/views.pb.h"
#include "nearfield/view_stream.h"

namespace nearfield::internal {

class ViewFeed final : public Stream::Listener,
                       public AwaitedBatch::Watcher,
                       public std::enable_shared_from_this<ViewFeed> {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  enum class Outcome {
    kNothing,
    kRound,
    // The rounds that follow are those of a new stream.
    kRestarted,
  };

  ViewFeed(std::shared_ptr<const Connection> connection, std::string world,
           const ViewOptions& options);

  void Open();

  absl::Status Put(ViewId id, const View& view);
  void Drop(ViewId id);
  absl::StatusOr<uint64_t> RequestRound(const RoundOptions& options);

  // Exchanges `round`, whose memory is used again, for the next one.
  Outcome Next(Deadline deadline, const std::stop_token& stop, WireRound& round);

  absl::Status status() const;
  absl::Status outage() const;

  // Ends the stream for good.
  void Fail(absl::Status why);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void OnRead() override;
  void OnWritten() override;
  void OnDone(absl::Status status) override;
  void OnRetryDue();
  void OnWriterChanged() override;

  // The rest require `mutex_`.

  void Connect();
  // Ends the stream, to be made again, if a round might come too early on it, or never.
  bool EndIfMisled();
  void Send(v1::StreamViewsRequest request = {});
  // Starts the next read, unless one is under way or enough rounds are waiting.
  void Read();
  void Take(WireRound& round);

  const std::shared_ptr<const Connection> connection_;
  const std::string world_;
  const ViewOptions options_;
  // These two belong to the read that is under way.
  v1::ViewsResponse chunk_;
  WireRound partial_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  ViewLedger ledger_;
  // Null between streams.
  std::shared_ptr<Stream> stream_;
  bool reading_ = false;
  bool writing_ = false;
  std::deque<WireRound> waiting_;
  size_t waiting_bytes_ = 0;
  WireRound spare_;
  uint64_t incarnation_;

  // Why the last stream ended, if that is final. It becomes `failure_` after the waiting rounds.
  absl::Status ending_;
  absl::Status failure_;
  absl::Status outage_;
  Backoff backoff_;
  bool retry_due_ = false;
};

}  // namespace nearfield::internal
