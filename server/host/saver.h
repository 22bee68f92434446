// The thread that writes to the store. Whatever has come in meanwhile, from any number of worlds,
// goes into one transaction. One that fails is tried again until it succeeds, unless it met damage
// in the file: then the worlds go one by one, and those that meet it are given up. What such
// a world saves next would follow a gap, so it fails too, until the world is replaced or dropped.
//
// Thread-safe. Callbacks run on its thread, with no lock held.

#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "server/host/claim.h"
#include "server/store/store.h"
#include "server/world/change_set.h"

namespace nearfield::server {

class Saver {
 public:
  using Callback = std::function<void(const absl::Status&)>;

  // In a cluster, a world is written under the epoch of its claim, which ends if that is fenced.
  explicit Saver(std::unique_ptr<Store> store, const Claims* claims = nullptr);
  ~Saver() { Stop(); }

  // For loading. Unless the store is thread-safe, that must be before anything is written.
  Store& store() { return *store_; }

  // From now on only this incarnation of the world is saved, or for 0, none.
  void Adopt(const std::string& world, uint64_t incarnation);

  // `done` hears of each failure, and at last of success or of DATA_LOSS, unless another
  // incarnation is adopted first.
  void Save(const std::string& world, ChangeSet save, Callback done = nullptr);
  void Drop(const std::string& world);

  // Calls `done` once, when all that came before for `world` is stored or has failed to be.
  void WhenStored(const std::string& world, Callback done);

  // The same for all worlds. It gives DATA_LOSS only if nothing is left to try again.
  void WhenAllStored(Callback done);

  // Makes one last try at what is waiting.
  void Stop();

 private:
  // What is to be written for one world.
  struct Pending {
    WorldWrite write;
    std::vector<ChangeSet> unencoded;
    std::vector<Callback> done;
    absl::Status status;  // Of the latest try.
  };

  // What one try takes on.
  struct Round {
    std::map<std::string, Pending> pending;
    std::multimap<std::string, Callback> waiting_for_one;
    std::vector<Callback> waiting_for_all;

    bool empty() const {
      return pending.empty() && waiting_for_one.empty() && waiting_for_all.empty();
    }
  };

  void Run();
  void Write(std::map<std::string, Pending>& pending);
  void Report(const Round& round);
  void PutBack(std::map<std::string, Pending>&& failed);
  absl::Status DamageOf(const std::string& world);

  const std::unique_ptr<Store> store_;
  const Claims* const claims_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, uint64_t> incarnations_;
  std::map<std::string, absl::Status> given_up_;
  Round next_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace nearfield::server
