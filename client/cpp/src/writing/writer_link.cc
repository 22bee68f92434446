#include "client/cpp/src/writing/writer_link.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/connection/call.h"
#include "client/cpp/src/connection/steady_deadline.h"
#include "client/cpp/src/decode.h"

namespace nearfield::internal {
namespace {

v1::LapseAction LapseActionOf(const WriterOptions& options) {
  switch (options.on_lapse) {
    case LapseAction::kRelease:
      return v1::LAPSE_ACTION_RELEASE;
    case LapseAction::kRemove:
      return v1::LAPSE_ACTION_REMOVE;
    case LapseAction::kHandOver:
      return v1::LAPSE_ACTION_HAND_OVER;
    case LapseAction::kDefault:
      break;
  }
  return options.heir.empty() ? v1::LAPSE_ACTION_RELEASE : v1::LAPSE_ACTION_HAND_OVER;
}

bool ColumnsMatch(const v1::Messages& messages) {
  const int count = CountOf(messages.ids());
  return messages.data_size() == count && messages.senders_size() == count;
}

}  // namespace

WriterLink::WriterLink(std::shared_ptr<const Connection> connection, const std::string& world,
                       const WriterOptions& options)
    : connection_(std::move(connection)),
      reconnect_timeout_(options.reconnect_timeout),
      outbox_(connection_->limits(), options),
      inbox_(options.worker ? SIZE_MAX : options.max_outcome_ids),
      heartbeat_(options.lease_seconds) {
  opening_.set_world(world);
  opening_.set_incarnation(options.incarnation);
  v1::OpenWriter& writer = *opening_.mutable_writer();
  writer.set_name(SendableName(options.name));
  writer.set_worker(options.worker);
  writer.set_lease_seconds(options.lease_seconds);
  writer.set_heartbeat_seconds(heartbeat_.promised_seconds());
  writer.set_on_lapse(LapseActionOf(options));
  writer.set_heir(SendableName(options.heir));
}

AwaitedBatch::Standing WriterLink::StandingOf(uint64_t batch) const {
  AwaitedBatch::Standing standing = {
      .failure = failure_, .opened = opened(), .applied = outbox_.marks().applied >= batch};
  // A writer closes only when all is stored, and the server then forgets its generation.
  if (!opened() || ended() || close_ever_sent_) return standing;
  standing.after.set_writer(opening_.writer().name());
  standing.after.set_generation(inbox_.generation());
  standing.after.set_sequence(outbox_.LastPieceOf(batch));
  return standing;
}

void WriterLink::Watch(std::weak_ptr<AwaitedBatch::Watcher> watcher) {
  ForgetDeadWatchers();
  watchers_.insert(std::move(watcher));
}

void WriterLink::ForgetDeadWatchers() {
  std::erase_if(watchers_, [](const auto& watcher) { return watcher.expired(); });
}

void WriterLink::TellWatchers() {
  ForgetDeadWatchers();
  if (watchers_.empty()) return;
  // On another thread, since they look at the link under locks of their own.
  RunAt(absl::Now(), [watchers = watchers_] {
    for (const auto& weak : watchers) {
      if (const auto watcher = weak.lock()) watcher->OnWriterChanged();
    }
  });
}

void WriterLink::Connect() {
  if (opened()) {
    opening_.set_incarnation(inbox_.incarnation());
    v1::OpenWriter& writer = *opening_.mutable_writer();
    writer.set_generation(inbox_.generation());
    writer.set_stored(outbox_.stored_pieces());
    const std::vector<uint64_t> orders = outbox_.Orders();
    writer.mutable_batch_orders()->Assign(orders.begin(), orders.end());
    opening_.set_heard(inbox_.ConfirmAll());
  } else {
    // A fresh open numbers its notices from 1 again.
    inbox_ = Inbox(inbox_.max_outcome_ids());
  }
  heartbeat_.NoteSent(Heartbeat::Clock::now());
  if (stream_ == nullptr && heartbeat_.needed()) ScheduleHeartbeat();
  stream_ = connection_->Open(Method("StreamUpdates"), absl::InfiniteFuture(), shared_from_this());
  writing_ = true;
  stream_->Write(opening_);
  stream_->Read(message_);
}

void WriterLink::Send(Lock& lock) {
  if (writing_ || !connected_ || ended()) return;
  const auto request = NextToSend();
  if (request == nullptr) return;
  heartbeat_.NoteSent(Heartbeat::Clock::now());
  writing_ = true;
  const std::shared_ptr<Stream> stream = stream_;
  // Encoding and the system call take long enough to matter to the other threads.
  lock.unlock();
  stream->Write(*request);
  lock.lock();
}

std::shared_ptr<const v1::StreamUpdatesRequest> WriterLink::NextToSend() {
  const bool close = !close_sent_ && ready_to_close();
  const bool store = !close_sent_ && !close && outbox_.AskToStore(close_after_.has_value());
  if (!close && !store && !inbox_.confirmation_due()) {
    if (auto batch = close_sent_ ? nullptr : outbox_.NextToSend()) return batch;
    if (!heartbeat_.TakeDue(Heartbeat::Clock::now())) return nullptr;
  }
  auto request = std::make_shared<v1::StreamUpdatesRequest>();
  request->set_store_now(store);
  if (close) inbox_.StopHearing();
  request->set_heard(inbox_.Confirm());
  request->set_close(close);
  if (close) close_sent_ = close_ever_sent_ = true;
  return request;
}

void WriterLink::ScheduleHeartbeat() {
  const absl::Duration wait = absl::Seconds(heartbeat_.Wait(Heartbeat::Clock::now()).count());
  RunAt(absl::Now() + wait, [weak = weak_from_this()] {
    const std::shared_ptr<WriterLink> link = weak.lock();
    if (link == nullptr) return;
    Lock lock = link->Acquire();
    if (link->ended()) return;
    // In this order, a heartbeat that falls due between the two is not passed over.
    link->ScheduleHeartbeat();
    link->Send(lock);
  });
}

absl::Status WriterLink::Await(const std::function<bool()>& reached, const char* what,
                               const CallOptions& call, Lock& lock) {
  changed_.wait_until(lock, call.stop, SteadyDeadline(connection_->TimeoutOf(call)),
                      [&] { return reached() || ended(); });
  if (reached()) return absl::OkStatus();
  if (failed()) return failure_;
  if (closed_) return Closed();
  if (call.stop.stop_requested()) return Canceled();
  return absl::DeadlineExceededError(
      absl::StrCat("the timeout passed before the server at ", connection_->address(), " ", what,
                   interruption_.ok() ? "" : "; ", interruption_.message()));
}

void WriterLink::Close(uint64_t last, Lock& lock) {
  close_after_ = last;
  CloseIfAway();
  Send(lock);
}

bool WriterLink::ready_to_close() const {
  return close_after_.has_value() && opened() && outbox_.marks().stored >= *close_after_;
}

// Only a worker has a place to give up. Any other writer gains nothing by waiting for a server that
// it cannot reach, which forgets the name in time.
void WriterLink::CloseIfAway() {
  if (connected_ || !ready_to_close() || opening_.writer().worker()) return;
  closed_ = true;
  stream_->Cancel(Canceled());
}

absl::Status WriterLink::TellFailure() {
  untold_loss_ = false;
  return failure_;
}

void WriterLink::Fail(absl::Status why) {
  if (ended()) return;
  failure_ = std::move(why);
  outbox_.Abandon();
  // What was applied to a world that has since been dropped or cleared is not missed.
  const bool gone = absl::IsNotFound(failure_) || MustPutAgain(failure_);
  const uint64_t done = gone ? outbox_.marks().applied : outbox_.marks().stored;
  untold_loss_ = !opening_.writer().worker() && done < outbox_.EndBatch();
  stream_->Cancel(failure_);
  changed_.notify_all();
  TellWatchers();
}

void WriterLink::OnRead() {
  Lock lock(mutex_);
  if (ended()) return;
  heartbeat_.NoteAnswer();
  if (const Inbox::Ack* ack = inbox_.Receive(message_)) {
    const Marks marks{ack->received(), ack->applied(), ack->stored()};
    if (!(ack->has_opened() ? outbox_.Resume(marks) : outbox_.Acknowledge(marks)) ||
        !outbox_.KeepOrders(marks.applied, {ack->batch_orders().data(),
                                            static_cast<size_t>(ack->batch_orders_size())})) {
      return Fail(Malformed("its marks do not fit the batches that were sent"));
    }
    if (!ColumnsMatch(ack->messages())) return Fail(Malformed("its messages are not whole"));
    if (ack->has_opened()) OnOpened(*ack);
    backoff_.Reset();
    changed_.notify_all();
  }
  stream_->Read(message_);
  Send(lock);
}

void WriterLink::OnOpened(const Inbox::Ack& ack) {
  const bool fresh = opening_.writer().generation() == 0;
  if (fresh && ack.opened().committed()) inherited_commit_ = ack.opened().open_tick();
  // A server that restarts has lost the commits of the open tick, and this one cannot be resent.
  if (!ack.opened().committed() && inherited_commit_ != 0 &&
      ack.opened().open_tick() == inherited_commit_) {
    inherited_commit_ = 0;
    inbox_.RestoreOutcome();
  }
  connected_ = true;
  interruption_ = absl::OkStatus();
  if (fresh) TellWatchers();
}

void WriterLink::OnWritten() {
  Lock lock(mutex_);
  writing_ = false;
  Send(lock);
}

void WriterLink::OnDone(absl::Status status) {
  const Lock lock(mutex_);
  const bool was_open = std::exchange(connected_, false);
  inbox_.Interrupt();
  changed_.notify_all();
  if (ended()) return;
  // A close whose answer was lost shows as a generation that can no longer be resumed.
  closed_ =
      std::exchange(close_sent_, false) ? status.ok() : close_ever_sent_ && absl::IsAborted(status);
  CloseIfAway();
  if (closed_) return;
  if (backoff_.Follows(stream_->miss())) return Connect();
  if (absl::IsResourceExhausted(status) && was_open && outbox_.Refit(connection_->limits()))
    return Connect();
  if (!IsInterruption(status)) return Fail(ExplainUpdateError(std::move(status)));
  if (!absl::IsUnavailable(status)) {
    status = absl::UnavailableError(
        absl::StrCat("the stream to ", connection_->address(), " ended: ", status.ToString()));
  }
  Reconnect(std::move(status));
}

void WriterLink::Reconnect(absl::Status cause) {
  const absl::Time now = absl::Now();
  if (interruption_.ok()) interrupted_at_ = now;
  interruption_ = std::move(cause);
  if (now - interrupted_at_ >= reconnect_timeout_) return Fail(interruption_);
  backoff_.Retry([weak = weak_from_this()] {
    const std::shared_ptr<WriterLink> link = weak.lock();
    if (link == nullptr) return;
    const Lock lock = link->Acquire();
    if (!link->ended()) link->Connect();
  });
}

}  // namespace nearfield::internal
