// nearfield-server: wires the parts together, and waits for a signal to stop.

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <string>
#include <variant>

#include "absl/synchronization/mutex.h"
#include "server/flags.h"
#include "server/host/allocator.h"
#include "server/host/host.h"
#include "server/index/scan.h"
#include "server/logging.h"
#include "server/rpc/server.h"
#include "server/store/sqlite_store.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

// Under the 10 s after which Docker kills a container.
constexpr absl::Duration kGrace = absl::Seconds(5);

void PrepareProcess() {
  // Debian's Abseil leaves this on, which makes each of gRPC's locks six times slower.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  KeepFreedMemory();
}

// Raises the limit on open files as far as it goes, and keeps connections under it.
void FitConnectionsToFiles(size_t& max_connections) {
  // For the store, the metrics, gRPC itself and the connections that are being refused.
  constexpr rlim_t kOtherFiles = 192;
  rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  if (const rlimit raised = {files.rlim_max, files.rlim_max};
      setrlimit(RLIMIT_NOFILE, &raised) == 0) {
    files = raised;
  }
  const size_t room = std::max(files.rlim_cur, kOtherFiles + 1) - kOtherFiles;
  if (max_connections <= room) return;
  spdlog::warn("--max-connections is lowered to {}, since the limit on open files is {}", room,
               files.rlim_cur);
  max_connections = room;
}

// Call before any thread starts, since threads inherit the mask.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Each of these then shows as a write that fails.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

int ExitCode(const absl::Status& status) {
  if (!status.ok()) spdlog::error("{}", std::string(status.message()));
  return status.ok() ? 0 : 1;
}

int Serve(Flags flags) {
  const sigset_t stop_signals = BlockStopSignals();
  PrepareProcess();
  StartLogging(flags.log);
  FitConnectionsToFiles(flags.server.limits.max_connections);

  if (!flags.backup_to.empty()) {
    const absl::Status copied = SqliteStore::BackUp(flags.data_dir, flags.backup_to);
    if (copied.ok()) spdlog::info("copied the worlds in {} to {}", flags.data_dir, flags.backup_to);
    return ExitCode(copied);
  }
  absl::StatusOr<std::unique_ptr<Store>> store = nullptr;
  if (!flags.in_memory) store = SqliteStore::Open(flags.data_dir);
  if (!store.ok()) return ExitCode(store.status());
  Accounts accounts(flags.memory);
  Host host(flags.host, *std::move(store));
  const auto server = Server::Start(host, accounts, flags.server);
  if (!server.ok()) return ExitCode(server.status());
  const std::string address = flags.listen_host() + ":" + std::to_string((*server)->port());
  spdlog::info("nearfield-server {} listens on {}, {}, with {} scans on {} cores",
               NEARFIELD_VERSION, address,
               flags.in_memory ? "in memory" : "saving to " + flags.data_dir, ScanInstructionSet(),
               flags.host.cores);
  if (!flags.server.tokens_file.empty() && flags.server.tls.cert.empty() &&
      !flags.listens_on_loopback()) {
    spdlog::warn("tokens cross the network unencrypted; give --tls-cert and --tls-key");
  }
  spdlog::info("its memory limit is {} MiB", flags.memory.total >> 20);
  if (!flags.server.metrics.empty())
    spdlog::info("metrics are on port {}", (*server)->metrics_port());
  if (const absl::Status loaded = host.Load(); !loaded.ok()) return ExitCode(loaded);
  (*server)->BeginServing();
  if (!flags.address_file.empty() && !(std::ofstream(flags.address_file) << address + "\n"
                                                                         << std::flush)) {
    spdlog::error("cannot write --address-file {}: {}", flags.address_file, std::strerror(errno));
    return 1;
  }

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping on {}", signal == SIGTERM ? "SIGTERM" : "SIGINT");
  (*server)->Stop(kGrace);
  const absl::Status saved = host.SaveAll();
  spdlog::info("stopped");
  return ExitCode(saved);
}

}  // namespace
}  // namespace nearfield::server

int main(int argc, char** argv) {
  const auto flags = nearfield::server::ParseFlags(argc, argv);
  if (const int* exit_code = std::get_if<int>(&flags)) return *exit_code;
  return nearfield::server::Serve(std::get<nearfield::server::Flags>(flags));
}
