// The way to a server or a cluster, and the library's only contact with gRPC. On the wire every
// kind of call is a stream of messages each way, so this one shape serves them all.
//
//   std::shared_ptr<Stream> stream = connection.Open(Method("Scan"), deadline, listener);
//   stream->WriteLast(request);
//   stream->Read(response);  // Then listener->OnRead(), or OnDone() if there are no more.
//
// Thread-safe.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "google/protobuf/message_lite.h"
#include "nearfield/call.h"
#include "nearfield/client.h"

namespace nearfield::internal {

using Message = google::protobuf::MessageLite;

// The full name of one of NearfieldService's calls.
inline std::string Method(const char* name) {
  return std::string("/nearfield.v1.NearfieldService/") + name;
}

// Calls `attempt` on one of gRPC's threads.
void RunAt(absl::Time time, std::function<void()> attempt);

absl::Status TimedOut(const std::string& address);

// Why a call that failed is known to have done nothing, so that it is safe to make again.
enum class Miss {
  kNone,
  kRedirected,   // Another node holds its world, and the connection now knows which.
  kUnreachable,  // There was no connection to send it on.
  kStale,        // It was a read, on a kept stream that ended before the answer began.
};

// One call. At most one read and one write may be under way. No method blocks or calls the listener
// itself, and all do nothing once the call has ended.
class Stream {
 public:
  // Called on gRPC's threads, so it must not block. OnRead and OnWritten may run at the same time.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnRead() = 0;
    // Not called for a write that fails.
    virtual void OnWritten() {}
    // The last call, which comes once a Read finds no more messages, or after Cancel.
    virtual void OnDone(absl::Status status) = 0;
  };

  virtual ~Stream() = default;

  // `message` must live as long as the listener.
  virtual void Read(Message& message) = 0;

  // These copy the message. Nothing is sent before the first write.
  virtual void Write(const Message& message) = 0;
  virtual void WriteLast(const Message& message) = 0;

  // Ends the call with the error `reason`, unless it has ended already.
  virtual void Cancel(absl::Status reason) = 0;

  // From OnDone on.
  virtual Miss miss() const = 0;

  // For a deadline that the caller keeps itself, and that has passed: later calls avoid the
  // stream's node. Returns the error.
  virtual absl::Status NoteTimeout() = 0;
  // Whether a new call would go to the same node.
  virtual bool on_course() const = 0;
  // After OnDone with OK: the caller has no more use for the stream, so another may have it.
  virtual void Release() {}
};

class ReadStreams;

class Connection {
 public:
  // What a client's connections have in common.
  struct Shared;

  Connection(std::string_view addresses, const ClientOptions& options);

  // The way to whichever node holds `world`.
  std::shared_ptr<Connection> To(std::string world) const;

  // As the caller gave them.
  const std::string& address() const;
  const ServerLimits& caps() const;
  // What requests are split to stay under. A server reports its own with each RESOURCE_EXHAUSTED.
  ServerLimits limits() const;
  absl::Duration TimeoutOf(const CallOptions& call) const;

  // How many more nodes are worth trying when one cannot be reached.
  size_t alternatives() const;

  // The stream keeps itself and `listener` alive until OnDone, and may outlive the connection.
  std::shared_ptr<Stream> Open(const std::string& method, absl::Time deadline,
                               std::shared_ptr<Stream::Listener> listener) const;

  // A stream for one request of StreamReads: one that is idle, unless there is none or it must be
  // `fresh`. See read_streams.h.
  std::shared_ptr<Stream> Borrow(bool fresh, std::shared_ptr<Stream::Listener> listener) const;

 private:
  std::shared_ptr<Shared> shared_;
  // Not among what is shared, which every stream keeps alive.
  std::shared_ptr<ReadStreams> read_streams_;
  std::string world_;
};

}  // namespace nearfield::internal
