#include "tests/support/process_usage.h"

#include <sys/resource.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace nearfield::test {
namespace {

std::string ProcPath(pid_t pid, const char* name) {
  return "/proc/" + std::to_string(pid) + "/" + name;
}

}  // namespace

ProcessUsage UsageOf(pid_t pid) {
  ProcessUsage usage;
  std::ifstream status(ProcPath(pid, "status"));
  for (std::string word; status >> word;) {
    if (word == "VmRSS:") status >> usage.resident_bytes;
    if (word == "Threads:") status >> usage.threads;
  }
  usage.resident_bytes *= 1024;

  clockid_t clock = 0;
  timespec cpu{};
  if (usage.threads == 0 || clock_getcpuclockid(pid, &clock) != 0 ||
      clock_gettime(clock, &cpu) != 0) {
    throw std::runtime_error("cannot read what process " + std::to_string(pid) + " uses");
  }
  usage.cpu_seconds = cpu.tv_sec + cpu.tv_nsec / 1e9;
  return usage;
}

size_t OpenSockets(pid_t pid) {
  size_t sockets = 0;
  std::error_code closed_meanwhile;
  for (const auto& file : std::filesystem::directory_iterator(ProcPath(pid, "fd"))) {
    sockets += file.is_socket(closed_meanwhile) ? 1 : 0;
  }
  return sockets;
}

size_t RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{files.rlim_max, files.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
}

}  // namespace nearfield::test
