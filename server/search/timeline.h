// The published ticks of a stepped world: the latest, those that readers are waiting for, and the
// old ones that they are still reading.
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/search/reading.h"

namespace nearfield::server {

struct Tick {
  uint64_t number = 0;
  uint64_t checksum = 0;
  std::vector<std::string> stragglers;
};

struct TickChoice {
  uint64_t tick = 0;
  bool exactly = false;
  bool follows = false;  // Every later tick is wanted too.
};

// A claim on a tick. It gets that tick as it is published, however many follow before it is looked
// at.
class Reservation {
 public:
  explicit Reservation(const TickChoice& choice) : tick_(choice.tick), follows_(choice.follows) {}

  // The next tick, if that has been published.
  std::optional<Reading> Take();

  // Fails once a tick that it has got cannot be kept.
  absl::Status status() const;

 private:
  friend class Timeline;

  // Returns whether it wants another.
  bool Give(const Reading& reading, uint64_t tick);

  uint64_t tick_;  // Guarded by the timeline's mutex.
  const bool follows_;
  mutable std::mutex mutex_;
  std::list<Reading> readings_;
  absl::Status status_;
};

class Timeline {
 public:
  // Starts at tick 0, with `empty`.
  explicit Timeline(std::shared_ptr<const Snapshot> empty) : snapshot_(std::move(empty)) {}

  // Holds the memory of an old tick, or says why it cannot.
  using FindRoom = std::function<absl::StatusOr<std::shared_ptr<const void>>(size_t bytes)>;

  // From now on old ticks are kept only while there is room, and their readers are stopped if not.
  void LimitOldTicks(FindRoom find_room) { find_room_ = std::move(find_room); }

  Tick tick() const;
  std::shared_ptr<const Snapshot> snapshot() const;
  Reading Read() const;

  absl::StatusOr<std::shared_ptr<Reservation>> Reserve(TickChoice choice);

  void Publish(const Tick& tick, std::shared_ptr<const Snapshot> snapshot);

 private:
  void Serve();
  void KeepOutgoing();

  FindRoom find_room_ = [](size_t) { return nullptr; };
  mutable std::mutex mutex_;
  Tick tick_;
  std::shared_ptr<const Snapshot> snapshot_;
  std::shared_ptr<TickHold> hold_ = std::make_shared<TickHold>();
  std::vector<std::weak_ptr<TickHold>> old_;
  std::vector<std::weak_ptr<Reservation>> waiting_;
  size_t waiting_when_served_ = 0;
};

}  // namespace nearfield::server
