#include "client/examples/bugs/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace bugs {
namespace {

// Starts a program that prints its address once it listens. Returns that, or "" if it ended first.
std::string StartListener(std::optional<Process>& process, std::vector<std::string> argv) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  process.emplace(std::move(argv), ends[1]);
  close(ends[1]);
  char line[256];
  const ssize_t size = read(ends[0], line, sizeof line);
  close(ends[0]);
  return size > 0 ? std::string(line, size - 1) : "";
}

}  // namespace

std::filesystem::path OwnPath() { return std::filesystem::read_symlink("/proc/self/exe"); }

Process::Process(std::vector<std::string> argv, int out) {
  std::vector<char*> pointers(argv.size() + 1);
  for (size_t i = 0; i < argv.size(); ++i) pointers[i] = argv[i].data();
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot run " + argv[0]);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(out, STDOUT_FILENO);
  if (getppid() == parent) execv(pointers[0], pointers.data());
  _exit(127);
}

Process::~Process() {
  if (exit_code_.has_value()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::optional<int> Process::Poll() {
  int status = 0;
  if (!exit_code_.has_value() && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_code_;
}

std::string StartServer(std::optional<Process>& server) {
  const std::string program = OwnPath().replace_filename("nearfield-server");
  std::string address =
      StartListener(server, {program, "--in-memory", "--listen", "127.0.0.1:0", "--log-level",
                             "error", "--address-file", "/dev/fd/1"});
  if (address.empty()) {
    throw std::runtime_error(program + " did not start; install it, or give --server");
  }
  return address;
}

std::string StartMap(std::optional<Process>& map, const std::string& server,
                     const std::string& world) {
  return StartListener(map, {OwnPath().replace_filename("nearfield"), "--server", server, "map",
                             "--world", world, "--tag-names", "bug,food"});
}

}  // namespace bugs
