// What each call does, apart from how gRPC carries it. These few shapes are all that the reactors
// know, which keeps gRPC's headers out of the other files here.

#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message_lite.h"
#include "server/host/host.h"
#include "server/rpc/limits.h"
#include "server/world/budget.h"

namespace nearfield::server {

using Message = google::protobuf::MessageLite;

// Parses the bytes that came into a message of the type expected.
using Parse = absl::FunctionRef<absl::Status(Message&)>;

struct Context {
  Host& host;
  Limits limits;
};

// The answer to one request, worked out a slice and a message at a time. Not thread-safe.
class Reply {
 public:
  enum class Progress { kWorking, kMessage, kLastMessage };

  explicit Reply(WorldUse use) : use_(std::move(use)) {}
  virtual ~Reply() = default;

  virtual absl::StatusOr<Progress> Advance(Budget& budget) = 0;

  // After kMessage or kLastMessage, until the next Advance.
  virtual const Message& message() const = 0;

  // Whether the work may stop when the caller goes away.
  virtual bool may_stop() const { return true; }

  HostedWorld& hosted() const { return *use_.hosted(); }
  const std::shared_ptr<World>& world() const { return use_.world(); }

 private:
  WorldUse use_;
};

// The sending side of a bidirectional stream. Thread-safe, and harmless once the stream has ended.
class Peer {
 public:
  virtual ~Peer() = default;

  // Asks for one more message. It is held back while the peer is far behind with reading.
  virtual void Read() = 0;
  virtual void Send(const Message& message) = 0;
  // Ends the stream after what was sent.
  virtual void End(absl::Status status) = 0;
};

// The logic of a bidirectional stream. It is called with no lock held.
class Session {
 public:
  virtual ~Session() = default;

  virtual void OnMessage(Parse parse) = 0;
  // No more will come: the client has said so, or is gone.
  virtual void OnInputEnd() = 0;
  // The call is over.
  virtual void OnClosed() = 0;
};

using MessageOr = absl::StatusOr<std::unique_ptr<Message>>;
using ReplyOr = absl::StatusOr<std::unique_ptr<Reply>>;

MessageOr CreateWorld(const Context& context, Parse parse);
MessageOr GetWorld(const Context& context, Parse parse);
MessageOr ListWorlds(const Context& context, Parse parse);
MessageOr ClearWorld(const Context& context, Parse parse);
MessageOr DropWorld(const Context& context, Parse parse);

ReplyOr OpenUpdate(const Context& context, Parse parse);
ReplyOr OpenQuery(const Context& context, Parse parse);
ReplyOr OpenStreamQuery(const Context& context, Parse parse);
ReplyOr OpenNeighbors(const Context& context, Parse parse);
ReplyOr OpenGet(const Context& context, Parse parse);
ReplyOr OpenStreamGet(const Context& context, Parse parse);
ReplyOr OpenScan(const Context& context, Parse parse);

std::shared_ptr<Session> OpenStreamUpdates(const Context& context, std::shared_ptr<Peer> peer);

}  // namespace nearfield::server
