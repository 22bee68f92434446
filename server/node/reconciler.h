// Makes a node's open worlds follow the placement. It claims and opens those that are given to the
// node, and stores and closes those that are to leave before it hands them over.
//
// Each pass compares what is with what should be, so a failure at any step needs only another pass,
// and holds up no other step. A world that fails to open is tried alone, and less and less often.
// Thread-safe.

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/cluster/loop.h"
#include "server/cluster/membership.h"
#include "server/host/claim.h"
#include "server/host/host.h"
#include "server/node/pairing.h"
#include "server/store/postgres_store.h"

namespace nearfield::server {

class Reconciler {
 public:
  // It looks for stored worlds that have no place once in every `census_interval`.
  Reconciler(Host& host, Claims& claims, PostgresStore& store, Etcd& etcd, Membership& membership,
             absl::Duration census_interval)
      : host_(host),
        claims_(claims),
        store_(store),
        membership_(membership),
        census_interval_(census_interval),
        pairing_(etcd, membership, store) {}

  // Calls `on_open` whenever a world begins to take calls.
  void Start(std::function<void()> on_open);
  void Wake() { loop_.Wake(); }

  // Hands over what it can, and stores and closes the rest. Fails if any change is not stored.
  absl::Status Stop();

  // Why the world last failed to open here, or else why the last pass failed, if it did.
  absl::Status TroubleWith(const std::string& world) const;

 private:
  using Names = std::vector<std::string>;

  struct Held {
    std::shared_ptr<Claim> claim;
    absl::Time since;
  };

  // Of a world that has failed to open.
  struct Setback {
    absl::Status cause;
    absl::Duration pause;
    absl::Time retry_at;
  };

  // What a pass has to do.
  struct Chores {
    std::shared_ptr<const NodeLease> lease;  // Under which these were found.
    Names lost;
    Names leaving;
    Names vacant;
    Names closed;  // And yet to be handed over.
    Names arriving;
    Names retrying;                 // The longest overdue first.
    std::vector<Entry> called_off;  // Moves that cannot be made.
  };

  // Returns whether there was anything to do.
  absl::StatusOr<bool> Pass();
  Chores Survey();
  absl::Status Open(const Names& worlds, const std::shared_ptr<const NodeLease>& lease);
  absl::Status Retry(const Names& worlds, const std::shared_ptr<const NodeLease>& lease);
  void SetBack(const std::string& world, const absl::Status& cause);
  absl::Status Close(const Names& worlds);
  absl::Status SeeOff(const Names& worlds);
  absl::Status Vacate(Names worlds);
  absl::Status Surrender(Names worlds, bool removing);
  absl::Status TakeCensus();
  absl::Status Probe(bool suspect);
  bool IsVacant(const std::string& world) const;
  void Report(const absl::Status& status);

  Host& host_;
  Claims& claims_;
  PostgresStore& store_;
  Membership& membership_;
  const absl::Duration census_interval_;
  std::function<void()> on_open_;

  Pairing pairing_;
  std::map<std::string, Held> held_;
  // The revisions of the places that this node has tried to give up. A try that failed may yet take
  // effect, so the world stays closed until its place has another revision.
  std::map<std::string, int64_t> surrendered_;
  absl::Time next_census_ = absl::InfinitePast();
  absl::Time next_probe_ = absl::InfinitePast();
  absl::Status probed_;
  bool stopping_ = false;

  // Only a pass changes these, so it reads them without the lock.
  mutable std::mutex mutex_;
  absl::Status trouble_;
  std::map<std::string, Setback> setbacks_;

  Loop loop_;
};

}  // namespace nearfield::server
