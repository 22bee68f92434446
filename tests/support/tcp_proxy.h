// Stands between clients and a server on loopback, and cuts their connections.
//
//   TcpProxy proxy(server.address(), {.mean_bytes = 100'000});
//   Client client(proxy.address());
//   ...
//   EXPECT_GT(proxy.cuts(), 10);
//
// A failure to start throws std::system_error. Thread-safe.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <random>
#include <stop_token>
#include <string>
#include <thread>

namespace nearfield::test {

struct RandomCuts {
  // Each connection is cut after a random number of bytes, both ways together, of up to twice this.
  // 0 means never.
  size_t mean_bytes = 0;
  uint64_t seed = 1;
};

class TcpProxy {
 public:
  // `target` is 127.0.0.1:PORT.
  explicit TcpProxy(const std::string& target, const RandomCuts& cuts = {});
  ~TcpProxy();

  // HOST:PORT.
  const std::string& address() const { return address_; }

  // How many connections it has cut at random.
  size_t cuts() const { return cuts_; }

  // Cuts every connection, and each new one until Unblock.
  void Block();
  void Unblock();

 private:
  class Link;

  void Accept(const std::stop_token& stop);

  const uint16_t target_port_;
  const size_t mean_bytes_;
  const int listener_;
  std::string address_;
  std::atomic<size_t> cuts_ = 0;

  std::mutex mutex_;
  std::mt19937_64 random_;
  bool blocked_ = false;
  std::list<Link> links_;

  std::jthread acceptor_;
};

}  // namespace nearfield::test
