// The gRPC server: NearfieldService, with the standard health and reflection services.
//
//   absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(host, {.listen = "[::1]:0"});
//   (*server)->Stop(absl::Seconds(5));

#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/host/host.h"
#include "server/rpc/limits.h"
#include "server/rpc/tls.h"

namespace nearfield::server {

struct ServerOptions {
  std::string listen = "127.0.0.1:7420";  // HOST:PORT, where port 0 picks a free one.
  std::string tokens_file;                // Empty to ask for no token.
  TlsFiles tls;
  Limits limits;
};

class Server {
 public:
  // `host` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(Host& host, const ServerOptions& options);
  ~Server();

  int port() const;

  // Takes no new calls, ends the streams once what they have sent is applied, and gives other calls
  // up to `grace` to finish.
  void Stop(absl::Duration grace);

 private:
  struct Parts;

  explicit Server(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace nearfield::server
