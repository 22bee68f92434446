#include "server/rpc/reactors.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "grpcpp/support/proto_buffer_reader.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

// A Parse for `bytes`.
auto Parser(const Context& context, const Bytes& bytes) {
  return [&](Message& message) {
    if (const size_t limit = context.limits.max_request_size; bytes.Length() > limit) {
      return absl::ResourceExhaustedError(Text("the request takes ", Size(bytes.Length()),
                                               ", over the limit of ", Size(limit),
                                               " (--max-request-size); split it"));
    }
    Bytes shared = bytes;
    grpc::ProtoBufferReader reader(&shared);
    if (reader.status().ok() && message.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
    return Invalid("the request is not a valid ", message.GetTypeName(),
                   "; check that its strings are UTF-8");
  };
}

Bytes Serialize(const Message& message) {
  grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

// Advances a Reply until it has a message. Only its job ends the call, so the reactor outlives
// that.
template <typename Reactor>
class ReplyReactor : public Reactor {
 public:
  void Start(ReplyOr reply) {
    if (!reply.ok()) return this->Finish(ToGrpc(reply.status()));
    reply_ = *std::move(reply);
    Continue();
  }

  void OnCancel() override { cancelled_ = true; }
  void OnDone() override { delete this; }

 protected:
  void Continue() {
    reply_->hosted().Run([this](Budget& budget) {
      const absl::StatusOr<Reply::Progress> progress =
          cancelled_ && reply_->may_stop() ? absl::CancelledError() : reply_->Advance(budget);
      if (!progress.ok()) {
        this->Finish(ToGrpc(progress.status()));
      } else if (*progress != Reply::Progress::kWorking) {
        Deliver(Serialize(reply_->message()), *progress == Reply::Progress::kLastMessage);
      } else {
        return false;
      }
      return true;
    });
  }

 private:
  virtual void Deliver(Bytes message, bool last) = 0;

  std::unique_ptr<Reply> reply_;
  std::atomic<bool> cancelled_ = false;
};

class UnaryReactor : public ReplyReactor<grpc::ServerUnaryReactor> {
 public:
  explicit UnaryReactor(Bytes* response) : response_(response) {}

 private:
  void Deliver(Bytes message, bool /*last*/) override {
    response_->Swap(&message);
    Finish(grpc::Status::OK);
  }

  Bytes* const response_;
};

// The next chunk is made only once the one before has gone, so a slow reader holds little.
class ChunkReactor : public ReplyReactor<grpc::ServerWriteReactor<Bytes>> {
 private:
  void Deliver(Bytes message, bool last) override {
    chunk_.Swap(&message);
    if (last) return StartWriteAndFinish(&chunk_, {}, grpc::Status::OK);
    StartWrite(&chunk_);
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    Continue();
  }

  Bytes chunk_;
};

// It owns itself until OnDone, and its session may hold it for longer.
class DuplexReactor : public grpc::ServerBidiReactor<Bytes, Bytes>, public Peer {
 public:
  explicit DuplexReactor(const Context& context) : context_(context) {}

  void Start(std::shared_ptr<DuplexReactor> self, std::shared_ptr<Session> session) {
    self_ = std::move(self);
    session_ = std::move(session);
    Read();
  }

  void Read() override {
    const std::lock_guard lock(mutex_);
    read_wanted_ = true;
    Pump();
  }

  void Send(const Message& message) override {
    Bytes bytes = Serialize(message);
    const std::lock_guard lock(mutex_);
    if (end_ || broken_) return;
    backlog_ += bytes.Length() + kMessageOverhead;
    outbox_.emplace_back().Swap(&bytes);
    Pump();
  }

  void End(absl::Status status) override {
    const std::lock_guard lock(mutex_);
    if (!end_) end_ = std::move(status);
    Pump();
  }

 private:
  // With this much waiting to be sent, nothing more is read.
  static constexpr size_t kMostBacklog = size_t{1} << 20;
  static constexpr size_t kMessageOverhead = 256;

  // Starts whatever can start. gRPC runs no reaction from within these calls.
  void Pump() {
    if (finished_) return;
    if (!writing_ && !outbox_.empty()) {
      writing_ = true;
      backlog_ -= outbox_.front().Length() + kMessageOverhead;
      out_.Swap(&outbox_.front());
      outbox_.pop_front();
      StartWrite(&out_);
    }
    if (read_wanted_ && !end_ && backlog_ < kMostBacklog) {
      read_wanted_ = false;
      StartRead(&in_);
    }
    // A status that is sent too early can overtake the messages before it.
    if (end_ && !writing_) {
      finished_ = true;
      Finish(ToGrpc(*end_));
    }
  }

  void OnReadDone(bool ok) override {
    if (!ok) return session_->OnInputEnd();
    Bytes message;
    message.Swap(&in_);
    session_->OnMessage(Parser(context_, message));
  }

  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(mutex_);
    writing_ = false;
    out_.Clear();
    if (!ok) {
      broken_ = true;
      outbox_.clear();
      backlog_ = 0;
    }
    Pump();
  }

  void OnCancel() override { End(absl::CancelledError()); }

  void OnDone() override {
    const auto self = std::move(self_);
    std::exchange(session_, nullptr)->OnClosed();
  }

  const Context& context_;
  std::shared_ptr<DuplexReactor> self_;
  std::shared_ptr<Session> session_;
  Bytes in_;

  std::mutex mutex_;
  std::deque<Bytes> outbox_;
  Bytes out_;
  size_t backlog_ = 0;
  bool read_wanted_ = false;
  bool writing_ = false;
  bool broken_ = false;
  bool finished_ = false;
  std::optional<absl::Status> end_;
};

}  // namespace

grpc::ServerUnaryReactor* React(const Context& context, MessageOr (*answer)(const Context&, Parse),
                                grpc::CallbackServerContext* call, const Bytes* request,
                                Bytes* response) {
  const MessageOr message = answer(context, Parser(context, *request));
  if (message.ok()) *response = Serialize(**message);
  grpc::ServerUnaryReactor* reactor = call->DefaultReactor();
  reactor->Finish(ToGrpc(message.status()));
  return reactor;
}

grpc::ServerUnaryReactor* React(const Context& context, ReplyOr (*open)(const Context&, Parse),
                                const Bytes* request, Bytes* response) {
  auto* reactor = new UnaryReactor(response);
  reactor->Start(open(context, Parser(context, *request)));
  return reactor;
}

grpc::ServerWriteReactor<Bytes>* React(const Context& context,
                                       ReplyOr (*open)(const Context&, Parse),
                                       const Bytes* request) {
  auto* reactor = new ChunkReactor();
  reactor->Start(open(context, Parser(context, *request)));
  return reactor;
}

grpc::ServerBidiReactor<Bytes, Bytes>* React(
    const Context& context,
    std::shared_ptr<Session> (*open)(const Context&, std::shared_ptr<Peer>)) {
  const auto reactor = std::make_shared<DuplexReactor>(context);
  reactor->Start(reactor, open(context, reactor));
  return reactor.get();
}

}  // namespace nearfield::server
