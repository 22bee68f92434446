// Accepts TCP connections, and counts those that are open. gRPC's own listener cannot limit them,
// and in 1.51 it stops for good after one "Too many open files".
//
//   absl::StatusOr<std::unique_ptr<Listener>> listener = Listener::Bind("127.0.0.1:7420");
//   (*listener)->Start(10'000, [&](int socket, bool surplus) { ... });
//
// Thread-safe once started.

#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace nearfield::server {

class Listener {
 public:
  // Takes ownership of `socket`. A surplus one is past the limit, and is to be told so and closed.
  using HandOver = std::function<void(int socket, bool surplus)>;

  // Past this many surplus connections, a new one is closed without a word.
  static constexpr size_t kMostSurplus = 64;

  // `address` is HOST:PORT, and port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& address);
  ~Listener();

  int port() const { return port_; }

  // Calls `hand_over` on a thread of its own.
  void Start(size_t max_connections, HandOver hand_over);

  // Accepts no more. The connections that it has handed over go on.
  void Stop();

  // How many are open, without the surplus. It costs a system call for each.
  size_t CountConnections();

  // At least as many, at no cost.
  size_t MostConnections();

  // Finds the connections that have sent the most since the last call. If `cut`, closes them, and
  // returns how many they were.
  size_t ReviewSenders(bool cut);

 private:
  // Their owner closes them without telling. A descriptor that is used again has another inode.
  struct Socket {
    ino_t inode;
    uint64_t received = 0;  // At the last review.
  };
  using Sockets = std::map<int, Socket>;

  Listener() = default;

  void Run(size_t max_connections, const HandOver& hand_over);
  // Null if there is no room at all.
  const Sockets* Place(int socket, size_t max_connections);
  void ForgetClosed();

  std::vector<int> listening_;
  int port_ = 0;
  int stop_event_ = -1;
  std::thread thread_;

  std::mutex mutex_;
  Sockets admitted_;
  Sockets surplus_;
  absl::Time next_check_ = absl::InfinitePast();
};

}  // namespace nearfield::server
