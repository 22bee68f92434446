#include "server/rpc/listener.h"

#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "server/host/clock.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

constexpr absl::Duration kWaitForFiles = absl::Milliseconds(50);

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof(value));
}

ino_t InodeOf(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

uint64_t BytesReceived(int socket) {
  tcp_info info = {};
  socklen_t size = sizeof(info);
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_received;
}

// Through a copy of the descriptor, which cannot come to mean another socket meanwhile.
bool ShutDown(int socket, ino_t inode) {
  const int copy = dup(socket);
  if (copy < 0) return false;
  // Its close must be a reset. A socket that is shut down never opens its window again, so a sender
  // that had filled it would be stuck until the kernel forgets the connection, a minute later.
  const linger reset = {.l_onoff = 1, .l_linger = 0};
  const bool done = InodeOf(copy) == inode &&
                    setsockopt(copy, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)) == 0 &&
                    shutdown(copy, SHUT_RDWR) == 0;
  close(copy);
  return done;
}

in_port_t& PortOf(sockaddr& address) {
  return address.sa_family == AF_INET ? reinterpret_cast<sockaddr_in&>(address).sin_port
                                      : reinterpret_cast<sockaddr_in6&>(address).sin6_port;
}

// The socket, or a negated errno. If `port` is 0, it gets the one picked.
int Listen(addrinfo& place, int& port) {
  const int listening = socket(place.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listening < 0) return -errno;
  SetOption(listening, SOL_SOCKET, SO_REUSEADDR, 1);
  if (place.ai_family == AF_INET6) SetOption(listening, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  PortOf(*place.ai_addr) = htons(port);
  if (bind(listening, place.ai_addr, place.ai_addrlen) != 0 || listen(listening, INT_MAX) != 0 ||
      getsockname(listening, place.ai_addr, &place.ai_addrlen) != 0) {
    const int error = errno;
    close(listening);
    return -error;
  }
  port = ntohs(PortOf(*place.ai_addr));
  return listening;
}

// On every address of `host` that this machine has. Returns what went wrong, or null.
const char* ListenOnAll(const std::string& host, int& port, std::vector<int>& sockets) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first))
    return gai_strerror(error);
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> places(first, freeaddrinfo);
  std::set<std::string> seen;  // /etc/hosts may give one twice.
  int error = 0;
  for (addrinfo* place = first; place != nullptr; place = place->ai_next) {
    if (!seen.emplace(reinterpret_cast<char*>(place->ai_addr), place->ai_addrlen).second) continue;
    if (const int result = Listen(*place, port); result >= 0) {
      sockets.push_back(result);
    } else if (error = -result; error != EADDRNOTAVAIL && error != EAFNOSUPPORT) {
      return std::strerror(error);
    }
  }
  return sockets.empty() ? std::strerror(error) : nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Bind(const std::string& address) {
  const size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  std::unique_ptr<Listener> listener(new Listener());
  listener->port_ = std::stoi(address.substr(colon + 1));
  const auto listen_on = [&](const std::string& name) {
    return ListenOnAll(name, listener->port_, listener->listening_);
  };
  // Either wildcard means every address of both families, or of IPv4 where there is no IPv6.
  const bool wildcard = host == "0.0.0.0" || host == "::";
  const char* fault = listen_on(wildcard ? "::" : host);
  if (fault != nullptr && wildcard) fault = listen_on("0.0.0.0");
  if (fault == nullptr) return listener;
  return absl::UnavailableError(
      Text("cannot listen on ", address, ": ", fault, "; change --listen"));
}

Listener::~Listener() { Stop(); }

void Listener::Start(size_t max_connections, HandOver hand_over) {
  stop_event_ = eventfd(0, EFD_CLOEXEC);
  thread_ = std::thread(&Listener::Run, this, max_connections, std::move(hand_over));
}

void Listener::Stop() {
  if (thread_.joinable()) {
    eventfd_write(stop_event_, 1);
    thread_.join();
    close(stop_event_);
  }
  for (const int listening : std::exchange(listening_, {})) close(listening);
}

size_t Listener::CountConnections() {
  const std::lock_guard lock(mutex_);
  ForgetClosed();
  return admitted_.size();
}

size_t Listener::MostConnections() {
  const std::lock_guard lock(mutex_);
  return admitted_.size();
}

size_t Listener::ReviewSenders(bool cut) {
  const std::lock_guard lock(mutex_);
  std::map<int, uint64_t> sent;
  // Less than this cannot be what fills the memory.
  uint64_t enough = uint64_t{256} << 10;
  for (auto& [socket, state] : admitted_) {
    const uint64_t received = std::max(BytesReceived(socket), state.received);
    sent[socket] = received - std::exchange(state.received, received);
    enough = std::max(enough, sent[socket] / 4);
  }
  return std::ranges::count_if(sent, [&](const auto& entry) {
    return cut && entry.second >= enough && ShutDown(entry.first, admitted_[entry.first].inode);
  });
}

void Listener::Run(size_t max_connections, const HandOver& hand_over) {
  std::vector<pollfd> waits = {{stop_event_, POLLIN}};
  for (const int listening : listening_) waits.push_back({listening, POLLIN});
  while (poll(waits.data(), waits.size(), -1) < 0 || waits.front().revents == 0) {
    for (const int listening : listening_) {
      const int accepted = accept4(listening, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (accepted < 0) {
        if (errno != EAGAIN && errno != ECONNABORTED) absl::SleepFor(kWaitForFiles);
      } else if (const Sockets* place = Place(accepted, max_connections)) {
        SetOption(accepted, IPPROTO_TCP, TCP_NODELAY, 1);
        hand_over(accepted, place == &surplus_);
      } else {
        close(accepted);
      }
    }
  }
}

const Listener::Sockets* Listener::Place(int socket, size_t max_connections) {
  const std::lock_guard lock(mutex_);
  admitted_.erase(socket);
  surplus_.erase(socket);
  if (admitted_.size() >= max_connections && Now() >= next_check_) ForgetClosed();
  Sockets& place = admitted_.size() < max_connections ? admitted_ : surplus_;
  if (&place == &surplus_ && surplus_.size() >= kMostSurplus) return nullptr;
  place[socket] = {InodeOf(socket)};
  return &place;
}

void Listener::ForgetClosed() {
  const absl::Time start = Now();
  for (Sockets* sockets : {&admitted_, &surplus_}) {
    std::erase_if(*sockets,
                  [](const auto& entry) { return InodeOf(entry.first) != entry.second.inode; });
  }
  // However many knock at a full server, this takes a tenth of the time at most.
  next_check_ = start + 10 * (Now() - start);
}

}  // namespace nearfield::server
