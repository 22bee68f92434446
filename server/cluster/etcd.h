// A blocking client for the keys under one prefix of etcd, and for its leases.
//
//   absl::StatusOr<std::unique_ptr<Etcd>> etcd = Etcd::Open({.endpoints = {"10.0.0.1:2379"}},
//   wait);
//   (*etcd)->Follow([&](std::span<const Entry> entries, bool afresh) { ... });
//
// It talks to one member at a time. When that one fails or is silent, it ends every call there and
// turns to the next. It logs in whenever etcd refuses a call, and makes the call again. Every
// failure is UNAVAILABLE, with the endpoint and the cause. Thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace nearfield::server {

struct EtcdOptions {
  std::vector<std::string> endpoints;  // HOST:PORT.
  std::string prefix = "/nearfield/";
  // PEM files. Without `ca` there is no TLS.
  std::string ca;
  std::string cert;
  std::string key;
  std::string user;
  std::string password;
};

// A key, without the prefix, as it was written at a revision. One with no value is absent.
struct Entry {
  std::string key;
  std::optional<std::string> value;
  int64_t revision = 0;

  friend bool operator==(const Entry&, const Entry&) = default;
};

class EtcdLink;

class Etcd {
 public:
  struct Granted {
    uint64_t lease;
    absl::Duration ttl;  // 0 if it has lapsed.
  };

  // A key as a quorum of etcd's members had it, at some moment during the call.
  struct Found {
    Entry entry;
    uint64_t lease = 0;
    uint64_t term = 0;  // It rises with each new leader.
  };

  struct Swapped {
    size_t count = 0;
    int64_t revision = 0;  // Of the last that took effect.
  };

  // Fails only on files that cannot be read. `patience` is that of Renew and Get.
  static absl::StatusOr<std::unique_ptr<Etcd>> Open(EtcdOptions options, absl::Duration patience);
  ~Etcd();

  // These two try one member only, and soon give up, so they are what finds that it has stalled.
  // A leader that has been replaced may still answer a renewal, but never a Get.
  absl::StatusOr<Granted> Renew(uint64_t lease);
  absl::StatusOr<Found> Get(const std::string& key);

  absl::StatusOr<Granted> Grant(absl::Duration ttl);
  absl::Status Revoke(uint64_t lease);

  // The key goes when the lease does.
  absl::Status Put(const std::string& key, const std::string& value, uint64_t lease);

  // Keeps the key's lease, and fails if it is absent.
  absl::Status SetValue(const std::string& key, const std::string& value);

  // Fails unless the key has the lease `from`.
  absl::Status SetLease(const std::string& key, uint64_t from, uint64_t to);

  // Writes each entry whose key is still at the entry's revision, which is 0 for an absent key.
  // Writes none unless the key `guard` exists. After a failure, any may yet take effect.
  absl::StatusOr<Swapped> Swap(std::span<const Entry> entries, const std::string& guard);

  // Reports all keys `afresh`, and then every change in order, until something fails.
  using Follower = std::function<void(std::span<const Entry> entries, bool afresh)>;
  absl::Status Follow(const Follower& follower);

  // Ends Follow, now and from now on.
  void StopFollowing();

 private:
  Etcd(std::string prefix, std::unique_ptr<EtcdLink> link, absl::Duration patience);

  // Returns the revision at which they were read.
  absl::StatusOr<int64_t> ReadAll(std::vector<Entry>& entries);

  const std::string prefix_;
  const std::unique_ptr<EtcdLink> link_;
  const absl::Duration patience_;
};

}  // namespace nearfield::server
