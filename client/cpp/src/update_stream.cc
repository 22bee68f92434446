#include "client/cpp/src/update_stream.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/call.h"
#include "client/cpp/src/decode.h"
#include "client/cpp/src/steady_deadline.h"

namespace nearfield::internal {

UpdateStream::UpdateStream(std::shared_ptr<const Connection> connection, WorldRules rules,
                           const WriterOptions& options)
    : connection_(std::move(connection)),
      rules_(std::move(rules)),
      options_(options),
      outbox_(connection_->limits(), options.max_buffered_bytes) {}

void UpdateStream::Open() {
  v1::StreamUpdatesRequest opening;
  opening.set_world(rules_.name);
  opening.set_incarnation(options_.incarnation);

  const Lock lock(mutex_);
  stream_ = connection_->Open(Method("StreamUpdates"), absl::InfiniteFuture(), shared_from_this());
  writing_ = true;
  stream_->Write(opening);
  stream_->Read(ack_);
}

absl::Status UpdateStream::Add(const Change& change) {
  if (absl::Status status = CheckColumns(change, rules_); !status.ok()) return status;
  std::optional<BadRow> bad = FindBadRow(change, rules_);
  return bad.has_value() ? AddAroundBadRows(change, *std::move(bad)) : AddChecked({&change, 1});
}

absl::Status UpdateStream::AddAroundBadRows(Change rest, BadRow bad) {
  std::vector<Change> good;
  size_t bad_rows = 0;
  for (std::optional<BadRow> next = bad; next.has_value(); next = FindBadRow(rest, rules_)) {
    if (next->row > 0) good.push_back(rest.TakeFront(next->row));
    rest.TakeFront(1);
    ++bad_rows;
  }
  good.push_back(rest);
  if (absl::Status status = AddChecked(good); !status.ok()) return status;
  if (bad_rows > 1) absl::StrAppend(&bad.why, " (the first of ", bad_rows, " bad rows)");
  return RowError(bad.row, bad.why);
}

absl::Status UpdateStream::AddChecked(std::span<const Change> changes) {
  Lock lock(mutex_);
  if (!accepting()) return Refusal();
  const bool may_wait = options_.when_full == WhenFull::kWait;
  if (!may_wait && outbox_.full()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the writer holds ", outbox_.bytes(),
                     " bytes that the server has not stored, and its limit", " is ",
                     options_.max_buffered_bytes, " (max_buffered_bytes); try again later"));
  }
  for (Change rest : changes) {
    while (rest.size() > 0) {
      while (may_wait && outbox_.full() && accepting()) changed_.wait(lock);
      if (!accepting()) return Refusal();
      const size_t taken = outbox_.Add(rest);
      Send(lock);
      if (taken == rest.size()) break;
      rest.TakeFront(taken);
    }
  }
  return absl::OkStatus();
}

absl::Status UpdateStream::Flush(const CallOptions& call) {
  Lock lock(mutex_);
  return Await(&Outbox::applied, call, lock);
}

uint64_t UpdateStream::EndBatch() {
  Lock lock(mutex_);
  const uint64_t last = outbox_.EndBatch();
  Send(lock);
  return last;
}

WriterProgress UpdateStream::progress() const {
  const Lock lock(mutex_);
  return {.applied = outbox_.applied(),
          .stored = outbox_.stored(),
          .buffered_bytes = outbox_.bytes(),
          .incarnation = incarnation_};
}

Outcome UpdateStream::TakeOutcome() {
  const Lock lock(mutex_);
  outcome_.incarnation = incarnation_;
  return std::exchange(outcome_, {});
}

absl::Status UpdateStream::status() const {
  const Lock lock(mutex_);
  return accepting() ? absl::OkStatus() : Refusal();
}

absl::Status UpdateStream::Close(const CallOptions& call) {
  Lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  absl::Status status = Await(&Outbox::stored, call, lock);
  if (!status.ok()) {
    Fail(status);
  } else if (!std::exchange(closed_, true) && !writing_) {
    stream_->EndWrites();
  }
  return status;
}

void UpdateStream::Cancel() {
  const Lock lock(mutex_);
  Fail(absl::CancelledError("the writer was canceled"));
}

void UpdateStream::OnRead() {
  Lock lock(mutex_);
  if (!failure_.ok()) return;
  if (!outbox_.Acknowledge(ack_.applied(), ack_.stored())) {
    return Fail(Malformed("it acks a batch that was not sent"));
  }
  incarnation_ = ack_.incarnation();
  AppendOutcome(ack_.outcome(), options_.max_outcome_ids, outcome_);
  changed_.notify_all();
  stream_->Read(ack_);
  Send(lock);
}

void UpdateStream::OnWritten() {
  Lock lock(mutex_);
  writing_ = false;
  closed_ ? stream_->EndWrites() : Send(lock);
}

void UpdateStream::OnDone(absl::Status status) {
  const Lock lock(mutex_);
  Fail(status.ok() ? absl::UnavailableError("the server ended the update stream")
                   : ExplainUpdateError(std::move(status)));
}

absl::Status UpdateStream::Refusal() const {
  return failure_.ok() ? absl::FailedPreconditionError("the writer is closed") : failure_;
}

void UpdateStream::Send(Lock& lock) {
  if (writing_ || !failure_.ok()) return;
  auto request = outbox_.NextToSend();
  if (request == nullptr) return;
  writing_ = true;
  const std::shared_ptr<Stream> stream = stream_;
  // Encoding and the system call take long enough to matter to the other threads.
  lock.unlock();
  stream->Write(*request);
  lock.lock();
}

absl::Status UpdateStream::Await(Mark mark, const CallOptions& call, Lock& lock) {
  if (!failure_.ok()) return failure_;
  const uint64_t last = outbox_.EndBatch();
  Send(lock);
  const auto reached = [&] { return incarnation_ != 0 && (outbox_.*mark)() >= last; };
  changed_.wait_until(lock, call.stop, SteadyDeadline(connection_->TimeoutOf(call)),
                      [&] { return reached() || !failure_.ok(); });
  if (reached()) return absl::OkStatus();
  if (!failure_.ok()) return failure_;
  if (call.stop.stop_requested()) return Canceled();
  return absl::DeadlineExceededError(absl::StrCat("the server at ", connection_->address(),
                                                  " did not ack the updates within the timeout"));
}

void UpdateStream::Fail(absl::Status why) {
  if (closed_ || !failure_.ok()) return;
  failure_ = std::move(why);
  outbox_.Abandon();
  stream_->Cancel(failure_);
  changed_.notify_all();
}

}  // namespace nearfield::internal
