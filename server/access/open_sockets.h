// The connections that are open, and which of them keep their places.
//
// A connection is a stranger until one of its calls has authenticated, and is then admitted. The
// limit counts the admitted. Strangers get whatever room is left, and a little more, so that a new
// connection can always show its token or ask for the server's health; the oldest give way.
//
//   sockets.Add(accepted, Now());
//   if (!sockets.Admit(call.peer())) Refuse(call);
//
// Thread-safe. It owns no socket: it shuts one down, and gRPC then closes it.

#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/time/time.h"

namespace nearfield::server {

class OpenSockets {
 public:
  // How many may be open past the limit, and how long one of them is given to authenticate.
  static constexpr size_t kMostSurplus = 64;
  static constexpr absl::Duration kTimeToAuthenticate = absl::Seconds(3);

  explicit OpenSockets(size_t limit) : limit_(limit) {}

  // Whether another may be added. If not, gRPC has yet to close those that have given way.
  bool HasRoom();

  void Add(int socket, absl::Time now);

  // While more than the limit are open, shuts down strangers whose time is up. Returns whether to
  // call it again before long.
  bool Trim(absl::Time now);

  // If not, Admit has nothing to do.
  bool has_strangers() const { return has_strangers_; }

  // For a call that has authenticated, from `peer` as gRPC spells it. False if its connection is a
  // stranger, and the limit is reached.
  bool Admit(std::string_view peer);

  // How many are open, without the surplus. It costs a system call for each.
  size_t Count();

  // At least as many as are open, at no cost.
  size_t Most();

  // Finds the connections that have sent the most since the last call. If `cut`, resets them, and
  // returns how many they were.
  size_t ReviewSenders(bool cut);

  // Shuts down each connection whose peer has received all that was written to it.
  void ShutDownDelivered();

 private:
  // gRPC closes them without telling. A descriptor that is used again has another inode.
  struct Socket {
    ino_t inode;
    uint64_t arrival;  // Its place in the order of adding.
    absl::Time added;
    std::string peer;
    uint64_t received = 0;  // At the last review.
  };

  size_t staying() const { return sockets_.size() - leaving_.size(); }
  size_t admitted() const { return staying() - strangers_.size(); }

  void EvictOldestStranger();
  void RemoveFromStrangers(int socket);
  void Forget(int socket);
  void ForgetClosed();
  // Returns whether it looked.
  bool ForgetClosedIfDue();

  const size_t limit_;

  std::mutex mutex_;
  std::map<int, Socket> sockets_;
  std::map<uint64_t, int> strangers_;  // By arrival.
  std::set<int> leaving_;              // Shut down, and not yet closed.
  uint64_t arrivals_ = 0;
  absl::Time next_check_ = absl::InfinitePast();

  // All that an admitted connection's calls need, so they never wait for a walk over the sockets.
  // Changing it takes `mutex_` and then `peers_mutex_`, and reading it either.
  std::mutex peers_mutex_;
  std::unordered_multimap<std::string, int> strangers_by_peer_;
  std::atomic<bool> has_strangers_ = false;
};

}  // namespace nearfield::server
