// `map`, which serves the live map until it is interrupted.

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/forms.h"
#include "client/cli/text/escaping.h"
#include "client/map/api.h"
#include "client/map/http_server.h"
#include "client/map/secret.h"

namespace nearfield::cli {
namespace {

constexpr uint16_t kUsualPort = 7480;

std::optional<uint16_t> ParsePort(absl::string_view text) {
  uint32_t port = 0;
  if (!absl::SimpleAtoi(text, &port) || port > UINT16_MAX) return std::nullopt;
  return port;
}

constexpr Form<uint16_t> kPort = {"PORT", "a port from 0 to 65535", ParsePort};

// A user with no home folder to write in, as in a container, still gets a map.
std::string Secret() {
  const absl::StatusOr<std::string> kept = map::KeptSecret();
  if (kept.ok()) return *kept;
  PrintNotice(
      absl::StrCat("the address works only until the map stops, since its secret cannot be kept: ",
                   Printable(std::string(kept.status().message()))));
  return map::NewSecret();
}

class Map : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Option("--port", kPort, port_,
                  absl::StrCat("The page's port on 127.0.0.1; 0 is any (default: ", kUsualPort,
                               ", or any if that is taken)"),
                  "NEARFIELD_MAP_PORT");
    syntax.Option("--tag-names", kNames, tag_names_,
                  "What to call the tag bits, from the lowest up");
  }

  absl::Status Run(const Client& client, Output& out) override {
    map::Api api(client, tag_names_);
    const std::string secret = Secret();
    absl::StatusOr<map::HttpServer> server =
        map::HttpServer::Listen(api, port_.value_or(kUsualPort), secret);
    if (!server.ok() && !port_) server = map::HttpServer::Listen(api, 0, secret);
    if (!server.ok()) return server.status();

    if (isatty(STDOUT_FILENO) != 0) {
      PrintNotice(absl::StrCat("the map of ", client.address(), " is here until you press Ctrl-C"));
    }
    out.Write(server->url() + "\n");
    const absl::Status printed = out.Flush();
    return printed.ok() ? server->Serve() : printed;
  }

 private:
  std::optional<uint16_t> port_;
  std::vector<std::string> tag_names_;
};

}  // namespace

void AddMapCommand(Syntax& program) {
  program.Add<Map>("map", "Show the server's worlds, live, in a browser");
}

}  // namespace nearfield::cli
