// A node's connections to the other nodes, and the calls that it has under way on them.
//
//   std::unique_ptr<Forwarder::Hop> hop = forwarder.Begin(holder, call);
//   hop->stub().UnaryCall(&hop->context(), ...);
//
// Thread-safe. It must outlive its hops.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "grpcpp/client_context.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/server_context.h"
#include "server/cluster/placement.h"
#include "server/node/router.h"

namespace nearfield::server {

// A call with this header is not forwarded. It is refused, with the trailer that names the holder.
inline constexpr const char* kDirectHeader = "nearfield-direct";
inline constexpr const char* kHolderTrailer = "nearfield-holder";

class Forwarder {
  struct Connection;

 public:
  // One call to another node, made for a caller, with its deadline and token.
  class Hop {
   public:
    ~Hop();

    grpc::GenericStub& stub() const;
    grpc::ClientContext& context() { return context_; }

    // These are for when it has ended.
    bool WasRedirected() const;
    absl::Status Explain(const grpc::Status& status) const;

   private:
    friend class Forwarder;

    Hop(Forwarder& forwarder, bool long_lived) : forwarder_(forwarder), long_lived_(long_lived) {}

    Forwarder& forwarder_;
    const bool long_lived_;
    std::shared_ptr<Connection> connection_;
    grpc::ClientContext context_;
  };

  // `max_streams` is what the other nodes allow on one connection.
  Forwarder(std::shared_ptr<grpc::ChannelCredentials> credentials, size_t max_streams);

  std::unique_ptr<Hop> Begin(const Holder& holder, const grpc::CallbackServerContext& call,
                             bool long_lived);

  uint64_t hop_count() const { return hop_count_; }

  // Cancels the hops to nodes that are no longer listed. A frozen one would never end them.
  void Prune(const Placement& placement);

  // Cancels the long-lived hops, now and from now on, for a server that is stopping.
  void EndStreams();

 private:
  struct Connection {
    const std::string address;
    grpc::GenericStub stub;
    std::set<Hop*> hops;  // Guarded by the forwarder's mutex.
  };

  std::shared_ptr<Connection> Connect(const std::string& address) const;

  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  const size_t max_streams_;
  std::atomic<uint64_t> hop_count_ = 0;

  std::mutex mutex_;
  // Not by address, or a node that has restarted would inherit the back-off from its downtime.
  std::map<NodeId, std::list<std::shared_ptr<Connection>>> connections_;
  bool stopping_ = false;
};

}  // namespace nearfield::server
