#include "server/world/log_writer.h"

#include <algorithm>

namespace nearfield::server {
namespace {

// Small enough to stay in the cache, and to be freed as soon as it is stored.
constexpr size_t kFullRecord = size_t{256} << 10;

// What a record costs besides its rows, and how much a log may waste however little is live.
constexpr size_t kRecordWeight = 256;
constexpr size_t kSlack = size_t{16} << 10;

// Past this much in one save, a fold goes only twice as fast, for the sake of memory.
constexpr size_t kMostHurried = size_t{16} << 20;

size_t WeightOf(const Record& record) {
  const size_t rows = record.entities.size() + record.later_changes.orders.size();
  size_t weight = rows * kRowWeight + record.entities.data.bytes() +
                  record.entities.outline_bytes() +
                  (record.removed.size() + record.forgotten.size()) * kRemovalWeight;
  for (const SavedWriter& saved : record.writers) weight += server::WeightOf(saved.writer);
  return weight;
}

}  // namespace

size_t WeightOf(const Writer& writer) {
  constexpr size_t kFixed = 1024;  // So that a record has a few hundred.
  return kFixed + writer.mailbox.bytes() + (writer.latest_tick ? writer.latest_tick->bytes() : 0);
}

void FoldSchedule::Count(const Record& stored_record) {
  stored += kRecordWeight + WeightOf(stored_record);
}

LogWriter::LogWriter(LogId log, FoldSchedule& schedule, Sizes sizes, ChangeSet& save)
    : schedule_(schedule), save_(save), record_{log} {
  ChooseSlices(sizes);
  if (!folds_any()) return;
  if (first_ == 0) {
    save.folds_begun.push_back(log);
    schedule.stored_before = schedule.stored;
  }
  schedule.slices_done = end_;
  if (end_ < kSlices) return;
  save.folds_ended.push_back(log);
  schedule = {.stored = schedule.stored - schedule.stored_before};
}

// A fold begins when the dead rows come to three fifths of the live, and goes eight times as fast
// as the changes. So a log stays short enough to load quickly, and one with no changes is left
// alone.
void LogWriter::ChooseSlices(Sizes sizes) {
  if (sizes.changed == 0 && !sizes.changes_unknown) return;
  const size_t live = std::max<size_t>(sizes.live, 1);
  // Here all of it at once costs little more than the changes, or than what it frees.
  if (sizes.changes_unknown || 5 * sizes.changed >= 3 * live ||
      schedule_.stored > 3 * (live + kSlack)) {
    end_ = kSlices;
    return;
  }
  if (schedule_.slices_done == 0 && schedule_.stored + sizes.changed <= live * 8 / 5 + kSlack)
    return;
  const size_t changed = kRecordWeight + sizes.changed;
  schedule_.credit += std::max(2 * changed, std::min(8 * changed, kMostHurried));
  first_ = schedule_.slices_done;
  end_ = std::clamp<size_t>(schedule_.credit * kSlices / live, first_, kSlices);
}

void LogWriter::CutIfFull() {
  if (WeightOf(record_) >= kFullRecord) Cut();
}

void LogWriter::Finish() {
  if (WeightOf(record_) > 0) Cut();
}

// A copy has no room to spare, and leaves that of the original for the next record.
void LogWriter::Cut() {
  schedule_.Count(record_);
  save_.records.push_back(record_);
  record_.removed.Truncate(0);
  record_.entities.Truncate(0);
  record_.forgotten.clear();
  record_.writers.clear();
  record_.later_changes = {};
}

}  // namespace nearfield::server
