#include "tests/support/server_process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <iostream>
#include <stdexcept>
#include <system_error>

namespace nearfield::test {
namespace {

constexpr int kStartTimeoutMs = 60'000;

// A socket that is bound but does not listen stays open until the test ends. A server can still
// listen on its port, and while none does, the kernel gives that port to no other test.
std::string ReserveAddress() {
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(holder, generic, size) != 0 || getsockname(holder, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot reserve a port");
  }
  return "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

Command ServerCommand(const std::vector<std::string>& flags, int address_pipe) {
  Command command{.argv = {ProgramPath("nearfield-server"), "--address-file", "/dev/fd/3"},
                  .descriptor_3 = address_pipe};
  if (std::find(flags.begin(), flags.end(), "--data-dir") == flags.end()) {
    command.argv.emplace_back("--in-memory");
  }
  if (std::find(flags.begin(), flags.end(), "--listen") == flags.end()) {
    command.argv.insert(command.argv.end(), {"--listen", ReserveAddress()});
  }
  command.argv.insert(command.argv.end(), flags.begin(), flags.end());
  return command;
}

// The line that comes in one write, without its end. Empty if the server ends or hangs instead.
std::string ReadLine(int pipe) {
  pollfd readable{.fd = pipe, .events = POLLIN};
  if (poll(&readable, 1, kStartTimeoutMs) <= 0) return "";
  char line[256];
  const ssize_t size = read(pipe, line, sizeof line);
  return size > 0 ? std::string(line, size - 1) : "";
}

}  // namespace

ServerProcess::ServerProcess(const std::vector<std::string>& flags) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe2");
  process_ = std::make_unique<ChildProcess>(ServerCommand(flags, ends[1]));
  close(ends[1]);
  address_ = ReadLine(ends[0]);
  close(ends[0]);
  if (address_.empty()) throw std::runtime_error("the server did not start. Its log:\n" + log());
}

ServerProcess::~ServerProcess() {
  siginfo_t info = {};
  if (waitid(P_PID, pid(), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) return;
  std::cerr << "the server ended by itself. Its log:\n" << log();
}

int ServerProcess::Terminate() {
  process_->Signal(SIGTERM);
  return Wait();
}

void ServerProcess::Kill() {
  process_->Signal(SIGKILL);
  Wait();
}

void ServerProcess::Pause() { process_->Signal(SIGSTOP); }

void ServerProcess::Resume() { process_->Signal(SIGCONT); }

}  // namespace nearfield::test
