// `map`, which serves the live map until it is interrupted.

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/range_flags.h"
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

// Files are named in full, since the page's commands may be run in any folder.
std::vector<std::string> FlagsToReach(const Client& client, const std::optional<TlsOptions>& tls) {
  std::vector<std::string> flags = {"--server", client.address()};
  if (!tls) return flags;
  if (*tls == TlsOptions()) flags.emplace_back("--tls");
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) flags.insert(flags.end(), {flag, value});
  };
  std::error_code ignored;
  add("--tls-ca", std::filesystem::absolute(tls->ca_file, ignored));
  add("--tls-server-name", tls->server_name);
  add("--tls-client-cert", std::filesystem::absolute(tls->client_cert_file, ignored));
  add("--tls-client-key", std::filesystem::absolute(tls->client_key_file, ignored));
  return flags;
}

// Takes the flags of a range that the page sends. It is only parsed, and never run.
class PageQuery : public Command {
 public:
  explicit PageQuery(RangeFlags* range) : range_(range) {}

  void Declare(Syntax& syntax) override { range_->Declare(syntax); }
  absl::Status CheckUsage() const override { return range_->CheckUsage(); }
  absl::Status Run(const Client& /*client*/, Output& /*out*/) override { return absl::OkStatus(); }

 private:
  RangeFlags* range_;
};

absl::StatusOr<Range> ReadRange(std::vector<std::string> flags, const World& world) {
  RangeFlags range(RangeFlags::kForQuery);
  Syntax program("nearfield", "", "");
  program.Add<PageQuery>("query", "", &range);
  flags.insert(flags.begin(), "query");
  Output nowhere(-1);
  const absl::StatusOr<Command*> command = program.Parse(flags, nowhere);
  if (!command.ok()) return absl::InvalidArgumentError(command.status().message());
  if (*command == nullptr) return absl::InvalidArgumentError("expected the flags of a range");
  return range.Chosen(world);
}

class Map : public Command {
 public:
  explicit Map(const AccessFlags& access) : access_(access) {}

  void Declare(Syntax& syntax) override {
    syntax.Option("--port", kPort, port_,
                  absl::StrCat("The page's port on 127.0.0.1; 0 is any (default: ", kUsualPort,
                               ", or any if that is taken)"),
                  "NEARFIELD_MAP_PORT");
    syntax.Option("--world", Text("NAME"), world_,
                  "The world that the page opens (default: the first)");
    syntax.Option("--tag-names", kNames, tag_names_,
                  "What to call the tag bits, from the lowest up");
  }

  absl::Status Run(const Client& client, Output& out) override {
    ClientOptions options;
    access_.ApplyTo(options);
    map::Api api(client, {.world = world_,
                          .tag_names = tag_names_,
                          .server_flags = FlagsToReach(client, options.tls),
                          .has_token = !options.token.empty(),
                          .read_range = ReadRange});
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
  const AccessFlags& access_;
  std::optional<uint16_t> port_;
  std::string world_;
  std::vector<std::string> tag_names_;
};

}  // namespace

void AddMapCommand(Syntax& program, const AccessFlags& access) {
  program.Add<Map>("map", "Show the server's worlds, live, in a browser", access);
}

}  // namespace nearfield::cli
