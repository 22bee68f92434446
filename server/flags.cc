#include "server/flags.h"

#include <arpa/inet.h>
#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <iostream>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"

namespace nearfield::server {
namespace {

constexpr int kWrongUsage = 2;

size_t AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string CheckAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  const bool legal = colon != std::string::npos && colon > 0 &&
                     absl::SimpleAtoi(address.substr(colon + 1), &port) && port <= UINT16_MAX;
  return legal ? "" : "expected HOST:PORT, such as 127.0.0.1:7420, but got " + address;
}

void AddAccessFlags(CLI::App& app, ServerOptions& server, bool& allow_anonymous) {
  const auto add_file = [&](const std::string& name, std::string& path, const char* help) {
    // An unset shell variable must not turn a check off.
    const auto check = [](const std::string& value) { return value.empty() ? "is empty" : ""; };
    app.add_option(name, path, help)->type_name("FILE")->check(check);
  };
  add_file("--tokens", server.tokens_file,
           "Serve only callers with a token. Each line is: TOKEN read|write|admin PATTERN...");
  add_file("--tls-cert", server.tls.cert, "Speak TLS, with this certificate chain");
  add_file("--tls-key", server.tls.key, "The key of --tls-cert");
  add_file("--tls-client-ca", server.tls.client_ca,
           "Serve only clients with a certificate that one of these has signed");
  app.add_flag("--allow-anonymous", allow_anonymous,
               "Serve anyone who can reach an address other than loopback");
}

// What is wrong with the flags that say who may connect, if anything.
std::string CheckAccess(const Flags& flags, bool allow_anonymous) {
  const TlsFiles& tls = flags.server.tls;
  if (tls.cert.empty() != tls.key.empty()) return "give both --tls-cert and --tls-key, or neither";
  if (tls.cert.empty() && !tls.client_ca.empty()) {
    return "--tls-client-ca needs --tls-cert and --tls-key";
  }
  const bool guarded = !flags.server.tokens_file.empty() || !tls.client_ca.empty();
  if (guarded && allow_anonymous) {
    return "--allow-anonymous contradicts --tokens and --tls-client-ca; leave it out";
  }
  if (guarded || allow_anonymous || flags.listens_on_loopback()) return "";
  return "anyone who can reach " + flags.server.listen +
         " could read and change every world; give --tokens or --tls-client-ca, or "
         "--allow-anonymous if that is meant";
}

void ReadVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    const std::string name = option->get_lnames().front();
    if (name == "help" || name == "version") continue;
    option->envname("NEARFIELD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}})));
  }
}

}  // namespace

bool Flags::listens_on_loopback() const {
  const std::string name = listen_host();
  in_addr address;
  if (inet_pton(AF_INET, name.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
  return name == "localhost" || name == "[::1]";
}

std::variant<Flags, int> ParseFlags(int argc, char** argv) {
  Flags flags = {.host = {.cores = AvailableCores()}};
  bool allow_anonymous = false;

  CLI::App app("Holds entities in named 2D worlds, and answers what is near what.",
               "nearfield-server");
  app.set_version_flag("--version", "nearfield-server " NEARFIELD_VERSION);
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", flags.server.listen, "Where to listen. Port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->check(CheckAddress);
  AddAccessFlags(app, flags.server, allow_anonymous);
  auto* data_dir =
      app.add_option("--data-dir", flags.data_dir, "Where worlds are saved")->type_name("DIR");
  auto* backup_to =
      app.add_option(
             "--backup-to", flags.backup_to,
             "Copy the worlds in --data-dir, which may be in use, to this new directory, and exit")
          ->type_name("DIR");
  app.add_flag("--in-memory", flags.in_memory, "Save nothing: the worlds end with the server")
      ->excludes(data_dir, backup_to);
  double save_interval = absl::ToDoubleSeconds(flags.host.save_interval);
  app.add_option("--save-interval", save_interval, "The longest that a change waits to be saved")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, 86'400.0).description(""));
  app.add_option("--address-file", flags.address_file, "Write HOST:PORT here once listening")
      ->type_name("PATH");
  app.add_option("--log-level", flags.log_level, "The least severe messages to log")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  app.add_option("--cores", flags.host.cores, "How many cores to start threads for")
      ->check(CLI::Range(1, 1024));

  const auto add_size = [&](const std::string& name, size_t& size, size_t most, const char* help) {
    app.add_option(name, size, help)
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
        ->check(CLI::Range(size_t{1}, most).description(""))
        ->type_name("SIZE")
        ->default_str(std::to_string(size >> 20) + "MiB");
  };
  const auto add_count = [&](const std::string& name, size_t& count, const char* help) {
    app.add_option(name, count, help)->check(CLI::Range(1, INT32_MAX).description(""));
  };
  add_size("--max-request-size", flags.server.limits.max_request_size, size_t{1} << 30,
           "The largest request message");
  add_size("--max-answer-size", flags.server.limits.max_answer_size, size_t{1} << 40,
           "The most memory that one answer may be buffered in");
  add_size("--max-tick-size", flags.server.limits.max_tick_size, size_t{1} << 40,
           "The most that a tick holds back for one worker, and for all other writers together");
  add_count("--max-views", flags.server.limits.max_views, "The most views on a stream");
  add_count("--max-queries", flags.server.limits.max_queries, "The most queries in a batch");
  add_count("--max-groups", flags.server.limits.max_groups,
            "The most groups in a batch of updates");
  add_count("--max-worlds", flags.host.max_worlds, "The most worlds");
  ReadVariables(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    std::cerr << "nearfield-server: " << error.what() << "; see --help\n";
    return kWrongUsage;
  }
  if (!flags.backup_to.empty()) return flags;
  flags.host.save_interval = absl::Seconds(save_interval);
  if (const std::string fault = CheckAccess(flags, allow_anonymous); !fault.empty()) {
    std::cerr << "nearfield-server: " << fault << "\n";
    return kWrongUsage;
  }
  return flags;
}

}  // namespace nearfield::server
