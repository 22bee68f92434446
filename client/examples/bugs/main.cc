// Bugs compete for food in a wrapping world that several worker processes share. The result depends
// on the seed alone: not on the number of workers, nor on whether they are killed along the way.
//
//   nearfield-bugs [--server HOST:PORT] [--bugs N] [--workers N] [--ticks N] [--seed N] [--rate HZ]
//                  [--world NAME]
//
// This file starts the processes and watches them. The part to copy is worker.cc.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/examples/bugs/pacer.h"
#include "client/examples/bugs/process.h"
#include "client/examples/bugs/worker.h"
#include "nearfield/client.h"

namespace bugs {
namespace {

// A run of no given length is there to be watched: at this pace, and at a terminal for ten minutes.
constexpr uint32_t kWatchedRate = 20;
constexpr uint64_t kWatchedTicks = 600 * kWatchedRate;
// How many ticks of a paced run the map can go back.
constexpr double kRememberedTicks = 100;

// Reads the token and TLS settings from the variables that `nearfield` reads. The workers and the
// map inherit those, whereas other users could see a flag.
nearfield::ClientOptions AccessFromEnvironment() {
  const auto variable = [](const char* name) -> std::string {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
  };
  nearfield::ClientOptions options = {.token = variable("NEARFIELD_TOKEN")};
  const nearfield::TlsOptions tls = {
      variable("NEARFIELD_TLS_CA"), variable("NEARFIELD_TLS_SERVER_NAME"),
      variable("NEARFIELD_TLS_CLIENT_CERT"), variable("NEARFIELD_TLS_CLIENT_KEY")};
  bool use_tls = false;
  if (tls != nearfield::TlsOptions() ||
      (absl::SimpleAtob(variable("NEARFIELD_TLS"), &use_tls) && use_tls)) {
    options.tls = tls;
  }
  return options;
}

// They are meant for some other server than the demo's own.
void ForgetAccess() {
  for (const char* name :
       {"NEARFIELD_TOKEN", "NEARFIELD_TLS", "NEARFIELD_TLS_CA", "NEARFIELD_TLS_SERVER_NAME",
        "NEARFIELD_TLS_CLIENT_CERT", "NEARFIELD_TLS_CLIENT_KEY"}) {
    unsetenv(name);
  }
}

// The run's worker processes.
class Crew {
 public:
  Crew(std::string server, Run run)
      : server_(std::move(server)), run_(std::move(run)), processes_(run_.workers) {
    for (uint32_t worker = 0; worker < run_.workers; ++worker) Start(worker);
  }

  // Whether all have finished. One that was killed is started again.
  absl::StatusOr<bool> Finished() {
    bool finished = true;
    for (uint32_t worker = 0; worker < run_.workers; ++worker) {
      const std::optional<int> ended = processes_[worker]->Poll();
      finished &= ended == 0;
      const int code = ended.value_or(0);
      if (code == 128 + SIGKILL || code == 128 + SIGTERM) {
        Start(worker);
      } else if (code != 0) {
        return absl::InternalError(absl::StrFormat("%s exited with %d", WorkerName(worker), code));
      }
    }
    return finished;
  }

 private:
  void Start(uint32_t worker) {
    using std::to_string;
    const Process& process = processes_[worker].emplace(std::vector<std::string>{
        OwnPath(), "--server", server_, "--world", run_.world, "--worker", to_string(worker),
        "--bugs", to_string(run_.bugs), "--workers", to_string(run_.workers), "--ticks",
        to_string(run_.ticks), "--seed", to_string(run_.seed)});
    std::cout << WorkerName(worker) << " is process " << process.pid() << std::endl;
  }

  const std::string server_;
  const Run run_;
  std::vector<std::optional<Process>> processes_;
};

// Prints a line now and then until the workers have finished, and returns the last tick's checksum.
// A paced run prints few, to leave the map's address on the screen.
absl::StatusOr<uint64_t> Watch(const nearfield::World& world, Crew& crew,
                               std::optional<Pacer>& pacer) {
  absl::Time since = absl::Now();
  const nearfield::Stepping start =
      world.info().value_or(nearfield::WorldInfo()).stepping.value_or(nearfield::Stepping());
  uint64_t ticks_before = start.published.number;
  while (true) {
    if (!pacer) {
      absl::SleepFor(absl::Milliseconds(10));
    } else if (absl::Status paced = pacer->Step(); !paced.ok()) {
      return paced;
    }
    const absl::StatusOr<bool> finished = crew.Finished();
    if (!finished.ok()) return finished.status();
    const double seconds = absl::ToDoubleSeconds(absl::Now() - since);
    if (!*finished && seconds < (pacer && ticks_before > start.published.number ? 10 : 1)) continue;

    since = absl::Now();
    const absl::StatusOr<nearfield::WorldInfo> info = Patiently([&] { return world.Show(); });
    if (!info.ok()) return info.status();
    const nearfield::Tick tick = info->stepping.value_or(nearfield::Stepping()).published;
    std::cout << absl::StrFormat("tick %6d %8.1f ticks/s   %016x", tick.number,
                                 (tick.number - ticks_before) / seconds, tick.checksum)
              << std::endl;
    if (*finished) return tick.checksum;
    ticks_before = tick.number;
  }
}

// `rate` is in ticks a second, and 0 means flat out.
absl::Status RunDemo(std::string address, Run run, uint32_t rate) {
  std::optional<Process> server;
  if (address.empty()) {
    ForgetAccess();
    address = StartServer(server);
  }
  const bool keep_world = !run.world.empty();
  if (!keep_world) run.world = absl::StrFormat("bugs-%08x", std::random_device()());
  const absl::StatusOr<nearfield::World> world =
      CreateWorld(nearfield::Client(address, AccessFromEnvironment()), run,
                  rate == 0 ? 0 : kRememberedTicks / rate);
  if (!world.ok()) return world.status();
  std::optional<Pacer> pacer;
  // An earlier run, or the one that the world is a copy of, may have left a pacer in its place.
  if (rate > 0 || world->existed()) {
    const absl::StatusOr<nearfield::WorldInfo> widened = world->SetWorkers(run.workers + 1);
    if (!widened.ok()) return widened.status();
    pacer.emplace(*world, run, rate);
  }

  std::cout << absl::StrFormat(
      "%d bugs in world %s on %s. Killing a worker does not change the result.\n", run.bugs,
      run.world, address);
  std::optional<Process> map;
  if (const std::string url = StartMap(map, address, run.world); url.empty()) {
    std::cerr << "nearfield-bugs: there is no map, since `nearfield map` did not start\n";
  } else {
    std::cout << absl::StrFormat("\n  Watch them at %s#world=%s\n\n", url, run.world);
  }
  if (rate > 0) {
    std::cout << absl::StrFormat(
        "%d ticks at %d a second. Ctrl-C stops it; --rate 0 runs flat out.\n", run.ticks, rate);
  }
  Crew crew(address, run);
  const absl::StatusOr<uint64_t> checksum = Watch(*world, crew, pacer);
  if (checksum.ok()) std::cout << absl::StrFormat("checksum %016x", *checksum) << std::endl;
  pacer.reset();
  (keep_world ? world->SetWorkers(run.workers).status() : world->Drop()).IgnoreError();
  return checksum.status();
}

}  // namespace
}  // namespace bugs

int main(int argc, char** argv) {
  std::string server;
  bugs::Run run;
  uint32_t worker = 0;
  std::optional<uint32_t> rate;

  CLI::App app("Bugs compete for food in a world that several worker processes share.");
  app.set_version_flag("--version", "nearfield-bugs " NEARFIELD_VERSION);
  auto* given = app.add_option("--server", server, "The server's HOST:PORT (default: start one)")
                    ->envname("NEARFIELD_SERVER");
  auto* world =
      app.add_option("--world", run.world, "A world to create or go on with, which is then kept");
  auto* alone = app.add_option("--worker", worker, "Be only this worker of a run, counting from 0");
  alone->needs(given, world);
  world->needs(given);
  app.add_option("--rate", rate,
                 "Ticks a second; 0 is flat out (default: 20, or 0 with --ticks or --seed)")
      ->check(CLI::Range(0, 1000))
      ->excludes(alone);
  auto* ticks =
      app.add_option("--ticks", run.ticks,
                     "How long to run (default: 1000, or to be watched at a terminal 12000)")
          ->check(CLI::Range(1, INT32_MAX));
  app.option_defaults()->always_capture_default();
  app.add_option("--bugs", run.bugs, "How many bugs")->check(CLI::Range(1, 10'000'000));
  app.add_option("--workers", run.workers, "How many processes")->check(CLI::Range(1, 256));
  auto* seed = app.add_option("--seed", run.seed, "Decides where all start, and how bugs think")
                   ->check(CLI::NonNegativeNumber);
  try {
    app.parse(argc, argv);
    if (worker >= run.workers) throw CLI::ValidationError("--worker must be less than --workers");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  // A run with --ticks or --seed is wanted for its checksum, and not to be watched.
  if (!*ticks && !*seed && !*alone && rate != 0U) {
    rate = rate.value_or(bugs::kWatchedRate);
    if (isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0) run.ticks = bugs::kWatchedTicks;
  }

  absl::Status status;
  try {
    status = *alone ? bugs::RunWorker(nearfield::Client(server, bugs::AccessFromEnvironment()), run,
                                      worker)
                    : bugs::RunDemo(server, run, rate.value_or(0));
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (!status.ok()) std::cerr << "nearfield-bugs: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
