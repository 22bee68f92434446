// The thread that writes to the store. The small saves that have come in meanwhile, from any number
// of worlds, go into one transaction. A large one takes many, in turn with other large ones, so a
// small save waits for one of those at most.
//
// A write that fails is tried again until it succeeds, unless it met damage in the file. Then its
// world is given up: what that saves next would follow a gap, so it fails too, until the world is
// replaced or dropped.
//
// Thread-safe. Callbacks run on its thread, with no lock held.

#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "server/host/claim.h"
#include "server/store/logs.h"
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

  // The saves of a world that has been loaded build on `logs`. Nothing is written before one.
  void Continue(const std::string& world, Logs logs);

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
  using Clock = std::chrono::steady_clock;

  // Saves and waiters are numbered as they come.
  struct Job {
    std::optional<ChangeSet> save;  // None for a drop.
    Callback done;
    uint64_t number = 0;
    bool all_queued = false;
  };
  struct Waiter {
    std::optional<std::string> world;
    Callback done;
    uint64_t number = 0;
    absl::Status damage;
  };
  struct Closing {};
  struct Request {
    std::string world;
    std::variant<Job, Waiter, Logs, Closing> what;
  };

  // All that is known of the saving of one world.
  struct Saving {
    bool has_work() const { return !jobs.empty() || write || !logs.idle(); }

    Logs logs;
    std::list<Job> jobs;
    std::optional<WorldWrite> write;  // The next, or one that has failed.
    bool write_ends_job = false;
    bool closing = false;
    uint64_t last_round = 0;  // Of a large write.
    // Of the latest try, with the last number that had been given out by then.
    absl::Status trouble;
    uint64_t tried_after = 0;
    Clock::time_point retry_at;
  };

  void Ask(const std::string& world, decltype(Request::what) what);

  // The rest run on the saver's thread.
  void Run();
  Clock::time_point NextRound() const;
  void TakeRequests();
  void Take(Request request);
  void TakeJob(const std::string& world, Job job);
  std::vector<std::string> Choose();
  size_t WriteBytesFor(const std::string& world) const;
  void PrepareWrite(const std::string& world, Saving& saving) const;
  void Write(const std::vector<std::string>& worlds);
  void OnWritten(const std::string& world, const absl::Status& status);
  void NoteTrouble();
  std::optional<absl::Status> OutcomeFor(const Waiter& waiter) const;

  const std::unique_ptr<Store> store_;
  const Claims* const claims_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, uint64_t> incarnations_;
  std::vector<Request> requests_;
  bool stopping_ = false;

  // Only the thread uses these.
  std::map<std::string, Saving> worlds_;
  std::map<std::string, Saving*> busy_;  // Those with work.
  std::list<Waiter> waiters_;
  uint64_t numbers_ = 0;
  uint64_t rounds_ = 0;
  bool last_round_was_large_ = false;
  std::string last_small_world_;
  Clock::time_point last_small_time_;
  bool failing_ = false;
  bool last_try_ = false;

  std::thread thread_;
};

}  // namespace nearfield::server
