#include "client/cpp/src/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/credentials.h"

namespace nearfield::internal {
namespace {

using Codec = grpc::SerializationTraits<Message>;

absl::Status Explain(const grpc::Status& status, const std::string& address) {
  switch (status.error_code()) {
    case grpc::UNAVAILABLE:
      return absl::UnavailableError(
          absl::StrCat("the server at ", address, " is unavailable: ", status.error_message()));
    case grpc::DEADLINE_EXCEEDED:
      return absl::DeadlineExceededError(
          absl::StrCat("the server at ", address, " did not answer within the timeout"));
    default:
      return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
  }
}

// Reads and writes start from outside gRPC's reactions too, which is only legal under a hold. The
// hold lasts until `ended_` is set, and operations start with the mutex held and `ended_` unset.
class GrpcStream final : public Stream,
                         private grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  GrpcStream(std::string method, std::string address, std::shared_ptr<Listener> listener)
      : method_(std::move(method)), address_(std::move(address)), listener_(std::move(listener)) {}

  // Unless it is OK, `unusable` says why the channel will fail the call.
  void Start(std::shared_ptr<Stream> self, const std::shared_ptr<grpc::Channel>& channel,
             absl::Time deadline, const std::string& token, const absl::Status& unusable) {
    self_ = std::move(self);
    reason_ = unusable;
    if (unusable.ok() && !token.empty()) context_.AddMetadata("authorization", "Bearer " + token);
    if (deadline != absl::InfiniteFuture()) context_.set_deadline(absl::ToChronoTime(deadline));
    // The headers then share a packet with the first message.
    context_.set_initial_metadata_corked(true);
    grpc::GenericStub(channel).PrepareBidiStreamingCall(&context_, method_, {}, this);
    AddHold();
    StartCall();
  }

  void Read(Message& message) override {
    const std::lock_guard lock(mutex_);
    if (ended_) return;
    destination_ = &message;
    StartRead(&incoming_);
  }

  void Write(const Message& message) override { Send(message, {}); }

  void WriteLast(const Message& message) override {
    Send(message, grpc::WriteOptions().set_last_message());
  }

  void EndWrites() override {
    const std::lock_guard lock(mutex_);
    if (!ended_) StartWritesDone();
  }

  void Cancel(absl::Status reason) override { End(std::move(reason)); }

 private:
  void Send(const Message& message, grpc::WriteOptions options) {
    grpc::ByteBuffer bytes;
    bool owned = false;
    if (!Codec::Serialize(message, &bytes, &owned).ok()) {
      return End(absl::ResourceExhaustedError("the request is too large to encode"));
    }
    const std::lock_guard lock(mutex_);
    if (ended_) return;
    outgoing_.Swap(&bytes);
    StartWrite(&outgoing_, options);
  }

  // With an OK `reason`, the server's status stands.
  void End(absl::Status reason) {
    {
      const std::lock_guard lock(mutex_);
      if (std::exchange(ended_, true)) return;
      reason_.Update(std::move(reason));
    }
    if (!reason_.ok()) context_.TryCancel();
    RemoveHold();
  }

  void OnReadDone(bool ok) override {
    if (!ok) return End(absl::OkStatus());
    // Parsed here because gRPC would pass off a malformed message as the end of the stream.
    if (!Codec::Deserialize(&incoming_, destination_).ok()) {
      return End(absl::InternalError(
          absl::StrCat("the server at ", address_, " sent a message that cannot be parsed")));
    }
    listener_->OnRead();
  }

  void OnWriteDone(bool ok) override {
    if (ok) listener_->OnWritten();
  }

  void OnDone(const grpc::Status& status) override {
    const std::shared_ptr<Stream> self = std::move(self_);
    const std::shared_ptr<Listener> listener = std::move(listener_);
    listener->OnDone(reason_.ok() ? Explain(status, address_) : reason_);
  }

  const std::string method_;
  const std::string address_;
  std::shared_ptr<Listener> listener_;
  std::shared_ptr<Stream> self_;
  grpc::ClientContext context_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  Message* destination_ = nullptr;

  std::mutex mutex_;
  bool ended_ = false;
  absl::Status reason_;
};

// gRPC 1.51 joins its callback threads when the last channel that used them goes, and aborts if
// that happens on one of them, as it does when a call outlives its Client. So one channel, which
// has no credentials and never connects, uses them once and is kept for good.
void PinCallbackThreads() {
  struct Pin {
    grpc::GenericStub stub{grpc::CreateChannel("", nullptr)};
    grpc::ClientContext context;
    grpc::Slice nothing;
    grpc::ByteBuffer request{&nothing, 1};
    grpc::ByteBuffer response;
    const std::string method = "/pin";

    Pin() {
      stub.UnaryCall(&context, method, {}, &request, &response, [](const grpc::Status&) {});
    }
  };
  // Volatile, or the pointer is optimized away and a leak checker reports the pin.
  [[maybe_unused]] static const Pin* const volatile pin = new Pin;
}

grpc::ChannelArguments ArgumentsFor(const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, options.own_connection ? 1 : 0);
  // gRPC's retries do not resume streams, and cost every call a copy of its state.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // The default wait grows to two minutes, long after a restarted server is back.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2'000);
  // Finds a server that vanished without closing. The server permits a ping every 10 seconds.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (options.tls && !options.tls->server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.tls->server_name);
  }
  return arguments;
}

}  // namespace

Connection::Connection(std::string_view address, const ClientOptions& options)
    : address_(address), options_(options) {
  const auto credentials = CredentialsFor(options);
  unusable_ = credentials.status();
  // With no credentials, a channel never connects, and fails every call.
  channel_ =
      grpc::CreateCustomChannel(address_, credentials.value_or(nullptr), ArgumentsFor(options));
  PinCallbackThreads();
}

std::shared_ptr<Stream> Connection::Open(const std::string& method, absl::Time deadline,
                                         std::shared_ptr<Stream::Listener> listener) const {
  auto stream = std::make_shared<GrpcStream>(method, address_, std::move(listener));
  stream->Start(stream, channel_, deadline, options_.token, unusable_);
  return stream;
}

}  // namespace nearfield::internal
