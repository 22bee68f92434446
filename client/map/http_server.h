// Serves the page and its questions on 127.0.0.1, only under /SECRET/, and to no other site's
// pages.
//
//   absl::StatusOr<HttpServer> server = HttpServer::Listen(api, 7480, NewSecret());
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
  static absl::StatusOr<HttpServer> Listen(Api& api, uint16_t port, const std::string& secret);

  const std::string& url() const { return url_; }

  // Returns only if it fails.
  absl::Status Serve();

 private:
  HttpServer(std::shared_ptr<httplib::Server> server, std::string url)
      : server_(std::move(server)), url_(std::move(url)) {}

  std::shared_ptr<httplib::Server> server_;
  std::string url_;
};

}  // namespace nearfield::map
