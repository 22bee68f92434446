#include "server/grpc/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "server/host/clock.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

constexpr absl::Duration kWaitForFiles = absl::Milliseconds(50);
constexpr absl::Duration kWaitForRoom = absl::Milliseconds(1);
constexpr int kTrimMilliseconds = 100;

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof(value));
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

void Listener::Start(OpenSockets& sockets, HandOver hand_over) {
  stop_event_ = eventfd(0, EFD_CLOEXEC);
  thread_ = std::thread(&Listener::Run, this, std::ref(sockets), std::move(hand_over));
}

void Listener::Stop() {
  if (thread_.joinable()) {
    eventfd_write(stop_event_, 1);
    thread_.join();
    close(stop_event_);
  }
  for (const int listening : std::exchange(listening_, {})) close(listening);
}

void Listener::Run(OpenSockets& sockets, const HandOver& hand_over) {
  std::vector<pollfd> waits = {{stop_event_, POLLIN}};
  for (const int listening : listening_) waits.push_back({listening, POLLIN});
  while (poll(waits.data(), waits.size(), sockets.Trim(Now()) ? kTrimMilliseconds : -1) < 0 ||
         waits.front().revents == 0) {
    if (!sockets.HasRoom()) {
      absl::SleepFor(kWaitForRoom);
      continue;
    }
    for (const int listening : listening_) {
      const int accepted = accept4(listening, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (accepted >= 0) {
        SetOption(accepted, IPPROTO_TCP, TCP_NODELAY, 1);
        sockets.Add(accepted, Now());
        hand_over(accepted);
      } else if (errno != EAGAIN && errno != ECONNABORTED) {
        absl::SleepFor(kWaitForFiles);
      }
    }
  }
}

}  // namespace nearfield::server
