#include "server/grpc/relay.h"

#include <mutex>
#include <string>
#include <utility>

#include "grpcpp/support/client_callback.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

using Guard = std::lock_guard<std::mutex>;

// What every shape of call needs. The call's mutex guards it.
class Passage : public Carrier, public std::enable_shared_from_this<Passage> {
 public:
  Passage(ServerCall& call, CallGuard& guard, std::unique_ptr<Forwarder::Hop> hop, Bytes& request,
          std::function<void()> redirected)
      : call_(call.shared_from_this()),
        guard_(guard),
        hop_(std::move(hop)),
        request_(request),
        redirected_(std::move(redirected)) {}

  virtual void Start(const std::string& method) {
    const auto done = [self = shared_from_this()](const grpc::Status& status) {
      self->OnHopDone(status);
    };
    hop_->stub().UnaryCall(&hop_->context(), method, {}, &request_, &response_, done);
  }

  void OnCancel() final { Abort(absl::CancelledError()); }

 protected:
  void Abort(const absl::Status& why) {
    aborted_.Update(why);
    if (hop_) hop_->context().TryCancel();
  }

  void OnHopDone(const grpc::Status& status) {
    const Guard lock(call_->mutex());
    const bool redirected = aborted_.ok() && !committed_ && hop_->WasRedirected();
    const absl::Status outcome = aborted_.ok() ? hop_->Explain(status) : aborted_;
    // Before the call ends, after which the server may be gone.
    hop_.reset();
    if (redirected) return redirected_();
    if (!outcome.ok() || call_->shape() != ServerCall::Shape::kUnary) {
      return call_->End(guard_.End(outcome));
    }
    guard_.OnSent(response_.Length());
    call_->EndWith(response_, guard_.End(outcome));
  }

  const std::shared_ptr<ServerCall> call_;
  CallGuard& guard_;
  std::unique_ptr<Forwarder::Hop> hop_;
  Bytes& request_;
  Bytes response_;
  bool committed_ = false;  // The first message is gone, so the call can go nowhere else.

 private:
  const std::function<void()> redirected_;
  absl::Status aborted_;
};

class StreamPassage final : public Passage {
 public:
  using Passage::Passage;

  void Start(const std::string& method) override {
    far_.passage = std::static_pointer_cast<StreamPassage>(shared_from_this());
    hop_->stub().PrepareBidiStreamingCall(&hop_->context(), method, {}, &far_);
    // The call's reactions start operations too, which gRPC allows only under a hold.
    far_.AddHold();
    grpc::WriteOptions options;
    if (call_->shape() != ServerCall::Shape::kDuplex) options.set_last_message();
    far_.StartWrite(&request_, options);
    far_.StartRead(&response_);
    far_.StartCall();
  }

 private:
  // The other node's end.
  struct Far : grpc::ClientBidiReactor<Bytes, Bytes> {
    // A refusal has no headers, and then this is not ok.
    void OnReadInitialMetadataDone(bool ok) override { passage->OnMayRead(ok); }
    void OnWriteDone(bool ok) override { passage->OnMayRead(ok); }
    void OnReadDone(bool ok) override { passage->OnAnswer(ok); }
    void OnDone(const grpc::Status& status) override {
      const auto last = std::move(passage);
      last->OnHopDone(status);
    }

    std::shared_ptr<StreamPassage> passage;
  };

  void OnMayRead(bool ok) {
    const Guard lock(call_->mutex());
    if (!ok || !open_ || --obstacles_ > 0) return;
    committed_ = true;
    request_.Clear();
    guard_.ReleaseRequest();
    call_->Read(request_);
  }

  void OnReadDone(bool ok) override {
    const Guard lock(call_->mutex());
    if (!open_) return;
    if (!ok) return far_.StartWritesDone();
    if (const absl::Status held = guard_.HoldRequest(request_); !held.ok()) {
      return Abort(held);
    }
    obstacles_ = 1;
    far_.StartWrite(&request_);
  }

  void OnAnswer(bool ok) {
    const Guard lock(call_->mutex());
    if (!ok) return Close();
    if (const absl::Status held = guard_.HoldAnswer(response_.Length()); !held.ok()) {
      Abort(held);
      return Close();
    }
    guard_.OnSent(response_.Length());
    call_->Write(response_);
  }

  void OnWriteDone(bool ok) override {
    const Guard lock(call_->mutex());
    response_.Clear();
    if (ok) return far_.StartRead(&response_);
    Abort(absl::CancelledError());
    Close();
  }

  // No answer is on its way to the caller, so the status cannot overtake one.
  void Close() {
    open_ = false;
    far_.RemoveHold();
  }

  Far far_;
  bool open_ = true;
  // Before the caller's next message is read: the write of the last, and at first the headers.
  int obstacles_ = 2;
};

}  // namespace

void Relay(ServerCall& call, CallGuard& guard, std::unique_ptr<Forwarder::Hop> hop, Bytes& first,
           std::function<void()> redirected) {
  const std::shared_ptr<Passage> passage =
      call.shape() == ServerCall::Shape::kUnary
          ? std::make_shared<Passage>(call, guard, std::move(hop), first, std::move(redirected))
          : std::make_shared<StreamPassage>(call, guard, std::move(hop), first,
                                            std::move(redirected));
  call.Attach(passage);
  passage->Start(Text("/nearfield.v1.NearfieldService/", guard.method().name));
}

}  // namespace nearfield::server
