// nearfield-server: wires the parts together, and waits for a signal to stop.

#include <sys/resource.h>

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
#include "server/rpc/server.h"
#include "spdlog/sinks/stdout_color_sinks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

// Under the 10 s after which Docker kills a container.
constexpr absl::Duration kGrace = absl::Seconds(5);

void PrepareProcess() {
  // Debian's Abseil leaves this on, which makes each of gRPC's locks six times slower.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  // After one "Too many open files", gRPC 1.51 stops accepting connections for good.
  if (rlimit files; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }

  KeepFreedMemory();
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

int Serve(const Flags& flags) {
  const sigset_t stop_signals = BlockStopSignals();
  PrepareProcess();
  spdlog::set_default_logger(spdlog::stderr_color_mt("nearfield"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(flags.log_level));

  if (!flags.backup_to.empty()) return ExitCode(Store::BackUp(flags.data_dir, flags.backup_to));
  absl::StatusOr<std::unique_ptr<Store>> store = nullptr;
  if (!flags.in_memory) store = Store::Open(flags.data_dir);
  if (!store.ok()) return ExitCode(store.status());
  Host host(flags.host, *std::move(store));
  const auto server = Server::Start(host, flags.server);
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
  if (const absl::Status loaded = host.Load(); !loaded.ok()) return ExitCode(loaded);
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
