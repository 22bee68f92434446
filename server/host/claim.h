// A node's hold on a world's name, from claiming it in the store until giving it up. The world need
// not exist: it may be yet to be created, or have been dropped.
//
//   if (claim.Enter()) {
//     ...                          // Work out an answer.
//     if (claim.Check().ok()) ... // Only then can no other node have changed the world meanwhile.
//     claim.Exit();
//   }
//
// Thread-safe.

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/hash/hash.h"
#include "absl/status/status.h"
#include "server/cluster/node_lease.h"
#include "server/index/word_lock.h"

namespace nearfield::server {

class Claim {
 public:
  // It lets no call in until Admit(true).
  Claim(uint64_t epoch, std::shared_ptr<const NodeLease> lease)
      : epoch_(epoch), lease_(std::move(lease)) {}

  static absl::Status Over() {
    return absl::UnavailableError("the world has left the node that held it; try again");
  }

  uint64_t epoch() const { return epoch_; }

  absl::Status Check() const { return !ended_ && lease_->Running() ? absl::OkStatus() : Over(); }
  void End() { ended_ = true; }

  bool Enter() {
    // Counted first, so that whoever stops admitting and then finds no calls has missed none.
    ++calls_;
    if (admitting_ && Check().ok()) return true;
    Exit();
    return false;
  }
  void Exit() { --calls_; }

  void Admit(bool admitting) { admitting_ = admitting; }
  bool has_calls() const { return calls_ > 0; }

 private:
  const uint64_t epoch_;
  const std::shared_ptr<const NodeLease> lease_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> admitting_ = false;
  std::atomic<size_t> calls_ = 0;
};

// All of a node's claims, by world.
class Claims {
 public:
  // Null if there is none.
  std::shared_ptr<Claim> Find(std::string_view world) const {
    const Stripe& stripe = stripes_[IndexOf(world)];
    const std::shared_lock reading(stripe.lock);
    const auto found = stripe.claims.find(world);
    return found == stripe.claims.end() ? nullptr : found->second;
  }

  void Add(const std::string& world, std::shared_ptr<Claim> claim) {
    Stripe& stripe = stripes_[IndexOf(world)];
    const std::lock_guard writing(stripe.lock);
    stripe.claims[world] = std::move(claim);
  }

  void Remove(const std::string& world) {
    Stripe& stripe = stripes_[IndexOf(world)];
    const std::lock_guard writing(stripe.lock);
    stripe.claims.erase(world);
  }

 private:
  struct alignas(64) Stripe {
    mutable WordLock lock;
    absl::btree_map<std::string, std::shared_ptr<Claim>, std::less<>> claims;
  };

  size_t IndexOf(std::string_view world) const {
    return absl::Hash<std::string_view>()(world) % stripes_.size();
  }

  std::array<Stripe, 256> stripes_;
};

}  // namespace nearfield::server
