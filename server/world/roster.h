// A world's writers: their names, generations and leases, and whom there is news for.
//
// Hold mutex() to use it, and take none of the population's locks under that.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/world/barrier.h"
#include "server/world/journal.h"
#include "server/world/population.h"
#include "server/world/writer.h"

namespace nearfield::server {

struct Opening {
  std::string name;         // Empty for a stream with none.
  uint64_t generation = 0;  // 0 opens afresh.
  Lease lease;
  bool worker = false;
  uint64_t heard = 0;  // The last notice that a resuming writer has had.
};

// Why a stream ends when a later one has opened its name afresh.
absl::Status OpenedAgain(std::string_view name);

// What is saved of a roster.
struct RosterState {
  std::vector<Writer> writers;  // With nothing that waits for a tick.
  std::vector<Owner> lapses;
  Owner owners = 0;
  uint64_t generations = 0;
  Barrier::State barrier;
};

class Roster {
 public:
  // A name that owns nothing is forgotten after this long away, unless it has a worker's place.
  static constexpr absl::Duration kLongAway = absl::Minutes(10);

  // What generations count from, so that one from another incarnation is not taken for its own.
  static uint64_t GenerationBase(uint64_t incarnation) { return incarnation >> 2; }

  Roster(const WorldSettings& settings, const Population& population, uint64_t incarnation,
         std::optional<absl::Duration> save_interval);

  // For a new roster. Every writer is away, and its lease starts now.
  void Restore(const RosterState& state, uint64_t published_tick, absl::Time now);

  // Begins a save, and returns what it should hold.
  RosterState BeginSave();
  void EndSave();
  void FailSave(const absl::Status& why);

  Journal& journal() { return journal_; }
  const Journal& journal() const { return journal_; }

  std::mutex& mutex() const { return mutex_; }

  // Null in a live world.
  Barrier* barrier() { return barrier_ ? &*barrier_ : nullptr; }
  const Barrier* barrier() const { return barrier_ ? &*barrier_ : nullptr; }

  const auto& writers() const { return by_name_; }
  Writer* Find(std::string_view name) const;

  // The owner that a handover to `name` makes, or nothing if it can make none.
  std::optional<Owner> Recipient(std::string_view name) const;

  LinkId NewLink() { return ++links_; }

  // Makes `link` the writer's stream, which fences any other. A fresh open ends the old generation,
  // and BeginGeneration must follow once the writer is not running.
  absl::StatusOr<std::shared_ptr<Writer>> Claim(const Opening& opening, LinkId link);
  void BeginGeneration(Writer& writer);

  // The writer has lost its stream, or with `closed`, has ended its generation too.
  void Release(Writer& writer, bool closed, absl::Time now);

  void Post(Writer& writer, std::shared_ptr<const Notice> notice);

  // The same for what must be stored first, by the next save to begin.
  void PostOnceStored(const std::shared_ptr<Writer>& writer, std::shared_ptr<const Notice> notice);

  // Tells those who gained or lost entities in `edit`, once that is stored, and clears that part of
  // it.
  void PostTransfers(Edit& edit);

  void PostWaitingTransfers();

  // Whether `batch` names an entity whose handover to `writer` is not yet stored.
  bool AwaitsHandover(const Writer& writer, const Batch& batch) const;

  void Wake(LinkId link);
  std::vector<LinkId> TakeAwake() { return std::exchange(awake_, {}); }

  // Lets leases lapse, and forgets names. No handover may be under way.
  absl::Time ReviewDue() const;
  void Review(absl::Time now);

  // When the open tick should close. None does while the one before is being stored.
  absl::Time TickDue() const {
    return barrier_ && !journal_.saving() ? barrier_->Due(!lapses_.empty())
                                          : absl::InfiniteFuture();
  }

  // The writers that have lapsed and have yet to give up their entities.
  std::vector<std::pair<Owner, Lease>> TakeLapses();

 private:
  using Transfers = std::vector<std::pair<Owner, std::shared_ptr<const Notice>>>;

  absl::Status CheckFresh(const Opening& opening, const Writer* known, LinkId link) const;
  void Schedule(Writer& writer, absl::Time time);
  void Review(Writer& writer, absl::Time now);

  mutable std::mutex mutex_;
  const Population& population_;
  std::optional<Barrier> barrier_;
  Journal journal_;
  // For the next save, and in the one under way.
  Transfers waiting_transfers_;
  Transfers saving_transfers_;
  std::set<std::shared_ptr<Writer>> holding_;  // Their mailboxes wait for the next save.
  std::map<std::string_view, std::shared_ptr<Writer>> by_name_;
  std::map<Owner, std::shared_ptr<Writer>> by_owner_;
  std::set<std::pair<absl::Time, Writer*>> reviews_;
  std::set<Owner> lapses_;
  std::vector<LinkId> awake_;
  LinkId links_ = 0;
  Owner owners_ = 0;
  uint64_t generations_;
};

}  // namespace nearfield::server
