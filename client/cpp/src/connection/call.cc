#include "client/cpp/src/connection/call.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "client/cpp/src/connection/steady_deadline.h"

namespace nearfield::internal {

void Call::Start(std::shared_ptr<const Connection> connection, std::string method,
                 const CallOptions& options) {
  connection_ = std::move(connection);
  method_ = std::move(method);
  deadline_ = absl::Now() + connection_->TimeoutOf(options);
  on_stop_.emplace(options.stop, [this] { Settle(Canceled()); });
  SendNextRequest();
}

bool Call::WaitUntilDone(absl::Duration timeout) {
  std::unique_lock lock(mutex_);
  const auto done = [this] { return status_.has_value(); };
  if (timeout <= absl::ZeroDuration()) return done();
  return settled_.wait_until(lock, SteadyDeadline(timeout), done);
}

absl::Status Call::WaitForStatus() {
  std::unique_lock lock(mutex_);
  while (!status_.has_value()) settled_.wait(lock);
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

void Call::SendNextRequest() {
  request_ = NextRequest();
  answered_ = false;
  request_ == nullptr ? Settle(absl::OkStatus()) : Send();
}

void Call::Send() {
  std::shared_ptr<Stream> stream;
  {
    const std::lock_guard lock(mutex_);
    if (status_.has_value()) return;
    stream = stream_ = connection_->Open(method_, deadline_, shared_from_this());
  }
  stream->WriteLast(*request_);
  stream->Read(response());
}

void Call::OnRead() {
  answered_ = true;
  if (absl::Status status = AddResponse(); !status.ok()) return Settle(std::move(status));
  // `stream_` changes only between streams, so it needs no lock here.
  stream_->Read(response());
}

void Call::OnDone(absl::Status status) {
  const bool refused = absl::IsResourceExhausted(status) && !answered_;
  if (status.ok() || (refused && Refit(connection_->limits()))) return SendNextRequest();
  const std::optional<absl::Duration> wait = pursuit_.WaitAfter(stream_->miss(), *connection_);
  if (!wait.has_value()) return Settle(Explain(std::move(status)));
  if (*wait == absl::ZeroDuration()) return Send();
  RunAt(std::min(absl::Now() + *wait, deadline_), [self = shared_from_this()] { self->Send(); });
}

}  // namespace nearfield::internal
