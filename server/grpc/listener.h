// Accepts TCP connections. gRPC's own listener cannot limit them, and in 1.51 it stops for good
// after one "Too many open files".
//
//   absl::StatusOr<std::unique_ptr<Listener>> listener = Listener::Bind("127.0.0.1:7420");
//   (*listener)->Start(sockets, [&](int socket) { ... });

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access/open_sockets.h"

namespace nearfield::server {

class Listener {
 public:
  // Takes ownership of `socket`.
  using HandOver = std::function<void(int socket)>;

  // `address` is HOST:PORT, and port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& address);
  ~Listener();

  int port() const { return port_; }

  // On a thread of its own, adds each connection to `sockets` and then calls `hand_over`.
  void Start(OpenSockets& sockets, HandOver hand_over);

  // Accepts no more. The connections that it has handed over go on.
  void Stop();

 private:
  Listener() = default;

  void Run(OpenSockets& sockets, const HandOver& hand_over);

  std::vector<int> listening_;
  int port_ = 0;
  int stop_event_ = -1;
  std::thread thread_;
};

}  // namespace nearfield::server
