// The real server, in memory unless given `--data-dir`, on a free loopback port, for the length of
// a test.
//
//   ServerProcess server({"--max-worlds", "2"});
//   Client client(server.address());
//   ...
//   EXPECT_EQ(server.Terminate(), 0) << server.log();
//
// It is killed with this object, or when the thread that started it dies. Not thread-safe.

#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/support/child_process.h"

namespace nearfield::test {

class ServerProcess {
 public:
  // Returns once the server listens, or throws std::runtime_error with its log. `flags` may hold a
  // `--listen`, to come back at an earlier server's address.
  explicit ServerProcess(const std::vector<std::string>& flags = {});

  // Prints the log of a server that has ended unasked, such as a sanitizer's report.
  ~ServerProcess();

  // HOST:PORT.
  const std::string& address() const { return address_; }
  pid_t pid() const { return process_->pid(); }

  // What it has logged so far.
  std::string log() const { return process_->err(); }

  // Waits for it to end, and returns the exit code.
  int Wait() { return process_->Wait().exit_code; }

  // Sends SIGTERM, waits, and returns the exit code.
  int Terminate();

  // Sends SIGKILL, and waits.
  void Kill();

  // Stops and continues the process, which meanwhile keeps its connections and answers nothing.
  void Pause();
  void Resume();

 private:
  std::unique_ptr<ChildProcess> process_;
  std::string address_;
};

}  // namespace nearfield::test
