// The gRPC server: NearfieldService, in a cluster ClusterService too, and the standard health and
// reflection services.
//
//   auto server = Server::Start(host, /*node=*/nullptr, accounts, {.listen = "127.0.0.1:0"});
//   (*server)->BeginServing(address);
//   (*server)->Stop(absl::Seconds(5));

#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/access/tls.h"
#include "server/calls/metrics.h"
#include "server/host/host.h"
#include "server/host/memory.h"
#include "server/limits/limits.h"

namespace nearfield::server {

class Node;

struct ServerOptions {
  std::string listen = "127.0.0.1:7420";  // HOST:PORT, where port 0 picks a free one.
  std::string tokens_file;                // Empty to ask for no token.
  TlsFiles tls;
  Limits limits;
  std::string metrics;  // HOST:PORT, or empty to serve none.
  absl::Duration slow_request = absl::Seconds(1);
};

// What a server's calls are counted in. It must outlive the host, whose worlds may hold batches.
struct Accounts {
  Accounts(const MemoryLimits& limits, bool in_cluster);

  Memory memory;
  Metrics metrics;
};

class Server {
 public:
  // Listens, but reports not-serving and refuses calls until BeginServing. `host` must outlive it,
  // as must `node`, which is null on a single server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(Host& host, Node* node, Accounts& accounts,
                                                       const ServerOptions& options);
  ~Server();

  int port() const;
  int metrics_port() const;

  // A node joins its cluster, where the others know it by `address`. It must then be stopped.
  void BeginServing(const std::string& address);

  // Takes no new calls, ends the streams once what they have sent is applied, and gives other calls
  // up to `grace` to finish.
  void Stop(absl::Duration grace);

 private:
  struct Parts;

  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace nearfield::server
