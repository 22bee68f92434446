#include "client/cpp/src/connection/call.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "client/cpp/src/connection/steady_deadline.h"

namespace nearfield::internal {

void Call::Start(std::shared_ptr<const Connection> connection, std::string method,
                 const CallOptions& options, AwaitedBatch after) {
  connection_ = std::move(connection);
  method_ = std::move(method);
  deadline_ = absl::Now() + connection_->TimeoutOf(options);
  after_ = std::move(after);
  on_stop_.emplace(options.stop, [this] { Settle(Canceled()); });
  if (!after_.empty()) after_.Watch(weak_from_this());
  SendNextRequest();
}

bool Call::WaitUntilDone(absl::Duration timeout) {
  std::unique_lock lock(mutex_);
  const auto done = [this] { return status_.has_value(); };
  const absl::Duration left = deadline_ - absl::Now();
  if (const absl::Duration wait = std::min(timeout, left); wait > absl::ZeroDuration()) {
    settled_.wait_until(lock, SteadyDeadline(wait), done);
  }
  if (done() || (timeout < left && left > absl::ZeroDuration())) return done();
  lock.unlock();
  Expire();
  return true;
}

absl::Status Call::WaitForStatus() {
  WaitUntilDone(absl::InfiniteDuration());
  // It has been set under the lock, and never changes again.
  return *status_;
}

void Call::Settle(absl::Status status) {
  std::shared_ptr<Stream> stream;
  {
    const std::lock_guard lock(mutex_);
    if (status_.has_value()) return;
    status_ = std::move(status);
    stream = stream_;
  }
  settled_.notify_all();
  if (stream != nullptr) stream->Cancel(Canceled());
}

void Call::Expire() {
  std::unique_lock lock(mutex_);
  if (status_.has_value()) return;
  const std::shared_ptr<Stream> stream = stream_;
  lock.unlock();
  Settle(stream != nullptr ? stream->NoteTimeout() : TimedOut(connection_->address()));
}

void Call::SendNextRequest() {
  request_ = NextRequest();
  request_ == nullptr ? Settle(absl::OkStatus()) : Send();
}

void Call::Send(bool on_fresh_stream) {
  if (absl::Now() >= deadline_) return Expire();
  std::unique_lock lock(mutex_);
  if (status_.has_value()) return;
  if (!after_.empty()) {
    const AwaitedBatch::Standing standing = after_.Look();
    if (!standing.failure.ok()) {
      lock.unlock();
      return Settle(standing.failure);
    }
    awaits_writer_ = !standing.opened;
    if (awaits_writer_) return;
    SetAfter(standing.after);
    awaited_sequence_ = standing.after.sequence();
  }
  answered_ = false;
  const Message& request = *request_;
  const std::shared_ptr<Stream> stream = stream_ =
      method_ == kOnReadStream ? connection_->Borrow(on_fresh_stream, shared_from_this())
                               : connection_->Open(method_, deadline_, shared_from_this());
  lock.unlock();
  stream->WriteLast(request);
  stream->Read(response());
}

bool Call::Outdated() const {
  return awaited_sequence_ != 0 && after_.Look().after.sequence() != awaited_sequence_;
}

void Call::OnRead() {
  if (absl::Now() >= deadline_) return Expire();
  if (!std::exchange(answered_, true)) outdated_ = Outdated();
  if (!outdated_) {
    if (absl::Status status = AddResponse(); !status.ok()) return Settle(std::move(status));
  }
  // `stream_` changes only between streams, so it needs no lock here.
  stream_->Read(response());
}

void Call::OnDone(absl::Status status) {
  std::unique_lock lock(mutex_);
  if (status_.has_value()) return;
  // From here on Settle cannot cancel the stream, which may soon be another call's.
  const std::shared_ptr<Stream> stream = std::move(stream_);
  lock.unlock();
  const Miss miss = stream->miss();
  if (status.ok()) stream->Release();
  if (miss == Miss::kStale) return Send(/*on_fresh_stream=*/true);
  if (answered_ ? outdated_ : Outdated()) return Send();

  const bool refused = absl::IsResourceExhausted(status) && !answered_;
  if (status.ok() || (refused && Refit(connection_->limits()))) return SendNextRequest();
  const std::optional<absl::Duration> wait = pursuit_.WaitAfter(miss, *connection_);
  if (!wait.has_value()) return Settle(Explain(std::move(status)));
  if (*wait == absl::ZeroDuration()) return Send();
  RunAt(std::min(absl::Now() + *wait, deadline_), [self = shared_from_this()] { self->Send(); });
}

void Call::OnWriterChanged() {
  // The server would wait for a batch that may never come.
  if (const absl::Status failure = after_.Look().failure; !failure.ok()) return Settle(failure);
  std::unique_lock lock(mutex_);
  if (!std::exchange(awaits_writer_, false)) return;
  lock.unlock();
  Send();
}

}  // namespace nearfield::internal
