// A program that the demo runs. It does not outlive this object, or the demo, however that ends.
//
//   Process worker({OwnPath(), "--worker", "0"});
//   if (std::optional<int> code = worker.Poll()) Report(*code);
//
// Not thread-safe. Failing to start one throws std::runtime_error.

#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bugs {

// The path of the running program.
std::filesystem::path OwnPath();

class Process {
 public:
  // Its standard output goes to the descriptor `out`.
  explicit Process(std::vector<std::string> argv, int out = STDOUT_FILENO);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }

  // Once it has ended: its exit code, or 128 plus the number of the signal that killed it.
  std::optional<int> Poll();

 private:
  pid_t pid_;
  std::optional<int> exit_code_;
};

// Starts the nearfield-server that is beside the running program, and returns its HOST:PORT.
std::string StartServer(std::optional<Process>& server);

// Starts `nearfield map` from there too, and returns its URL, or "" if it did not start.
std::string StartMap(std::optional<Process>& map, const std::string& server,
                     const std::string& world);

}  // namespace bugs
