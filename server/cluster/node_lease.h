// One unbroken stretch of time in which etcd is sure to list this node, so that no other node can
// have been given its worlds.
//
//   const absl::Time sent = NodeLease::Now();
//   ...                                      // Ask etcd for a renewal.
//   lease.Extend(sent, ttl);
//
// Thread-safe, but only one thread may extend it.

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <ctime>

#include "absl/time/time.h"

namespace nearfield::server {

class NodeLease {
 public:
  // A clock that nobody sets, and that runs on while the machine is suspended.
  static absl::Time Now() {
    timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return absl::TimeFromTimespec(now);
  }

  // etcd counts from when a renewal arrives, which is after it was sent. Its clock may be a little
  // faster than ours.
  void Extend(absl::Time sent, absl::Duration ttl) {
    until_ = absl::ToUnixNanos(sent + ttl * 0.99);
  }

  void End() { ended_ = true; }

  bool Running() const { return !ended_ && absl::ToUnixNanos(Now()) < until_; }

  absl::Duration Left() const {
    return std::max(absl::FromUnixNanos(ended_ ? 0 : until_.load()) - Now(), absl::ZeroDuration());
  }

 private:
  std::atomic<int64_t> until_ = 0;  // In nanoseconds.
  std::atomic<bool> ended_ = false;
};

}  // namespace nearfield::server
