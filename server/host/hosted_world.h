// One incarnation of a world, with what makes it run: its lane of the worker pool, its alarm on a
// shard thread, and its open streams.
//
// Thread-safe.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/host/shard.h"
#include "server/host/worker_pool.h"
#include "server/world/world.h"

namespace nearfield::server {

class HostedWorld : public std::enable_shared_from_this<HostedWorld> {
 public:
  // Something that stays open on a world. It is called with no lock held.
  class Stream {
   public:
    virtual ~Stream() = default;
    virtual void OnWorldEnded(const absl::Status& why) = 0;
  };

  // `when_idle` is called once the idle timeout has passed.
  static std::shared_ptr<HostedWorld> Start(std::shared_ptr<World> world, Shard& shard,
                                            WorkerPool& pool,
                                            std::function<void(HostedWorld&)> when_idle);

  const std::shared_ptr<World>& world() const { return world_; }

  // Runs `job` to its end. Unless the world is busy, it first gets a glance on this thread, which
  // for a small request saves a trip to another.
  void Run(Job job);

  // The same, wholly on the worker pool.
  void Submit(Job job) { pool_.Submit(lane_, std::move(job)); }

  // Call after changing the world.
  void OnChanged() { alarm_->RingBy(world_->NextDue()); }

  // Fails if the world has ended.
  absl::Status Attach(const std::shared_ptr<Stream>& stream);
  void Detach(Stream* stream);

  // Tells the streams, and takes no more. Requests under way run to their end.
  void End(const absl::Status& why);

  // When the idle timeout passes, unless the world is used before.
  absl::Time IdleAt(absl::Time now) const;

 private:
  friend class WorldUse;

  HostedWorld(std::shared_ptr<World> world, WorkerPool& pool,
              std::function<void(HostedWorld&)> when_idle);

  void OnAlarm();

  const std::shared_ptr<World> world_;
  WorkerPool& pool_;
  const std::function<void(HostedWorld&)> when_idle_;
  const std::shared_ptr<Lane> lane_ = std::make_shared<Lane>();
  std::optional<Alarm> alarm_;

  std::atomic<size_t> uses_ = 0;
  std::atomic<int64_t> last_used_;  // In nanoseconds.

  std::mutex mutex_;
  std::map<Stream*, std::weak_ptr<Stream>> streams_;
  absl::Status ended_;
};

// Keeps a world alive, and from going idle, for the length of a request or a stream.
class WorldUse {
 public:
  explicit WorldUse(std::shared_ptr<HostedWorld> hosted) : hosted_(std::move(hosted)) {
    ++hosted_->uses_;
  }
  WorldUse(WorldUse&&) = default;
  WorldUse& operator=(WorldUse&&) = delete;
  ~WorldUse();

  const std::shared_ptr<HostedWorld>& hosted() const { return hosted_; }
  const std::shared_ptr<World>& world() const { return hosted_->world(); }

 private:
  std::shared_ptr<HostedWorld> hosted_;
};

}  // namespace nearfield::server
