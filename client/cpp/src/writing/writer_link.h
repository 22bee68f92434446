// Keeps a writer's stream going: opens it, sends what the outbox has, gives the acks to the inbox,
// and after an interruption resumes where the server left off. Whichever thread finds the stream
// free sends the next message, and gRPC's timer sends heartbeats, so it has no thread.
//
//   auto link = std::make_shared<WriterLink>(connection, "arena", options);
//   WriterLink::Lock lock = link->Acquire();
//   link->Connect();
//   link->outbox().Add(change, /*more_follow=*/false);
//   link->Send(lock);
//
// Every other method requires the lock from Acquire. Those that take it may let go of it a while.

#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cpp/src/connection/backoff.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/writing/awaited_batch.h"
#include "client/cpp/src/writing/heartbeat.h"
#include "client/cpp/src/writing/inbox.h"
#include "client/cpp/src/writing/outbox.h"
#include "nearfield/call.h"
#include "nearfield/v1/updates.pb.h"
#include "nearfield/writer.h"

namespace nearfield::internal {

inline absl::Status Closed() { return absl::FailedPreconditionError("the writer is closed"); }

class WriterLink final : public Stream::Listener, public std::enable_shared_from_this<WriterLink> {
 public:
  using Lock = std::unique_lock<std::mutex>;

  // `options` must hold a name.
  WriterLink(std::shared_ptr<const Connection> connection, const std::string& world,
             const WriterOptions& options);

  Lock Acquire() { return Lock(mutex_); }

  Outbox& outbox() { return outbox_; }
  Inbox& inbox() { return inbox_; }

  // A stream has opened at some time, and one is open now.
  bool opened() const { return inbox_.generation() != 0; }
  bool connected() const { return connected_; }
  // The tick that the name had committed when it was opened, or 0 if that was published.
  uint64_t inherited_commit() const { return inherited_commit_; }
  // Close has done its work.
  bool closed() const { return closed_; }
  // It has stopped for good, other than by closing.
  bool failed() const { return !failure_.ok(); }
  // Why, if it has. The caller is taken to be told.
  absl::Status TellFailure();
  // It failed with changes that are not stored, and the caller has not been told.
  bool untold_loss() const { return untold_loss_; }

  AwaitedBatch::Standing StandingOf(uint64_t batch) const;
  // For as long as `watcher` lives.
  void Watch(std::weak_ptr<AwaitedBatch::Watcher> watcher);

  // Starts the first stream.
  void Connect();

  // Starts the next write, if one is due and none is under way.
  void Send(Lock& lock);

  // Waits until `reached` holds, or the link ends. `what` is what the server has then done.
  absl::Status Await(const std::function<bool()>& reached, const char* what,
                     const CallOptions& call, Lock& lock);
  // Waits for anything to change, or for Notify.
  void Wait(Lock& lock) { changed_.wait(lock); }
  void Notify() { changed_.notify_all(); }

  // Tells the server that the writer is done, once it has stored every batch up to `last`.
  void Close(uint64_t last, Lock& lock);

  // Ends the link, unless it has ended.
  void Fail(absl::Status why);

 private:
  void OnRead() override;
  void OnWritten() override;
  void OnDone(absl::Status status) override;

  bool ended() const { return closed_ || failed(); }
  bool ready_to_close() const;
  void CloseIfAway();
  void OnOpened(const Inbox::Ack& ack);
  void Reconnect(absl::Status cause);
  void ScheduleHeartbeat();
  void ForgetDeadWatchers();
  void TellWatchers();
  std::shared_ptr<const v1::StreamUpdatesRequest> NextToSend();

  const std::shared_ptr<const Connection> connection_;
  const absl::Duration reconnect_timeout_;
  Inbox::Ack message_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Outbox outbox_;
  Inbox inbox_;
  Heartbeat heartbeat_;
  // The first message of the next stream.
  v1::StreamUpdatesRequest opening_;
  uint64_t inherited_commit_ = 0;
  std::set<std::weak_ptr<AwaitedBatch::Watcher>, std::owner_less<>> watchers_;

  // One at a time: the next starts only after this one's OnDone.
  std::shared_ptr<Stream> stream_;
  bool connected_ = false;
  bool writing_ = false;

  // While not connected, why not and since when.
  absl::Status interruption_;
  absl::Time interrupted_at_;
  Backoff backoff_;

  // Set by Close.
  std::optional<uint64_t> close_after_;
  // On the present stream, and on any.
  bool close_sent_ = false;
  bool close_ever_sent_ = false;
  bool closed_ = false;
  absl::Status failure_;
  bool untold_loss_ = false;
};

}  // namespace nearfield::internal
