#include "client/cpp/src/views/view_feed.h"

#include <utility>

#include "client/cpp/src/decode.h"
#include "client/cpp/src/reading/requests.h"

namespace nearfield::internal {
namespace {

// It reads ahead, so that a slow frame finds all the rounds that came during it, but only so far.
constexpr size_t kMaxWaitingBytes = size_t{1} << 20;

}  // namespace

ViewFeed::ViewFeed(std::shared_ptr<const Connection> connection, std::string world,
                   const ViewOptions& options)
    : connection_(std::move(connection)),
      world_(std::move(world)),
      options_(options),
      ledger_(connection_->limits()),
      incarnation_(options.incarnation) {}

void ViewFeed::Open() {
  const Lock lock(mutex_);
  Connect();
}

absl::Status ViewFeed::Put(ViewId id, const View& view) {
  const Lock lock(mutex_);
  if (!failure_.ok()) return failure_;
  absl::Status status = ledger_.Put(id, view);
  Send();
  return status;
}

void ViewFeed::Drop(ViewId id) {
  const Lock lock(mutex_);
  ledger_.Drop(id);
  Send();
}

absl::StatusOr<uint64_t> ViewFeed::RequestRound(const RoundOptions& options) {
  absl::StatusOr<AwaitedBatch> after = AwaitedBatch::End(options.after, world_);
  if (!after.ok()) return after.status();
  const Lock lock(mutex_);
  if (!after->empty()) after->Watch(weak_from_this());
  const uint64_t request = ledger_.rounds().Add(*std::move(after));
  Send();
  return request;
}

ViewFeed::Outcome ViewFeed::Next(Deadline deadline, const std::stop_token& stop, WireRound& round) {
  Lock lock(mutex_);
  if (!failure_.ok()) return Outcome::kNothing;
  const auto has_news = [this] { return !waiting_.empty() || !ending_.ok() || retry_due_; };
  // Even a wait that is over at once costs a system call, and Poll is called often.
  if (std::chrono::steady_clock::now() < deadline) {
    changed_.wait_until(lock, stop, deadline, has_news);
  }
  if (!waiting_.empty()) {
    Take(round);
    return Outcome::kRound;
  }
  failure_.Update(ending_);
  if (!std::exchange(retry_due_, false)) return Outcome::kNothing;
  ledger_.Restart();
  Connect();
  return Outcome::kRestarted;
}

absl::Status ViewFeed::status() const {
  const Lock lock(mutex_);
  return failure_;
}

absl::Status ViewFeed::outage() const {
  const Lock lock(mutex_);
  return outage_;
}

void ViewFeed::Fail(absl::Status why) {
  Lock lock(mutex_);
  failure_.Update(why);
  const std::shared_ptr<Stream> stream = stream_;
  lock.unlock();
  if (stream != nullptr) stream->Cancel(std::move(why));
}

void ViewFeed::OnRead() {
  absl::Status status = partial_.Append(chunk_);
  const Lock lock(mutex_);
  if (!status.ok()) return stream_->Cancel(std::move(status));
  if (chunk_.ends_round() && EndIfMisled()) return;
  reading_ = false;
  outage_ = absl::OkStatus();
  backoff_.Reset();
  incarnation_ = partial_.incarnation;
  if (chunk_.ends_round()) {
    waiting_bytes_ += partial_.bytes;
    waiting_.push_back(std::exchange(partial_, std::exchange(spare_, {})));
    changed_.notify_all();
  }
  Read();
}

void ViewFeed::OnWritten() {
  const Lock lock(mutex_);
  writing_ = false;
  outage_ = absl::OkStatus();
  Send();
}

void ViewFeed::OnDone(absl::Status status) {
  const Lock lock(mutex_);
  const Miss miss = std::exchange(stream_, nullptr)->miss();
  partial_.Clear();
  const bool refitted = absl::IsResourceExhausted(status) && ledger_.Refit(connection_->limits());
  if (!refitted && !IsInterruption(status)) {
    ending_ = ExplainUpdateError(std::move(status));
    changed_.notify_all();
  } else if (failure_.ok() && backoff_.Follows(miss)) {
    // Nothing came on that stream, so the reader has nothing to be told.
    ledger_.Restart();
    Connect();
  } else if (failure_.ok()) {
    outage_ = status.ok() ? absl::UnavailableError("the server ended the stream") : status;
    backoff_.Retry([self = shared_from_this()] { self->OnRetryDue(); });
  }
}

void ViewFeed::OnRetryDue() {
  const Lock lock(mutex_);
  retry_due_ = true;
  changed_.notify_all();
}

void ViewFeed::OnWriterChanged() {
  const Lock lock(mutex_);
  if (!EndIfMisled()) Send();
}

bool ViewFeed::EndIfMisled() {
  if (stream_ == nullptr || !ledger_.rounds().misled()) return false;
  stream_->Cancel(absl::UnavailableError("the writer that a round waited for was interrupted"));
  return true;
}

void ViewFeed::Connect() {
  stream_ = connection_->Open(Method("StreamViews"), absl::InfiniteFuture(), shared_from_this());
  reading_ = writing_ = false;

  v1::StreamViewsRequest opening;
  opening.set_world(world_);
  opening.set_incarnation(incarnation_);
  v1::ViewOptions& options = *opening.mutable_options();
  options.set_interval_seconds(absl::ToDoubleSeconds(options_.interval));
  options.set_on_request(options_.on_request);
  options.set_max_unread_rounds(ViewLedger::kMaxUnreadRounds);
  Encode(options_.columns, *options.mutable_columns());
  Send(std::move(opening));
  Read();
}

void ViewFeed::Send(v1::StreamViewsRequest request) {
  if (stream_ == nullptr || writing_ || !ledger_.FillRequest(request)) return;
  writing_ = true;
  stream_->Write(request);
}

void ViewFeed::Read() {
  if (stream_ == nullptr || reading_ || waiting_bytes_ >= kMaxWaitingBytes) return;
  reading_ = true;
  stream_->Read(chunk_);
}

void ViewFeed::Take(WireRound& round) {
  spare_ = std::exchange(round, std::move(waiting_.front()));
  spare_.Clear();
  waiting_.pop_front();
  waiting_bytes_ -= round.bytes;
  ledger_.Settle(round);
  Send();
  Read();
}

}  // namespace nearfield::internal
