// What a world remembers: all that its changes have undone lately. An entity's past is its present,
// but for what is here, so those that stand still take no room.
//
//   History::Recorder recorder(history, frame, now);   // To change the world.
//   const std::unique_lock held = history.Hold();      // To read its past; see search/past.h.
//
// Every change of the world holds its mutex, which comes after the gate and before the id table.
// So a reader who has it sees the present and the past fit together.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "server/columns/schema.h"
#include "server/history/instants.h"
#include "server/history/legs.h"
#include "server/history/moment.h"
#include "server/history/movers.h"
#include "server/history/old_values.h"
#include "server/history/open_frames.h"
#include "server/history/stays.h"
#include "server/limits/memory_quota.h"

namespace nearfield::server {

class History {
 public:
  class Recorder;

  // What is kept, for whoever holds the history.
  struct Records {
    // The part of `values` that lists an entity's teleports and removals. Others are columns.
    static constexpr uint32_t kJump = kSchema.size();

    Instants instants;
    Stays stays;
    Movers movers;
    OldValues<Word> values;
    OldValues<std::string> data;
    // For the pairs of frames that have been asked about lately.
    std::map<std::pair<uint64_t, uint64_t>, Legs> legs;
  };

  // The world is now at `frame`. Unless it has always been empty, its past begins at `known_from`.
  History(const Space& space, double seconds, uint64_t frame = 0,
          absl::Time known_from = absl::InfinitePast());

  // Before anything else uses it. When the quota runs low, it gives up its oldest part.
  void ChargeTo(MemoryQuota& quota);

  // These need no hold.
  uint64_t frame() const { return frame_; }
  size_t bytes() const { return bytes_; }
  size_t mover_count() const { return mover_count_; }
  size_t old_data_bytes() const { return old_data_bytes_; }
  OpenFrames& open_frames() { return open_frames_; }
  absl::Time TrimDue() const;

  // These take it.
  void Stamp(uint64_t frame, absl::Time now);
  void Trim(absl::Time now);
  OpenFrames::State FinishFrames(absl::Time now);

  std::unique_lock<std::mutex> Hold() { return std::unique_lock(mutex_); }

  // These need it.
  HistorySpan SpanAt(absl::Time now) const;
  const Space& space() const { return space_; }
  Records& records() { return records_; }
  // After a read, which may have made legs and indexes.
  void OnRead(absl::Time now);

 private:
  void ForgetBefore(Instant instant, Instant recent);
  void Sweep();
  void TrimIfDue(absl::Time now);
  void Recount();
  size_t CountBytes() const;

  const Space space_;
  const double seconds_;
  const absl::Duration length_ = absl::Seconds(seconds_);
  OpenFrames open_frames_;

  std::atomic<uint64_t> frame_;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<size_t> mover_count_ = 0;
  std::atomic<size_t> old_data_bytes_ = 0;
  std::atomic<int64_t> trim_due_ = INT64_MAX;  // In nanoseconds.

  std::mutex mutex_;  // Guards the rest.
  Records records_;
  std::optional<uint64_t> lowest_stamp_;
  absl::Time next_trim_ = absl::InfinitePast();
  absl::Time next_sweep_ = absl::InfinitePast();
  absl::Time next_rest_ = absl::InfiniteFuture();
  absl::Time shortened_at_ = absl::InfinitePast();
  MemoryQuota* quota_ = &MemoryQuota::Unlimited();
  Charge charge_{*quota_};
  std::vector<MoverNumber> numbers_;  // The recorder's.
};

// Holds a history while some rows of one group are applied, and is told of each before it is.
class History::Recorder {
 public:
  // With no `frame`, they belong to the highest so far.
  Recorder(History& history, std::optional<uint64_t> frame, absl::Time now);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // First, for a put.
  void Expect(const IdColumn& ids, RowRange rows) {
    records_.movers.FindOrAdd(ids, rows, history_.numbers_);
    first_row_ = rows.first;
  }

  // What follows is of this entity, which is there already or is added.
  [[gnu::always_inline]] void Select(size_t row) {
    SelectMover(history_.numbers_[row - first_row_]);
  }
  void Select(Id id) { SelectMover(records_.movers.FindOrAdd(id)); }

  void Add(size_t row);
  // It leaves that place.
  [[gnu::always_inline]] void Move(const Footprint& from) {
    Leave(from);
    records_.instants.CountIn(instant_);
  }
  void Remove(const Footprint& from);
  void Jump() { Overwrite(Records::kJump, 0); }

  void Overwrite(uint32_t part, Word old_value);
  void OverwriteData(std::string_view old_data);

 private:
  [[gnu::always_inline]] void SelectMover(MoverNumber number) {
    number_ = number;
    Mover& mover = records_.movers[number];
    is_new_ = false;
    if (may_be_late_) instant_ = InstantAfter(mover.latest);
    mover.latest = instant_;
  }

  [[gnu::always_inline]] void Leave(const Footprint& from) {
    const Instant since = std::exchange(records_.movers[number_].since, instant_);
    records_.instants.CountOut(since);
    if (since != instant_)
      records_.stays.Add(number_, from, since < records_.instants.first() ? 0 : since, instant_);
  }

  Instant InstantAfter(Instant latest);

  History& history_;
  const std::lock_guard<std::mutex> held_;
  Records& records_;
  const absl::Time now_;
  const uint64_t frame_;
  const bool may_be_late_;
  Instant instant_;
  size_t first_row_ = 0;
  MoverNumber number_ = kNoMover;
  bool is_new_ = false;  // It has no past, and so no old values.
};

}  // namespace nearfield::server
