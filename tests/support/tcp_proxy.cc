#include "tests/support/tcp_proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace nearfield::test {
namespace {

int NewSocket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

sockaddr_in Loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

sockaddr* Generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

}  // namespace

// One connection, with a thread for each direction. Destroying it cuts it.
class TcpProxy::Link {
 public:
  Link(int client, int server, int64_t bytes, std::atomic<size_t>& cuts)
      : client_(client), server_(server), bytes_left_(bytes), cuts_(cuts) {
    const int on = 1;
    for (const int end : {client, server})
      setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    up_ = std::thread([this] { Pump(client_, server_); });
    down_ = std::thread([this] { Pump(server_, client_); });
  }

  ~Link() {
    Cut();
    up_.join();
    down_.join();
    close(client_);
    close(server_);
  }

  bool ended() const { return ended_; }

 private:
  void Pump(int from, int to) {
    char buffer[1 << 14];
    while (true) {
      const int64_t size = recv(from, buffer, sizeof buffer, 0);
      if (size <= 0) break;
      const int64_t left = bytes_left_.fetch_sub(size);
      if (send(to, buffer, std::clamp<int64_t>(left, 0, size), MSG_NOSIGNAL) == size) continue;
      if (left >= 0 && left < size) ++cuts_;
      break;
    }
    Cut();
  }

  void Cut() {
    shutdown(client_, SHUT_RDWR);
    shutdown(server_, SHUT_RDWR);
    ended_ = true;
  }

  const int client_;
  const int server_;
  std::atomic<int64_t> bytes_left_;
  std::atomic<size_t>& cuts_;
  std::atomic<bool> ended_ = false;
  std::thread up_;
  std::thread down_;
};

TcpProxy::TcpProxy(const std::string& target, const RandomCuts& cuts)
    : target_port_(std::stoi(target.substr(target.rfind(':') + 1))),
      mean_bytes_(cuts.mean_bytes),
      listener_(NewSocket()),
      random_(cuts.seed) {
  sockaddr_in address = Loopback(0);
  socklen_t size = sizeof address;
  if (bind(listener_, Generic(address), size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, Generic(address), &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "the proxy cannot listen");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  acceptor_ = std::jthread([this](const std::stop_token& stop) { Accept(stop); });
}

TcpProxy::~TcpProxy() {
  acceptor_.request_stop();
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  close(listener_);
}

void TcpProxy::Block() {
  const std::lock_guard lock(mutex_);
  blocked_ = true;
  links_.clear();
}

void TcpProxy::Unblock() {
  const std::lock_guard lock(mutex_);
  blocked_ = false;
}

void TcpProxy::Accept(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0) continue;
    const std::lock_guard lock(mutex_);
    links_.remove_if([](const Link& link) { return link.ended(); });
    const int server = NewSocket();
    sockaddr_in target = Loopback(target_port_);
    if (blocked_ || connect(server, Generic(target), sizeof target) != 0) {
      close(client);
      close(server);
      continue;
    }
    links_.emplace_back(client, server,
                        mean_bytes_ == 0 ? INT64_MAX : random_() % (2 * mean_bytes_), cuts_);
  }
}

}  // namespace nearfield::test
