// When a world should be saved, and who is waiting for that. One save is under way at a time.
//
//   if (saves.Due() <= now && saves.StopBatches()) {
//     saves.Begin();
//     ...                           // Copy what has changed.
//     saves.ResumeBatches();
//     ...                           // Store it.
//     saves.End();
//   }
//
// In a world that is not saved, nothing is ever due, and everything counts as stored.
//
// Not thread-safe: it is guarded by the roster's mutex.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/writers/writer.h"

namespace nearfield::server {

class SaveSchedule {
 public:
  explicit SaveSchedule(std::optional<absl::Duration> interval) : interval_(interval) {}

  bool enabled() const { return interval_.has_value(); }
  bool saving() const { return ended_ != begun_; }
  absl::Time unstored_since() const { return std::min(changed_at_, saving_changed_at_); }

  // Why the save under way is not yet stored, if it has failed so far.
  const absl::Status& trouble() const { return trouble_; }

  // Makes a save due within the interval.
  void NoteChange(absl::Time now);

  uint64_t next_save() const { return enabled() ? begun_ + 1 : 0; }
  // Makes that save due at once, and returns its number.
  uint64_t SaveSoon();
  bool HasStored(uint64_t save) const { return ended_ >= save; }
  bool HasStoredOrFailed(uint64_t save) const { return HasStored(save) || !trouble_.ok(); }

  // Makes a save due at once if anything has changed, and returns whether anything is not stored.
  bool Flush();

  // The next save stores the writer's marks, and releases its mailbox.
  void Include(const std::shared_ptr<Writer>& writer);
  // The same, at once, if that save is needed for what the writer has applied.
  void StoreSoon(const std::shared_ptr<Writer>& writer);

  void WakeAfterSave(LinkId link) { waiting_.insert(link); }

  // Whether a new batch must wait. If so, ResumeBatches returns `link`.
  bool HoldsBack(LinkId link);
  void BeginBatch() { ++running_; }
  void EndBatch(const std::shared_ptr<Writer>& writer, absl::Time now);

  absl::Time Due() const;

  // Holds back new batches, and returns whether none is running.
  bool StopBatches();
  void Begin();

  // These return the links to wake.
  std::vector<LinkId> ResumeBatches();
  std::vector<LinkId> End();
  std::vector<LinkId> Fail(const absl::Status& why);

 private:
  // A writer as the save under way has it.
  struct Saved {
    std::shared_ptr<Writer> writer;
    uint64_t generation;
    uint64_t applied;
  };

  const std::optional<absl::Duration> interval_;
  absl::Time due_ = absl::InfiniteFuture();
  absl::Time changed_at_ = absl::InfiniteFuture();
  absl::Time saving_changed_at_ = absl::InfiniteFuture();
  uint64_t begun_ = 0;
  uint64_t ended_ = 0;
  absl::Status trouble_;

  size_t running_ = 0;
  bool stopped_ = false;
  std::set<LinkId> held_back_;
  std::set<LinkId> waiting_;
  std::set<std::shared_ptr<Writer>> included_;
  std::vector<Saved> saved_;
};

}  // namespace nearfield::server
