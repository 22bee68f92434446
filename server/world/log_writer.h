// Adds one log's records to a save, and chooses how much of that log to fold meanwhile.
//
//   LogWriter writer(kPositionLog, schedule, {.changed = 2400, .live = 240'000}, save);
//   for (each row that has changed, or that writer.Folds) {
//     Append(row, writer.record());
//     writer.CutIfFull();
//   }
//   writer.Finish();
//
// Sizes here are weights, which are roughly bytes.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>

#include "server/world/change_set.h"

namespace nearfield::server {

inline constexpr size_t kRowWeight = 24;
inline constexpr size_t kRemovalWeight = 8;

size_t WeightOf(const Writer& writer);

// What is remembered of a log from save to save.
struct FoldSchedule {
  void Count(const Record& stored_record);

  size_t stored = 0;
  // Of the fold under way, if any.
  unsigned slices_done = 0;
  size_t stored_before = 0;
  size_t credit = 0;
};

class LogWriter {
 public:
  // A fold takes the rows in this many slices, by a hash that does not change as they move.
  static constexpr unsigned kSlices = 64;

  struct Sizes {
    size_t changed = 0;
    size_t live = 0;
    bool changes_unknown = false;
  };

  LogWriter(LogId log, FoldSchedule& schedule, Sizes sizes, ChangeSet& save);

  bool folds_any() const { return first_ < end_; }
  // Then the save needs only the rows that are not 0, and nothing of what was removed.
  bool folds_all() const { return end_ - first_ == kSlices; }

  // Whether the save needs the row with this key even though it has not changed, unless it is 0.
  bool Folds(uint64_t key) const {
    const auto slice = static_cast<unsigned>(key * 0x9e3779b97f4a7c15 >> 58);
    return slice - first_ < end_ - first_;
  }

  Record& record() { return record_; }
  void CutIfFull();
  void Finish();

 private:
  void ChooseSlices(Sizes sizes);
  void Cut();

  FoldSchedule& schedule_;
  ChangeSet& save_;
  Record record_;
  unsigned first_ = 0;
  unsigned end_ = 0;
};

}  // namespace nearfield::server
