// World::ScanChunks, the one call whose pace is the caller's: the next chunk is read only when the
// last has been taken, so gRPC's flow control holds the rest back at the server.

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "client/cpp/src/connection/backoff.h"
#include "client/cpp/src/connection/call.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/decode.h"
#include "client/cpp/src/reading/requests.h"
#include "nearfield/world.h"

namespace nearfield {
namespace {

// Passes chunks from gRPC's thread to the caller's, one at a time.
class Mailbox final : public internal::Stream::Listener {
 public:
  v1::ScanResponse& chunk() { return chunk_; }

  // True when chunk() has been filled, and false when the stream has ended with status().
  bool WaitForChunk() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return filled_ || done_; });
    return std::exchange(filled_, false);
  }

  const absl::Status& status() const { return status_; }

 private:
  void OnRead() override {
    const std::lock_guard lock(mutex_);
    filled_ = true;
    changed_.notify_one();
  }

  void OnDone(absl::Status status) override {
    const std::lock_guard lock(mutex_);
    status_ = std::move(status);
    done_ = true;
    changed_.notify_one();
  }

  v1::ScanResponse chunk_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool filled_ = false;
  bool done_ = false;
  absl::Status status_;
};

// One attempt. It sets `miss` if the stream fails.
absl::Status ScanOnce(const internal::Connection& connection, const v1::ScanRequest& request,
                      const std::function<absl::Status(const Snapshot&)>& visit,
                      absl::Time deadline, const std::stop_token& stop, internal::Miss& miss) {
  const auto mailbox = std::make_shared<Mailbox>();
  const auto stream = connection.Open(internal::Method("Scan"), deadline, mailbox);
  const auto cancel = [&stream] { stream->Cancel(internal::Canceled()); };
  const absl::Cleanup on_return = cancel;
  const std::stop_callback on_stop(stop, cancel);

  stream->WriteLast(request);
  stream->Read(mailbox->chunk());
  size_t rows = 0;
  std::optional<size_t> total;
  while (mailbox->WaitForChunk()) {
    const v1::ScanResponse& chunk = mailbox->chunk();
    Snapshot part{{}, chunk.incarnation(), chunk.total_entities(), internal::TickOf(chunk)};
    if (absl::Status status = internal::AppendRows(chunk.entities(), part); !status.ok()) {
      return status;
    }
    rows += part.size();
    total = part.total;
    stream->Read(mailbox->chunk());
    if (absl::Status status = visit(part); !status.ok()) return status;
  }
  miss = stream->miss();
  if (!mailbox->status().ok()) return mailbox->status();
  if (request.follow()) return absl::UnavailableError("the server ended the scan");
  return total == rows ? absl::OkStatus() : internal::Malformed("it is cut short");
}

}  // namespace

absl::Status World::ScanChunks(const ScanOptions& options,
                               const std::function<absl::Status(const Snapshot&)>& visit,
                               const CallOptions& call) const {
  const absl::Time deadline = absl::Now() + call.timeout.value_or(absl::InfiniteDuration());
  const auto after = internal::AwaitedBatch::End(options.after, name_);
  if (!after.ok()) return after.status();
  // A visit cannot be taken back, as the answer to an outdated request would have to be.
  if (!after->empty()) {
    absl::Status flushed = options.after->Flush({deadline - absl::Now(), call.stop});
    if (!flushed.ok()) return flushed;
  }
  const v1::ScanRequest request = internal::ScanRequest(name_, options);
  internal::Pursuit pursuit;
  while (true) {
    internal::Miss miss = internal::Miss::kNone;
    absl::Status status = ScanOnce(*connection_, request, visit, deadline, call.stop, miss);
    const std::optional<absl::Duration> wait = pursuit.WaitAfter(miss, *connection_);
    if (!wait.has_value()) return status;
    absl::SleepFor(std::min(*wait, deadline - absl::Now()));
  }
}

}  // namespace nearfield
