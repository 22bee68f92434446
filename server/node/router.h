// Finds the node that should answer a call, and holds the call while its world has none: because it
// is opening, moving or being rescued, or is yet to be created.
//
// Thread-safe.

#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/cluster/loop.h"
#include "server/cluster/membership.h"
#include "server/host/claim.h"
#include "server/node/reconciler.h"
#include "server/store/postgres_store.h"

namespace nearfield::server {

struct Holder {
  NodeId node = kNoNode;
  std::string address;
  // In place of the others, if it is this node. It has been entered.
  std::shared_ptr<Claim> claim;
};

class Router {
 public:
  static constexpr absl::Duration kMostWait = absl::Seconds(5);

  struct Wish {
    std::string world;
    bool creates = false;  // The world is given a holder even if it does not exist.
    bool here = false;     // It does not exist, and is to be held by this node.
    absl::Time not_before;
    absl::Time deadline;
    // Called once, on the router's thread.
    std::function<void(absl::StatusOr<Holder>)> done;
  };

  Router(const Claims& claims, PostgresStore& store, Membership& membership,
         const Reconciler& reconciler)
      : claims_(claims), store_(store), membership_(membership), reconciler_(reconciler) {}

  void Start();
  void Wake() { loop_.Wake(); }

  // Ends the wishes, now and from now on.
  void Stop();

  // The claim, entered, if the world takes calls on this node. It shares no lock with other
  // worlds.
  std::shared_ptr<Claim> Enter(std::string_view world) const;

  // Nothing if it takes a wait.
  std::optional<absl::StatusOr<Holder>> Find(std::string_view world) const;

  // Unless this fails, `done` is called.
  absl::Status Await(Wish wish);

  // Blocks. NOT_FOUND unless the world is stored.
  absl::Status CheckExists(const std::string& world) const;

 private:
  absl::Duration Pass();
  std::optional<absl::StatusOr<Holder>> BringHere(const std::string& world);
  void PlaceMissing(std::vector<Wish>& wishes);
  absl::Status TimedOut(const std::string& world) const;

  const Claims& claims_;
  PostgresStore& store_;
  Membership& membership_;
  const Reconciler& reconciler_;

  std::vector<Wish> waiting_;  // The loop's.

  std::mutex mutex_;
  std::vector<Wish> arrived_;
  bool stopped_ = false;

  Loop loop_;
};

}  // namespace nearfield::server
