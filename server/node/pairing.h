// Keeps a database with one cluster, and makes that cluster wait if its etcd has lost any of what
// it knew. Either way, nodes that etcd does not show may be answering for the database's worlds.
//
//   absl::StatusOr<uint64_t> epoch = pairing.NextEpoch();
//
// A key in etcd holds a random id for the cluster, and is written again before every claim. The
// database holds the id of the cluster that may claim its worlds, and that key's latest revision.
// An etcd whose key is older has been restored, and is given a new id. Nodes show that they live by
// drawing epochs, and a cluster with another id takes over only when it has seen none drawn for a
// whole lease.
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/cluster/etcd.h"
#include "server/cluster/membership.h"
#include "server/store/postgres_store.h"

namespace nearfield::server {

class Pairing {
 public:
  Pairing(Etcd& etcd, Membership& membership, PostgresStore& store)
      : etcd_(etcd), membership_(membership), store_(store) {}

  // To be called at least once in a lease, while the node has one.
  absl::Status Keep() { return Draw(/*claiming=*/false).status(); }

  // For claiming worlds. Greater than any before, on any node.
  absl::StatusOr<uint64_t> NextEpoch() { return Draw(/*claiming=*/true); }

  // Why the database was not this cluster's when last both it and etcd answered.
  const absl::Status& refusal() const { return refusal_; }

 private:
  // A stretch of time in which the database has not changed.
  struct Quiet {
    int64_t cluster;  // The one that is waiting.
    DatabaseUser user;
    absl::Time since;
  };

  absl::StatusOr<uint64_t> Draw(bool claiming);
  absl::StatusOr<Entry> Identify(const DatabaseUser& user, bool claiming);
  absl::Status TakeOver(const DatabaseUser& user, int64_t cluster, std::optional<Quiet> quiet);

  Etcd& etcd_;
  Membership& membership_;
  PostgresStore& store_;
  std::optional<Quiet> quiet_;
  absl::Status refusal_;
};

}  // namespace nearfield::server
