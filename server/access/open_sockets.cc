#include "server/access/open_sockets.h"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/host/clock.h"

namespace nearfield::server {
namespace {

// Each still takes a file.
constexpr size_t kMostLeaving = 32;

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

bool HasDeliveredAll(int socket) {
  int unacknowledged = 0;
  return ioctl(socket, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0;
}

enum class Closing {
  kInOrder,
  // A socket that is shut down never opens its window again. Without a reset, a sender that had
  // filled it would be stuck until the kernel forgets the connection, a minute later.
  kByReset,
};

// Through a copy of the descriptor, which cannot come to mean another socket meanwhile.
bool ShutDown(int socket, ino_t inode, Closing closing = Closing::kByReset) {
  const int copy = dup(socket);
  if (copy < 0) return false;
  const linger lingering = {.l_onoff = closing == Closing::kByReset ? 1 : 0, .l_linger = 0};
  const bool done = InodeOf(copy) == inode &&
                    setsockopt(copy, SOL_SOCKET, SO_LINGER, &lingering, sizeof(lingering)) == 0 &&
                    shutdown(copy, SHUT_RDWR) == 0;
  close(copy);
  return done;
}

// Such as "10.0.0.7:5555" or "::1:5555". Like gRPC, it gives an IPv4 caller of an IPv6 socket as
// IPv4.
std::string PeerOf(int socket) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } peer = {};
  socklen_t size = sizeof(peer);
  if (getpeername(socket, &peer.any, &size) != 0) return "";
  std::array<char, INET6_ADDRSTRLEN> host = {};
  const bool v4 = peer.any.sa_family == AF_INET;
  if (v4) {
    inet_ntop(AF_INET, &peer.v4.sin_addr, host.data(), host.size());
  } else if (IN6_IS_ADDR_V4MAPPED(&peer.v6.sin6_addr)) {
    inet_ntop(AF_INET, &peer.v6.sin6_addr.s6_addr[12], host.data(), host.size());
  } else {
    inet_ntop(AF_INET6, &peer.v6.sin6_addr, host.data(), host.size());
  }
  return absl::StrCat(host.data(), ":", ntohs(v4 ? peer.v4.sin_port : peer.v6.sin6_port));
}

// The same, from a URI such as "ipv4:10.0.0.7:5555" or "ipv6:%5Bfe80::1%252%5D:5555".
std::string PeerIn(std::string_view uri) {
  constexpr std::string_view kOpenBracket = "%5B";
  uri.remove_prefix(uri.find(':') + 1);
  if (!uri.starts_with(kOpenBracket)) return std::string(uri);
  uri.remove_prefix(kOpenBracket.size());
  return std::string(uri.substr(0, uri.find('%'))).append(uri.substr(uri.rfind(':')));
}

}  // namespace

bool OpenSockets::HasRoom() {
  const std::lock_guard lock(mutex_);
  if (leaving_.size() < kMostLeaving) return true;
  for (const int socket : std::vector(leaving_.begin(), leaving_.end())) {
    const ino_t inode = sockets_.at(socket).inode;
    // Again, since the first try may have failed for want of a file.
    if (!ShutDown(socket, inode) && InodeOf(socket) != inode) Forget(socket);
  }
  return leaving_.size() < kMostLeaving;
}

void OpenSockets::Add(int socket, absl::Time now) {
  const std::lock_guard lock(mutex_);
  Forget(socket);
  if (staying() >= limit_ + kMostSurplus) ForgetClosedIfDue();
  if (staying() >= limit_ + kMostSurplus) EvictOldestStranger();
  const Socket& added = sockets_[socket] = {InodeOf(socket), ++arrivals_, now, PeerOf(socket)};
  strangers_.emplace(added.arrival, socket);
  const std::lock_guard peers(peers_mutex_);
  strangers_by_peer_.emplace(added.peer, socket);
  has_strangers_ = true;
}

bool OpenSockets::Trim(absl::Time now) {
  const std::lock_guard lock(mutex_);
  const auto one_must_go = [&] {
    return staying() > limit_ &&
           sockets_.at(strangers_.begin()->second).added + kTimeToAuthenticate <= now;
  };
  if (one_must_go() && ForgetClosedIfDue()) {
    while (one_must_go()) EvictOldestStranger();
  }
  return staying() > limit_;
}

bool OpenSockets::Admit(std::string_view peer) {
  const std::string address = PeerIn(peer);
  if (const std::lock_guard peers(peers_mutex_); !strangers_by_peer_.contains(address)) return true;
  const std::lock_guard lock(mutex_);
  if (admitted() >= limit_) ForgetClosedIfDue();
  // An earlier connection from the same port may have closed unnoticed.
  for (auto found = strangers_by_peer_.find(address); found != strangers_by_peer_.end();
       found = strangers_by_peer_.find(address)) {
    const int socket = found->second;
    if (InodeOf(socket) != sockets_.at(socket).inode) {
      Forget(socket);
    } else if (admitted() < limit_) {
      RemoveFromStrangers(socket);
    } else {
      return false;
    }
  }
  return true;
}

size_t OpenSockets::Count() {
  const std::lock_guard lock(mutex_);
  ForgetClosed();
  return std::min(staying(), limit_);
}

size_t OpenSockets::Most() {
  const std::lock_guard lock(mutex_);
  return sockets_.size();
}

size_t OpenSockets::ReviewSenders(bool cut) {
  const std::lock_guard lock(mutex_);
  std::map<int, uint64_t> sent;
  // Less than this cannot be what fills the memory.
  uint64_t enough = uint64_t{256} << 10;
  for (auto& [socket, state] : sockets_) {
    const uint64_t received = std::max(BytesReceived(socket), state.received);
    sent[socket] = received - std::exchange(state.received, received);
    enough = std::max(enough, sent[socket] / 4);
  }
  return std::ranges::count_if(sent, [&](const auto& entry) {
    return cut && entry.second >= enough && ShutDown(entry.first, sockets_.at(entry.first).inode);
  });
}

void OpenSockets::ShutDownDelivered() {
  const std::lock_guard lock(mutex_);
  for (const auto& [socket, state] : sockets_) {
    if (HasDeliveredAll(socket)) ShutDown(socket, state.inode, Closing::kInOrder);
  }
}

// There is one whenever more than the limit are staying.
void OpenSockets::EvictOldestStranger() {
  const int socket = strangers_.begin()->second;
  RemoveFromStrangers(socket);
  leaving_.insert(socket);
  ShutDown(socket, sockets_.at(socket).inode);
}

void OpenSockets::RemoveFromStrangers(int socket) {
  const Socket& state = sockets_.at(socket);
  if (strangers_.erase(state.arrival) == 0) return;
  const std::lock_guard peers(peers_mutex_);
  const auto [first, last] = strangers_by_peer_.equal_range(state.peer);
  strangers_by_peer_.erase(
      std::find_if(first, last, [&](const auto& entry) { return entry.second == socket; }));
  has_strangers_ = !strangers_.empty();
}

void OpenSockets::Forget(int socket) {
  if (!sockets_.contains(socket)) return;
  RemoveFromStrangers(socket);
  leaving_.erase(socket);
  sockets_.erase(socket);
}

void OpenSockets::ForgetClosed() {
  const absl::Time start = Now();
  std::vector<int> closed;
  for (const auto& [socket, state] : sockets_) {
    if (InodeOf(socket) != state.inode) closed.push_back(socket);
  }
  for (const int socket : closed) Forget(socket);
  // However many knock at a full server, this takes a tenth of the time at most.
  next_check_ = start + 10 * (Now() - start);
}

bool OpenSockets::ForgetClosedIfDue() {
  if (Now() < next_check_) return false;
  ForgetClosed();
  return true;
}

}  // namespace nearfield::server
