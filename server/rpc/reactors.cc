#include "server/rpc/reactors.h"

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

// Two methods here override only in some instances of their templates, so cannot be marked.
#ifdef __clang__
#pragma clang diagnostic ignored "-Winconsistent-missing-override"
#endif

namespace nearfield::server {
namespace {

// A Parse for `bytes`. gRPC lends a call's one request as const, but has no more use for it.
auto Parser(Ticket& ticket, const Bytes& bytes) {
  return [&](Message& request) { return ticket.Read(const_cast<Bytes&>(bytes), request); };
}

Bytes Serialize(const Message& message) {
  grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

// A reactor for a call that has failed already.
template <typename Reactor>
Reactor* Refuse(Ticket& ticket, const absl::Status& status) {
  struct Refusal : Reactor {
    void OnDone() override { delete this; }
  };
  auto* reactor = new Refusal();
  reactor->Finish(ticket.End(status));
  return reactor;
}

// Carries a Reply. The next chunk is made only once the one before has gone, so a slow reader holds
// little. It owns itself until OnDone.
template <typename Reactor>
class ReplyReactor : public Reactor, public Task {
 public:
  // `response` is for a unary call.
  static Reactor* Start(Ticket ticket, OpenReply open, const Bytes& request, Bytes* response) {
    ReplyOr reply = open(ticket.context(), Parser(ticket, request));
    if (!reply.ok()) return Refuse<Reactor>(ticket, reply.status());
    const auto reactor =
        std::make_shared<ReplyReactor>(std::move(ticket), *std::move(reply), response);
    reactor->self_ = reactor;
    reactor->Wake();
    return reactor.get();
  }

  ReplyReactor(Ticket ticket, std::unique_ptr<Reply> reply, Bytes* response)
      : Task(reply->hosted()),
        ticket_(std::move(ticket)),
        reply_(std::move(reply)),
        response_(response) {}

 protected:
  void OnCancel() override {
    cancelled_ = true;
    Wake();
  }

  // An override only in a stream.
  void OnWriteDone(bool ok) {  // NOLINT(modernize-use-override)
    if (!ok) cancelled_ = true;
    writing_ = false;
    Wake();
  }

  void OnDone() override { const auto last = std::move(self_); }

 private:
  static constexpr bool kUnary = std::is_same_v<Reactor, grpc::ServerUnaryReactor>;

  bool Step(Budget& budget) override {
    if (!reply_ || writing_) return true;
    if (cancelled_ && reply_->may_stop()) return Fail(absl::CancelledError());
    const absl::StatusOr<Reply::Progress> progress = reply_->Advance(budget);
    if (!progress.ok()) return Fail(progress.status());
    if (*progress == Reply::Progress::kWorking) return false;
    if (*progress == Reply::Progress::kWaiting) return Wait();

    Bytes message = Serialize(reply_->message());
    if (const absl::Status held = ticket_.HoldAnswer(message.Length()); !held.ok())
      return Fail(held);
    ticket_.OnSent(message.Length());
    (kUnary ? response_ : &chunk_)->Swap(&message);
    if constexpr (kUnary) {
      this->Finish(ticket_.End(absl::OkStatus()));
    } else if (*progress == Reply::Progress::kLastMessage) {
      this->StartWriteAndFinish(&chunk_, {}, ticket_.End(absl::OkStatus()));
    } else {
      writing_ = true;
      this->StartWrite(&chunk_);
      return true;
    }
    return Release();
  }

  bool Wait() {
    if (!std::exchange(attached_, true)) {
      hosted().Attach(shared_from_this(), reply_->link());
      return false;  // The tick may have come just before.
    }
    const absl::Status ended = hosted().ended();
    return ended.ok() || Fail(ended);
  }

  bool Fail(const absl::Status& status) {
    this->Finish(ticket_.End(status));
    return Release();
  }

  bool Release() {
    if (attached_) hosted().Detach(this, reply_->link());
    reply_.reset();
    return true;
  }

  std::shared_ptr<ReplyReactor> self_;
  Ticket ticket_;
  std::unique_ptr<Reply> reply_;
  Bytes* const response_;
  Bytes chunk_;
  bool attached_ = false;
  std::atomic<bool> writing_ = false;
  std::atomic<bool> cancelled_ = false;
};

// Carries a Session. It owns itself until OnDone, and its session may hold it for longer.
template <typename Reactor>
class SessionReactor : public Reactor, public Peer {
 public:
  // Without `request`, the stream's first message opens the session.
  static Reactor* Start(Ticket ticket, OpenSession open, const Bytes* request) {
    if (const absl::Status opened = ticket.OpenStream(); !opened.ok()) {
      return Refuse<Reactor>(ticket, opened);
    }
    const auto reactor = std::make_shared<SessionReactor>(std::move(ticket), open);
    reactor->self_ = reactor;
    if (request == nullptr) {
      reactor->Read();
    } else {
      reactor->Receive(*request);
    }
    return reactor.get();
  }

  SessionReactor(Ticket ticket, OpenSession open) : ticket_(std::move(ticket)), open_(open) {}

  void Read() override {
    const std::lock_guard lock(mutex_);
    if constexpr (kReads) {
      if (!end_) this->StartRead(&in_);
    }
  }

  void Send(const Message& message) override {
    Bytes bytes = Serialize(message);
    const std::lock_guard lock(mutex_);
    if (end_) return;
    if (absl::Status allowed = ticket_.CheckNotRevoked(); !allowed.ok()) {
      return EndLocked(std::move(allowed));
    }
    ticket_.OnSent(bytes.Length());
    backlog_ += bytes.Length() + kMessageOverhead;
    outbox_.emplace_back().Swap(&bytes);
    if (outbox_.size() == 1) WriteFirst();
  }

  bool IsBehind(size_t bytes) override {
    const std::lock_guard lock(mutex_);
    wake_when_sent_ |= backlog_ > bytes;
    return backlog_ > bytes;
  }

  void End(absl::Status status) override {
    const std::lock_guard lock(mutex_);
    if (!end_) EndLocked(std::move(status));
  }

 protected:
  // An override only in a stream that reads.
  void OnReadDone(bool ok) {  // NOLINT(modernize-use-override)
    if (ok) {
      Bytes message;
      message.Swap(&in_);
      return Receive(message);
    }
    if (!session_) return End(absl::OkStatus());
    session_->OnInputEnd();
    session_->Wake();
  }

  // gRPC runs no reaction from within the calls that are made under the lock.
  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    backlog_ -= writing_bytes_ + kMessageOverhead;
    outbox_.pop_front();
    if (!ok) {
      outbox_.clear();
      if (!end_) end_ = absl::CancelledError();
    }
    if (!outbox_.empty()) return WriteFirst();
    if (end_) return this->Finish(ticket_.End(*end_));
    if (!std::exchange(wake_when_sent_, false)) return;
    lock.unlock();
    session_->Wake();
  }

  void OnCancel() override { End(absl::CancelledError()); }

  void OnDone() override {
    const auto last = std::move(self_);
    if (const auto session = std::move(session_)) {
      session->OnClosed();
      session->Wake();
    }
  }

 private:
  static constexpr bool kReads = !std::is_same_v<Reactor, grpc::ServerWriteReactor<Bytes>>;
  static constexpr size_t kMessageOverhead = 256;

  void EndLocked(absl::Status status) {
    end_ = std::move(status);
    // A status that is sent too early can overtake the messages before it.
    if (outbox_.empty()) this->Finish(ticket_.End(*end_));
  }

  void WriteFirst() {
    writing_bytes_ = outbox_.front().Length();
    this->StartWrite(&outbox_.front());
  }

  void Receive(const Bytes& message) {
    if (session_) {
      // The session may ask for the next message before it returns.
      const std::lock_guard alone(receiving_);
      session_->OnMessage(Parser(ticket_, message));
      ticket_.ReleaseRequest();
    } else {
      SessionOr session = open_(ticket_.context(), Parser(ticket_, message), self_);
      ticket_.ReleaseRequest();
      if (!session.ok()) return End(session.status());
      session_ = *std::move(session);
      session_->Start();
    }
    session_->Wake();
  }

  Ticket ticket_;
  const OpenSession open_;
  std::shared_ptr<SessionReactor> self_;
  std::shared_ptr<Session> session_;
  Bytes in_;
  std::mutex receiving_;

  std::mutex mutex_;
  std::list<Bytes> outbox_;  // The first is being written.
  size_t writing_bytes_ = 0;
  size_t backlog_ = 0;
  bool wake_when_sent_ = false;
  std::optional<absl::Status> end_;
};

}  // namespace

grpc::ServerUnaryReactor* React(Ticket ticket, MessageOr (*answer)(const Context&, Parse),
                                grpc::CallbackServerContext* call, const Bytes* request,
                                Bytes* response, bool once_stored) {
  const MessageOr message = answer(ticket.context(), Parser(ticket, *request));
  if (message.ok()) {
    *response = Serialize(**message);
    ticket.OnSent(response->Length());
  }
  grpc::ServerUnaryReactor* reactor = call->DefaultReactor();
  if (message.ok() && once_stored) {
    const auto kept = std::make_shared<Ticket>(std::move(ticket));
    kept->context().host.WhenStored(
        [reactor, kept](const absl::Status& stored) { reactor->Finish(kept->End(stored)); });
  } else {
    reactor->Finish(ticket.End(message.status()));
  }
  return reactor;
}

grpc::ServerUnaryReactor* React(Ticket ticket, OpenReply open, const Bytes* request,
                                Bytes* response) {
  return ReplyReactor<grpc::ServerUnaryReactor>::Start(std::move(ticket), open, *request, response);
}

grpc::ServerWriteReactor<Bytes>* React(Ticket ticket, OpenReply open, const Bytes* request) {
  return ReplyReactor<grpc::ServerWriteReactor<Bytes>>::Start(std::move(ticket), open, *request,
                                                              nullptr);
}

grpc::ServerBidiReactor<Bytes, Bytes>* React(Ticket ticket, OpenSession open) {
  return SessionReactor<grpc::ServerBidiReactor<Bytes, Bytes>>::Start(std::move(ticket), open,
                                                                      nullptr);
}

grpc::ServerWriteReactor<Bytes>* React(Ticket ticket, OpenSession open, const Bytes* request) {
  return SessionReactor<grpc::ServerWriteReactor<Bytes>>::Start(std::move(ticket), open, request);
}

}  // namespace nearfield::server
