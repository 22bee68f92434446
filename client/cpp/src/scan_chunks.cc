// World::ScanChunks, the one call whose pace is the caller's: the next chunk is read only when the
// last has been taken, so gRPC's flow control holds the rest back at the server.

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "absl/cleanup/cleanup.h"
#include "absl/time/clock.h"
#include "client/cpp/src/call.h"
#include "client/cpp/src/connection.h"
#include "client/cpp/src/decode.h"
#include "client/cpp/src/requests.h"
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

}  // namespace

absl::Status World::ScanChunks(const ScanOptions& options,
                               const std::function<absl::Status(const Snapshot&)>& visit,
                               const CallOptions& call) const {
  const auto mailbox = std::make_shared<Mailbox>();
  const absl::Time deadline = absl::Now() + call.timeout.value_or(absl::InfiniteDuration());
  const auto stream = connection_->Open(internal::Method("Scan"), deadline, mailbox);
  const auto cancel = [&stream] { stream->Cancel(internal::Canceled()); };
  const absl::Cleanup on_return = cancel;
  const std::stop_callback on_stop(call.stop, cancel);

  stream->WriteLast(internal::ScanRequest(name_, options));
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
  if (!mailbox->status().ok()) return mailbox->status();
  return total == rows ? absl::OkStatus() : internal::Malformed("it is cut short");
}

}  // namespace nearfield
