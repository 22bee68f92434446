// `demo`, which hands over to the example program beside this one.

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/forms.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// In the environment, since other users can see a command line.
void PassOn(const AccessFlags& access) {
  ClientOptions options;
  access.ApplyTo(options);
  const TlsOptions tls = options.tls.value_or(TlsOptions());
  const std::map<std::string, std::string> variables = {
      {"NEARFIELD_TOKEN", options.token},
      {"NEARFIELD_TLS", options.tls ? "true" : ""},
      {"NEARFIELD_TLS_CA", tls.ca_file},
      {"NEARFIELD_TLS_SERVER_NAME", tls.server_name},
      {"NEARFIELD_TLS_CLIENT_CERT", tls.client_cert_file},
      {"NEARFIELD_TLS_CLIENT_KEY", tls.client_key_file}};
  for (const auto& [name, value] : variables) {
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  }
}

class Demo : public Command {
 public:
  Demo(const std::optional<std::string>& server, const AccessFlags& access)
      : server_(server), access_(access) {}

  void Declare(Syntax& syntax) override {
    const auto declare = [&](const std::string& flag, const std::string& help) {
      syntax.Option(flag, kWholeNumber, flags_[flag], help);
    };
    declare("--bugs", "How many bugs there are");
    declare("--workers", "How many processes share the world");
    declare("--ticks", "How many ticks to run, flat out unless given a --rate");
    declare("--rate", "Ticks a second; 0 is flat out (default: 20, or 0 with --ticks or --seed)");
    declare("--seed", "Runs with the same seed end on the same checksum");
    syntax.Option("--world", Text("NAME"), world_,
                  "A world on --server to create or go on with, which is then kept");
  }

  absl::Status Run(const Client& /*client*/, Output& /*out*/) override {
    std::error_code error;
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
    if (error) return absl::InternalError("cannot tell where this program is: " + error.message());

    std::vector<std::string> words = {self.parent_path() / "nearfield-bugs"};
    for (const auto& [flag, value] : flags_) {
      if (value) words.insert(words.end(), {flag, absl::StrCat(*value)});
    }
    if (world_) words.insert(words.end(), {"--world", *world_});
    if (server_) words.insert(words.end(), {"--server", *server_});
    std::vector<char*> argv(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

    PassOn(access_);
    // An ignored signal would stay ignored in the new program.
    std::signal(SIGPIPE, SIG_DFL);
    execv(argv.front(), argv.data());
    const std::string cause = std::generic_category().message(errno);
    return absl::InternalError(absl::StrCat("cannot run ", Printable(words.front()), ": ", cause,
                                            "; install it beside nearfield"));
  }

 private:
  const std::optional<std::string>& server_;
  const AccessFlags& access_;
  std::map<std::string, std::optional<uint64_t>> flags_;
  std::optional<std::string> world_;
};

}  // namespace

void AddDemoCommand(Syntax& program, const std::optional<std::string>& server,
                    const AccessFlags& access) {
  program.Add<Demo>("demo", "Run a simulation of bugs, on a server of its own unless given one",
                    server, access);
}

}  // namespace nearfield::cli
