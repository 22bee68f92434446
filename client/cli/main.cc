// The `nearfield` command: reads the command line, runs one command, and reports how that went.

#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "client/cli/access_flags.h"
#include "client/cli/commands/commands.h"
#include "client/cli/forms.h"
#include "client/cli/syntax.h"
#include "client/cli/text/output.h"
#include "nearfield/client.h"

namespace nearfield::cli {
namespace {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

// A server that answers may still give UNAVAILABLE, for want of another node or of its database.
bool IsReachable(const Client& client) {
  const absl::Status health = client.Health({.timeout = absl::Seconds(1)});
  return health.ok() || absl::EndsWith(health.message(), " is not serving");
}

// The way out of the failures whose own messages cannot know about this program.
absl::string_view Advice(const absl::Status& status, const Client& client) {
  switch (status.code()) {
    case absl::StatusCode::kUnavailable:
      if (IsReachable(client)) return "";
      return "; start nearfield-server, or name another with --server or NEARFIELD_SERVER; if "
             "it is running, check the --tls flags";
    case absl::StatusCode::kUnauthenticated:
      return "; give one with --token or NEARFIELD_TOKEN";
    case absl::StatusCode::kDeadlineExceeded:
      return "; check the server, or allow longer with --timeout";
    default:
      return "";
  }
}

std::string Describe(const absl::Status& failure, const Client& client) {
  // What is typed on a command line makes a request of one row, whose number says nothing.
  return absl::StrCat(absl::StripPrefix(failure.message(), "row 0: "), Advice(failure, client));
}

int Main(const std::vector<std::string>& words) {
  const std::string default_address(kDefaultAddress);
  std::optional<std::string> address;
  double timeout_seconds = 60;
  Syntax program("nearfield", "Puts entities into a Nearfield server's worlds, and finds them.",
                 "nearfield " NEARFIELD_VERSION);
  program.Option("--server", kAddresses, address,
                 "The server, or some of a cluster's nodes (default: " + default_address + ")",
                 "NEARFIELD_SERVER");
  program.Option("--timeout", PositiveNumber("SECONDS"), timeout_seconds,
                 "How long to wait for an answer (default: 60)", "NEARFIELD_TIMEOUT");
  AccessFlags access;
  access.Declare(program);
  AddWorldCommands(program);
  AddEntityCommands(program);
  AddQueryCommands(program);
  AddOverlapsCommand(program);
  AddWatchCommand(program);
  AddFileCommands(program);
  AddExportCommand(program);
  AddRecordCommand(program);
  AddClusterCommands(program);
  AddMapCommand(program, access);
  AddDemoCommand(program, address, access);

  Output out(STDOUT_FILENO);
  const absl::StatusOr<Command*> command = program.Parse(words, out);
  if (!command.ok()) {
    PrintNotice(command.status().message());
    return kWrongUsage;
  }
  absl::Status status;
  std::optional<Client> client;
  if (*command != nullptr) {
    ClientOptions options = {.timeout = absl::Seconds(timeout_seconds)};
    access.ApplyTo(options);
    status = (*command)->Run(client.emplace(address.value_or(default_address), options), out);
  }
  status.Update(out.Flush());
  if (status.ok() || out.reader_left()) return kSuccess;
  PrintNotice(client ? Describe(status, *client) : std::string(status.message()));
  return kFailure;
}

}  // namespace
}  // namespace nearfield::cli

int main(int argc, char** argv) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Only for the widths of characters in tables. Numbers never follow the locale.
  std::setlocale(LC_CTYPE, "");
  std::signal(SIGPIPE, SIG_IGN);
  // An error is one line, to which gRPC would add its own about a failed handshake.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  return nearfield::cli::Main({argv + 1, argv + argc});
}
