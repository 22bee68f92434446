// The gRPC server: NearfieldService, with the standard health and reflection services.
//
//   absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(host, "127.0.0.1:7420", {});
//   (*server)->Stop(absl::Seconds(5));

#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/host/host.h"
#include "server/rpc/limits.h"

namespace nearfield::server {

class Server {
 public:
  // `address` is HOST:PORT, and port 0 picks a free one. `host` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(Host& host, const std::string& address,
                                                       const Limits& limits);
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
