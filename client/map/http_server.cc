#include "client/map/http_server.h"

#include <httplib.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <optional>
#include <string_view>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/map/page_files.h"

namespace nearfield::map {
namespace {

constexpr char kLoopback[] = "127.0.0.1";
constexpr std::string_view kApiPath = "/api/";
// A connection holds a thread even while it is idle, and a browser opens up to six ahead of need.
constexpr size_t kThreads = 48;

// The page may load its own files and ask its own server, and may not turn text into markup.
constexpr char kContentSecurityPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

// Any other name may be a stranger's, made to resolve to 127.0.0.1. The port is not checked, so
// that the map works through a tunnel.
bool IsLoopbackName(const std::string& host) {
  std::string name = absl::AsciiStrToLower(host);
  const size_t colon = name.find_last_not_of("0123456789");
  if (colon != std::string::npos && name[colon] == ':') name.resize(colon);
  return name == kLoopback || name == "localhost" || name == "[::1]";
}

// What follows /SECRET in `path`. A cookie would not do, since a browser sends that to every port.
std::optional<std::string> AfterSecret(const std::string& path, const std::string& secret) {
  const size_t end = std::min(path.find('/', 1), path.size());
  if (end != 1 + secret.size() || CRYPTO_memcmp(&path[1], secret.data(), secret.size()) != 0) {
    return std::nullopt;
  }
  return path.substr(end);
}

bool IsFromAnotherSite(const httplib::Request& request, const std::string& path) {
  if (request.has_header("Origin") &&
      request.get_header_value("Origin") != "http://" + request.get_header_value("Host")) {
    return true;
  }
  // An image or a script comes with no Origin. A link from elsewhere may open only the page.
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  return path != "/" && (site == "cross-site" || site == "same-site");
}

const char* ContentTypeOf(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  // httplib would compress text/javascript for each request, which is slower than sending it.
  return "application/javascript; charset=utf-8";
}

int HttpStatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return 400;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kAborted:
      return 410;
    case absl::StatusCode::kOutOfRange:
      return 416;
    // A server that stops in the middle of a call gives any of these, in gRPC's own words.
    case absl::StatusCode::kCancelled:
    case absl::StatusCode::kUnknown:
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
      return 503;
    default:
      return 502;
  }
}

void Refuse(httplib::Response& response, int status, const std::string& reason) {
  response.status = status;
  response.set_content(reason + "\n", "text/plain; charset=utf-8");
}

void Respond(Api& api, const std::string& secret, const httplib::Request& request,
             httplib::Response& response) {
  if (request.get_header_value_count("Host") != 1 ||
      !IsLoopbackName(request.get_header_value("Host"))) {
    return Refuse(response, 403, "the map answers only to the hosts 127.0.0.1 and localhost");
  }
  const std::optional<std::string> path = AfterSecret(request.path, secret);
  if (!path) {
    return Refuse(response, 401,
                  "This address lacks the map's secret, or has an old one. Open the whole address "
                  "that `nearfield map` or the demo printed when it started.");
  }
  // The page's links are relative, and need the slash.
  if (path->empty()) return response.set_redirect(absl::StrCat("/", secret, "/"));
  if (IsFromAnotherSite(request, *path))
    return Refuse(response, 403, "the map answers only its own page");
  if (request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", "GET, HEAD");
    return Refuse(response, 405, "the map is read-only");
  }

  if (path->starts_with(kApiPath)) {
    absl::StatusOr<Reply> reply = api.Get(path->substr(kApiPath.size()), request.params);
    if (!reply.ok()) {
      return Refuse(response, HttpStatusOf(reply.status().code()),
                    std::string(reply.status().message()));
    }
    response.set_header("Content-Type", reply->content_type);
    response.body = std::move(reply->body);
    return;
  }
  const std::string file = *path == "/" ? "/index.html" : *path;
  for (const auto& [name, text] : PageFiles()) {
    if (file == absl::StrCat("/", std::string(name))) {
      return response.set_content(text.data(), text.size(), ContentTypeOf(name));
    }
  }
  Refuse(response, 404, "there is no such file");
}

}  // namespace

absl::StatusOr<HttpServer> HttpServer::Listen(Api& api, uint16_t port, const std::string& secret) {
  auto server = std::make_shared<httplib::Server>();
  server->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server->set_default_headers({{"Cache-Control", "no-store"},
                               {"Content-Security-Policy", kContentSecurityPolicy},
                               {"Cross-Origin-Opener-Policy", "same-origin"},
                               {"Cross-Origin-Resource-Policy", "same-origin"},
                               {"Referrer-Policy", "no-referrer"},
                               {"X-Content-Type-Options", "nosniff"}});
  server->set_pre_routing_handler([&api, secret](const auto& request, auto& response) {
    Respond(api, secret, request, response);
    return httplib::Server::HandlerResponse::Handled;
  });
  // Bodies are never read, so on a connection that stayed open one would pass for the next request.
  server->set_keep_alive_max_count(1);
  server->set_tcp_nodelay(true);
  // httplib's own choice is SO_REUSEPORT, with which two maps would share one port.
  const auto listener = std::make_shared<int>(-1);
  server->set_socket_options([listener](int descriptor) {
    const int on = 1;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    *listener = descriptor;
  });

  int bound = port;
  if (port == 0) {
    bound = server->bind_to_any_port(kLoopback);
  } else if (!server->bind_to_port(kLoopback, port)) {
    bound = -1;
  }
  // httplib lets 5 connections wait, and a browser opens more than that at once.
  if (bound < 0 || listen(*listener, SOMAXCONN) != 0) {
    const std::string cause = std::generic_category().message(errno);
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", kLoopback, ":", port,
                                                      ": ", cause, "; choose another --port"));
  }
  return HttpServer(std::move(server),
                    absl::StrCat("http://", kLoopback, ":", bound, "/", secret, "/"));
}

absl::Status HttpServer::Serve() {
  server_->listen_after_bind();
  return absl::InternalError("the map can no longer accept connections");
}

}  // namespace nearfield::map
