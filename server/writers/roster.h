// A world's writers: their names, generations and leases, and whom there is news for.
//
// Hold mutex() to use it, and take none of the population's locks under that.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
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
#include "server/entities/population.h"
#include "server/limits/world_quotas.h"
#include "server/writers/barrier.h"
#include "server/writers/recovery.h"
#include "server/writers/save_schedule.h"
#include "server/writers/writer.h"

namespace nearfield::server {

struct Opening {
  std::string name;         // Empty for a stream with none.
  uint64_t generation = 0;  // 0 opens afresh.
  Lease lease;
  bool worker = false;
  // What a resuming writer has had: its last notice, its `stored` mark, and the numbers of the
  // batches after that.
  uint64_t heard = 0;
  uint64_t stored = 0;
  std::vector<uint64_t> orders;
  double heartbeat_seconds = 0;
};

// Why a stream ends when a later one has opened its name afresh.
absl::Status OpenedAgain(std::string_view name);
// Why a writer's generation is over, when it has lapsed or otherwise. `known` may be null.
absl::Status GenerationOver(std::string_view name, const Writer* known);

// A writer that has lapsed, and has yet to give up its entities.
struct Lapse {
  Owner owner;
  Lease lease;
  std::vector<std::shared_ptr<const Notice>> gifts;  // That it has not heard of, oldest first.
};

// What is saved of a roster.
struct RosterState {
  std::vector<Writer> writers;  // With nothing that waits for a tick.
  std::vector<Owner> lapses;
  Owner owners = 0;
  uint64_t generations = 0;
  Barrier::State barrier;
  uint64_t orders = 0;
};

class Roster {
 public:
  // A name that owns nothing is forgotten after this long away, unless it has a worker's place.
  static constexpr absl::Duration kLongAway = absl::Minutes(10);

  // What generations count from, so that one from another incarnation is not taken for its own.
  static uint64_t GenerationBase(uint64_t incarnation) { return incarnation >> 2; }

  Roster(const WorldSettings& settings, const Population& population, uint64_t incarnation,
         std::optional<absl::Duration> save_interval);

  // For a new roster. Every writer is away, and StartClocks must follow.
  void Restore(const RosterState& state, uint64_t published_tick);
  // Leases, and the wait for those that were connected, start now.
  void StartClocks(absl::Time now);

  // Charges its names and notices there from now on.
  void ChargeTo(const WorldQuotas& quotas);
  const WorldQuotas& quotas() const { return quotas_; }

  // What a save should hold besides the writers.
  RosterState state() const;
  // Begins one, and returns that.
  RosterState BeginSave();
  void EndSave();
  void FailSave(const absl::Status& why);

  SaveSchedule& saves() { return saves_; }
  const SaveSchedule& saves() const { return saves_; }

  Recovery& recovery() { return recovery_; }

  // The number of a new batch in the world's order. Those from `first_order` on are this run's.
  uint64_t NewOrder() { return ++orders_; }
  uint64_t first_order() const { return first_order_; }

  std::mutex& mutex() const { return mutex_; }

  // A live world's has no places.
  Barrier& barrier() { return barrier_; }
  const Barrier& barrier() const { return barrier_; }

  const auto& writers() const { return by_name_; }
  Writer* Find(std::string_view name) const;
  // It has closed and left nothing behind, so the next review forgets it.
  bool HasLeft(const Writer& writer) const;
  // Empty for nobody. A name lasts a while after it is forgotten, for the answers under way.
  std::string_view NameOf(Owner owner) const;

  // The owner that a handover to `name` makes, or nothing if it can make none.
  std::optional<Owner> Recipient(std::string_view name) const;
  // Whether the writer of that number can be given entities.
  bool CanReceive(Owner owner) const;

  LinkId NewLink() { return ++links_; }

  // Makes `link` the writer's stream, which fences any other. A fresh open ends the old generation,
  // and BeginGeneration must follow once the writer is not running.
  absl::StatusOr<std::shared_ptr<Writer>> Claim(const Opening& opening, LinkId link,
                                                absl::Time now);
  void BeginGeneration(Writer& writer);

  // The writer has lost its stream, or with `closed`, has ended its generation too.
  void Release(Writer& writer, bool closed, absl::Time now);

  // A writer that has a stream counts as away from `time`, unless it did from an earlier one.
  void ExpectMessageBy(Writer& writer, absl::Time time);

  // Ends the writer's generation. Unless `why` is OK, the writer is told that.
  void Dismiss(Writer& writer, const absl::Status& why, absl::Time now);
  // The same for the writers that a reload gave up waiting for.
  void DismissLateWriters(const absl::Status& why, absl::Time now);

  // One that is charged for as long as it lasts.
  std::shared_ptr<const Notice> NewNotice(Notice notice) const;

  void Post(Writer& writer, std::shared_ptr<const Notice> notice);

  // The same for what must be stored first, by the next save to begin.
  void PostOnceStored(const std::shared_ptr<Writer>& writer, std::shared_ptr<const Notice> notice);

  // Tells those who gained or lost entities in `edit`, once that is stored, and clears that part of
  // it.
  void PostTransfers(Edit& edit);

  void PostWaitingTransfers();

  // The writer has heard the notices up to that one.
  void Confirm(Writer& writer, uint64_t heard, absl::Time now);

  // Returns whether the writer of that number takes it. SendOffMessages must follow.
  bool AddMessage(Owner owner, Id id, std::string_view data, std::string_view sender);
  // They are told as handovers are, and after those.
  void SendOffMessages();
  // Tells their senders that they were not delivered.
  void Return(const Messages& messages);
  // The same for those that `writer` has not confirmed.
  void ReturnMessages(Writer& writer);

  // Whether `batch` names an entity whose handover to `writer` is not yet stored.
  bool AwaitsHandover(const Writer& writer, const Batch& batch) const;

  void Wake(LinkId link);
  std::vector<LinkId> TakeAwake();

  // Lets leases lapse, and forgets names. No handover may be under way. Returns whether any lapsed.
  absl::Time ReviewDue() const;
  bool Review(absl::Time now);

  // Those yet to take effect. With `once_stored`, only those whose save is stored or has failed.
  bool HasLapses(bool once_stored) const;
  std::vector<Lapse> TakeLapses(bool once_stored);

 private:
  using Transfers = std::vector<std::pair<Owner, std::shared_ptr<const Notice>>>;

  absl::Status CheckFresh(const Opening& opening, const Writer* known, LinkId link) const;
  absl::Status CheckResume(const Opening& opening, const Writer* known) const;
  bool CanReceive(const Writer& writer) const;
  bool IsNeeded(const Writer& writer) const;
  bool TakesMessages(const Writer& writer) const;
  void PostSoon(Owner owner, Notice notice);
  std::shared_ptr<const Notice> TakeWaitingMessages(Owner owner);
  void ChargeNotices(Writer& writer) const;
  void EndGeneration(Writer& writer, absl::Time now);
  void ScheduleAbsence(Writer& writer);
  void Schedule(Writer& writer, absl::Time time);
  void Review(Writer& writer, absl::Time now);

  mutable std::mutex mutex_;
  const Population& population_;
  WorldQuotas quotas_;
  Charge names_charge_{*quotas_.names};
  Barrier barrier_;
  SaveSchedule saves_;
  Recovery recovery_;
  // For the next save, and in the one under way.
  Transfers waiting_transfers_;
  Transfers saving_transfers_;
  std::map<Owner, Messages> waiting_messages_;
  Charge messages_charge_{*quotas_.notices};
  std::set<std::shared_ptr<Writer>> holding_;  // Their mailboxes wait for the next save.
  std::map<std::string_view, std::shared_ptr<Writer>> by_name_;
  std::map<Owner, std::shared_ptr<Writer>> by_owner_;
  std::deque<std::pair<Owner, std::string>> lately_forgotten_;
  std::set<std::pair<absl::Time, Writer*>> reviews_;
  std::map<Owner, uint64_t> lapses_;  // With the first save that holds each.
  std::vector<LinkId> awake_;
  LinkId links_ = 0;
  Owner owners_ = 0;
  uint64_t generations_;
  uint64_t orders_ = 0;
  uint64_t first_order_ = 0;
};

}  // namespace nearfield::server
