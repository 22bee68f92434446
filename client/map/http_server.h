// Serves the page and its questions on 127.0.0.1, to no other site's pages.
//
//   absl::StatusOr<HttpServer> server = HttpServer::Listen(api, 7480);
//   if (server.ok()) Announce(server->url());
//   return server.ok() ? server->Serve() : server.status();
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/map/api.h"

namespace httplib {
class Server;
}  // namespace httplib

namespace nearfield::map {

class HttpServer {
 public:
  // Port 0 is any that is free. `api` must outlive the server.
  static absl::StatusOr<HttpServer> Listen(Api& api, uint16_t port);

  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_) + "/"; }

  // Returns only if it fails.
  absl::Status Serve();

 private:
  HttpServer(std::shared_ptr<httplib::Server> server, int port)
      : server_(std::move(server)), port_(port) {}

  std::shared_ptr<httplib::Server> server_;
  int port_;
};

}  // namespace nearfield::map
