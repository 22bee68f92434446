// Runs a program for a test, and captures what it prints.
//
//   Finished run = RunProgram({.argv = {ProgramPath("nearfield"), "import", "towns", "-"},
//                              .input = "x,y\n1,2\n",
//                              .environment = {{"NEARFIELD_SERVER", server.address()}}});
//   EXPECT_EQ(run.exit_code, 0) << run.err;
//
// A failure of the machinery throws std::runtime_error, which fails the test. Not thread-safe.

#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace nearfield::test {

// The path of one of the project's programs, in build/bin.
std::string ProgramPath(const std::string& name);

struct Command {
  // The program, by path or on PATH, and its arguments.
  std::vector<std::string> argv;
  // All of its standard input.
  std::string input;
  // Added to the test's own environment, from which NEARFIELD_* variables are left out.
  std::map<std::string, std::string> environment;
  // A descriptor that the program gets as number 3.
  std::optional<int> descriptor_3;
};

struct Finished {
  // 128 plus the signal's number if one killed it, as in a shell.
  int exit_code = 0;
  std::string out;
  std::string err;
};

// A running program. It is killed with this object, or when the thread that started it dies.
class ChildProcess {
 public:
  explicit ChildProcess(const Command& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }

  // Does nothing once the program has been waited for.
  void Signal(int signal);

  // Waits for the program to end, and throws if it has not within `timeout`.
  Finished Wait(std::chrono::seconds timeout = std::chrono::seconds(120));

  // What it has printed so far.
  std::string out() const;
  std::string err() const;

 private:
  std::string program_;
  int out_;
  int err_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

// Runs a program to its end.
Finished RunProgram(const Command& command);

}  // namespace nearfield::test
