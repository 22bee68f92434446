// A blocking client for the keys under one prefix of etcd, and for its leases.
//
//   absl::StatusOr<std::unique_ptr<Etcd>> etcd = Etcd::Open({.endpoints = {"10.0.0.1:2379"}},
//   wait);
//   (*etcd)->Follow([&](std::span<const Entry> entries, bool afresh) { ... });
//
// It talks to one endpoint at a time, and turns to the next when a call fails. Every failure is
// UNAVAILABLE, with the endpoint and the cause. Thread-safe.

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

class Etcd {
 public:
  struct Granted {
    uint64_t lease;
    absl::Duration ttl;  // 0 if it has lapsed.
  };

  struct Swapped {
    size_t count = 0;
    int64_t revision = 0;  // Of the last that took effect.
  };

  // Fails only on files that cannot be read. A renewal is given up after `patience`.
  static absl::StatusOr<std::unique_ptr<Etcd>> Open(EtcdOptions options, absl::Duration patience);
  ~Etcd();

  absl::StatusOr<Granted> Grant(absl::Duration ttl);
  absl::StatusOr<Granted> Renew(uint64_t lease);
  absl::Status Revoke(uint64_t lease);

  absl::StatusOr<bool> Has(const std::string& key);

  // The key goes when the lease does, or for 0, never.
  absl::Status Put(const std::string& key, const std::string& value, uint64_t lease);

  // Writes each entry whose key is still at the entry's revision, which is 0 for an absent key.
  // Writes none unless the key `guard` exists. After a failure, any may yet take effect.
  absl::StatusOr<Swapped> Swap(std::span<const Entry> entries, const std::string& guard);

  // Reports all keys `afresh`, and then every change in order, until something fails.
  using Follower = std::function<void(std::span<const Entry> entries, bool afresh)>;
  absl::Status Follow(const Follower& follower);

  // Ends Follow, now and from now on.
  void StopFollowing();

 private:
  class Link;

  Etcd(std::string prefix, std::unique_ptr<Link> link);

  // Returns the revision at which they were read.
  absl::StatusOr<int64_t> ReadAll(std::vector<Entry>& entries);

  const std::string prefix_;
  const std::unique_ptr<Link> link_;
};

}  // namespace nearfield::server
