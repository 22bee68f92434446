// A live world applies each batch as it comes, and acks it before it is stored. So it numbers them,
// and after a crash puts them back in order.

#pragma once

#include <cstddef>

#include "server/writers/intake.h"
#include "server/writers/later_changes.h"

namespace nearfield::server {

class LiveIntake : public Intake {
 public:
  // A named writer with this many batches that are not stored waits for a save.
  static constexpr size_t kMostUnstored = 32'768;

  LiveIntake(Population& population, Upkeep& upkeep, Roster& roster, Watchers& watchers,
             LaterChanges& later_changes)
      : Intake(population, upkeep, roster, watchers), later_changes_(later_changes) {}

  void OnRestored(absl::Time now) override;
  uint64_t OnOpen(Writer& writer, const Opening& opening, absl::Time now) override;
  void OnOpened(Writer& writer, Opened& opened, absl::Time now) override;
  bool HoldsBack(const std::shared_ptr<Writer>& writer, const Batch& batch) override;
  absl::Status Check(const Writer& writer, const Submission& submission,
                     size_t max_tick_bytes) const override;
  std::optional<RunningBatch> Take(const std::shared_ptr<Writer>& writer, Submission& submission,
                                   absl::Time now) override;
  absl::Time Due() const override;
  bool Settle(absl::Time now) override;

 private:
  Ordering OrderingOf(uint64_t order, size_t bytes_to_note, absl::Time now);
  void SettleLapses(absl::Time now, bool noted);
  void TrimLaterChanges(absl::Time now);

  LaterChanges& later_changes_;
  // From a reload until the resent batches are in, no lease lapses and nothing expires, since those
  // batches came first. Guarded by the roster's mutex.
  bool recovering_ = false;
  // For lapses. It changes only with both the ownership mutex and the roster's.
  std::optional<Turn> turn_;
};

}  // namespace nearfield::server
