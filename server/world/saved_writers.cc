#include "server/world/saved_writers.h"

#include <bit>
#include <deque>
#include <utility>

#include "absl/hash/hash.h"

namespace nearfield::server {
namespace {

// Whatever is added here must be in the summary too.
Writer WhatIsSavedOf(const Writer& writer, Mailbox mailbox) {
  return {.name = writer.name,
          .owner = writer.owner,
          .generation = writer.generation,
          .lease = writer.lease,
          .marks = writer.marks,
          .mailbox = std::move(mailbox),
          .lapsed = writer.lapsed,
          .awaited = writer.awaited,
          .late = writer.late,
          .worker = writer.worker,
          .last_commit = writer.last_commit,
          .latest_tick = writer.latest_tick};
}

uint64_t TicksUpTo(const Notice* notice) {
  return notice != nullptr && notice->published ? notice->published->number + 1 : 0;
}

}  // namespace

// It differs whenever what is saved of the writer does. Notices never change, and come and go only
// at the ends of a mailbox.
SavedWriters::Summary SavedWriters::SummaryOf(const Writer& writer) {
  const Mailbox& mailbox = writer.mailbox;
  uint64_t flags = 1;
  for (const bool flag :
       {writer.lease.removes, writer.lapsed, writer.awaited, writer.late, writer.worker}) {
    flags = 2 * flags + (flag ? 1 : 0);
  }
  const Notice* const latest = writer.latest_tick.get();
  return {
      {TicksUpTo(latest), latest == nullptr ? 0 : latest->bytes()},
      {flags, writer.generation, std::bit_cast<uint64_t>(writer.lease.seconds),
       writer.marks.applied, writer.last_commit, mailbox.posted(), mailbox.told_before_loading(),
       mailbox.letters().size(),
       TicksUpTo(mailbox.letters().empty() ? nullptr : mailbox.letters().back().notice.get()),
       mailbox.gifts().size(), mailbox.gift_bytes(), absl::Hash<std::string>()(writer.lease.heir)}};
}

void SavedWriters::Restore(std::span<const Writer> writers) {
  for (const Writer& writer : writers) saved_[writer.owner].summary = SummaryOf(writer);
}

void SavedWriters::Capture(const Roster& roster, bool all, FoldSchedule& schedule,
                           ChangeSet& save) {
  ++captures_;
  LogWriter::Sizes sizes = {.changes_unknown = all};
  std::deque<SavedWriter> changed;
  for (const auto& [name, writer] : roster.writers()) {
    const Saved now = {SummaryOf(*writer), captures_};
    const Summary before = std::exchange(saved_[writer->owner], now).summary;
    sizes.live += WeightOf(*writer);
    if (before == now.summary) continue;
    const Mailbox& mailbox = writer->mailbox;
    SavedWriter& change = changed.emplace_back(
        SavedWriter{WhatIsSavedOf(*writer, mailbox.Unsaved()), mailbox.kept(),
                    writer->latest_tick && before.latest_tick == now.summary.latest_tick});
    if (change.keeps_latest_tick) change.writer.latest_tick = nullptr;
    sizes.changed += WeightOf(change.writer);
  }
  Buffer<Owner> forgotten;
  absl::erase_if(saved_, [&](const auto& entry) {
    if (entry.second.seen_in != captures_) forgotten.push_back(entry.first);
    return entry.second.seen_in != captures_;
  });
  sizes.changed += forgotten.size() * kRemovalWeight;

  LogWriter log(kWriterLog, schedule, sizes, save);
  if (!log.folds_all()) log.record().forgotten = std::move(forgotten);
  for (const auto& [name, writer] : roster.writers()) {
    const bool has_changed = !changed.empty() && changed.front().writer.owner == writer->owner;
    const bool folds = log.Folds(writer->owner);
    if (!has_changed && !folds) continue;
    log.record().writers.push_back(folds ? SavedWriter{WhatIsSavedOf(*writer, writer->mailbox)}
                                         : std::move(changed.front()));
    if (has_changed) changed.pop_front();
    writer->mailbox.MarkSaved();
    log.CutIfFull();
  }
  log.Finish();
}

}  // namespace nearfield::server
