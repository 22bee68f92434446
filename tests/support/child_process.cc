#include "tests/support/child_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <thread>

namespace nearfield::test {
namespace {

int Checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

// A file in memory. Unlike a pipe it never fills, so no program blocks on its output.
int MemoryFile(std::string_view contents = {}) {
  const int file = Checked(memfd_create("nearfield-test", MFD_CLOEXEC), "memfd_create");
  for (size_t done = 0; done < contents.size();) {
    done += Checked(pwrite(file, contents.data() + done, contents.size() - done, done), "pwrite");
  }
  return file;
}

int OutputFile() {
  const int file = MemoryFile();
  // Otherwise two threads that write at once overwrite each other.
  Checked(fcntl(file, F_SETFL, O_APPEND), "fcntl");
  return file;
}

std::string Contents(int file) {
  std::string contents;
  char buffer[1 << 16];
  while (const int size = Checked(pread(file, buffer, sizeof buffer, contents.size()), "pread")) {
    contents.append(buffer, size);
  }
  return contents;
}

std::vector<std::string> EnvironmentFor(const Command& command) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!name.starts_with("NEARFIELD_") && !command.environment.contains(name)) {
      variables.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : command.environment) {
    variables.emplace_back(name).append("=").append(value);
  }
  return variables;
}

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string ProgramPath(const std::string& name) { return NEARFIELD_PROGRAM_DIR "/" + name; }

ChildProcess::ChildProcess(const Command& command)
    : program_(command.argv.at(0)), out_(OutputFile()), err_(OutputFile()) {
  const int in = MemoryFile(command.input);
  const std::vector<std::string> environment = EnvironmentFor(command);
  const std::vector<char*> argv = Pointers(command.argv);
  const std::vector<char*> envp = Pointers(environment);
  const std::string failure = "cannot run " + program_ + "\n";

  pid_ = Checked(fork(), "fork");
  if (pid_ == 0) {
    // The test has other threads, so nothing here may allocate or take a lock.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(in, STDIN_FILENO);
    dup2(out_, STDOUT_FILENO);
    dup2(err_, STDERR_FILENO);
    if (command.descriptor_3.has_value()) {
      dup2(*command.descriptor_3, 3);
      // If it was number 3 already, dup2 has left it marked to close on exec.
      fcntl(3, F_SETFD, 0);
    }
    closefrom(command.descriptor_3.has_value() ? 4 : 3);
    execvpe(argv[0], argv.data(), envp.data());
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, failure.data(), failure.size());
    _exit(127);
  }
  close(in);
}

ChildProcess::~ChildProcess() {
  if (!exit_code_.has_value()) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(out_);
  close(err_);
}

void ChildProcess::Signal(int signal) {
  if (exit_code_.has_value()) return;
  Checked(kill(pid_, signal), "kill");
  // Its threads go on working until a stop has reached them all.
  siginfo_t info;
  if (signal == SIGSTOP) waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT);
}

Finished ChildProcess::Wait(std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!exit_code_.has_value()) {
    int status = 0;
    if (Checked(waitpid(pid_, &status, WNOHANG), "waitpid") == pid_) {
      exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    } else if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(program_ + " has not ended. Its standard error:\n" + err());
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return {*exit_code_, out(), err()};
}

std::string ChildProcess::out() const { return Contents(out_); }

std::string ChildProcess::err() const { return Contents(err_); }

Finished RunProgram(const Command& command) { return ChildProcess(command).Wait(); }

}  // namespace nearfield::test
