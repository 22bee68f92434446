#include "server/writers/save_schedule.h"

#include <utility>

namespace nearfield::server {
namespace {

std::vector<LinkId> TakeAll(std::set<LinkId>& links) {
  std::vector<LinkId> all(links.begin(), links.end());
  links.clear();
  return all;
}

}  // namespace

void SaveSchedule::NoteChange(absl::Time now) {
  if (!enabled()) return;
  changed_at_ = std::min(changed_at_, now);
  due_ = std::min(due_, now + *interval_);
}

uint64_t SaveSchedule::SaveSoon() {
  if (enabled()) due_ = absl::InfinitePast();
  return next_save();
}

bool SaveSchedule::Flush() {
  if (due_ == absl::InfiniteFuture()) return saving();
  SaveSoon();
  return true;
}

void SaveSchedule::Include(const std::shared_ptr<Writer>& writer) {
  if (enabled()) included_.insert(writer);
}

void SaveSchedule::StoreSoon(const std::shared_ptr<Writer>& writer) {
  const auto covers = [&](const Saved& saved) {
    return saved.writer == writer && saved.generation == writer->generation &&
           saved.applied == writer->marks.applied;
  };
  if (writer->marks.stored == writer->marks.applied || std::ranges::any_of(saved_, covers)) return;
  Include(writer);
  SaveSoon();
}

bool SaveSchedule::HoldsBack(LinkId link) {
  if (stopped_) held_back_.insert(link);
  return stopped_;
}

void SaveSchedule::EndBatch(const std::shared_ptr<Writer>& writer, absl::Time now) {
  --running_;
  NoteChange(now);
  Include(writer);
}

absl::Time SaveSchedule::Due() const {
  return saving() || (stopped_ && running_ > 0) ? absl::InfiniteFuture() : due_;
}

bool SaveSchedule::StopBatches() {
  stopped_ = true;
  return running_ == 0;
}

void SaveSchedule::Begin() {
  ++begun_;
  due_ = absl::InfiniteFuture();
  saving_changed_at_ = std::exchange(changed_at_, absl::InfiniteFuture());
  for (const std::shared_ptr<Writer>& writer : std::exchange(included_, {})) {
    saved_.push_back({writer, writer->generation, writer->marks.applied});
  }
}

std::vector<LinkId> SaveSchedule::ResumeBatches() {
  stopped_ = false;
  return TakeAll(held_back_);
}

std::vector<LinkId> SaveSchedule::End() {
  ended_ = begun_;
  trouble_ = absl::OkStatus();
  saving_changed_at_ = absl::InfiniteFuture();
  for (const auto& [writer, generation, applied] : std::exchange(saved_, {})) {
    if (writer->generation != generation) continue;
    writer->marks.stored = applied;
    while (writer->orders.size() > writer->marks.received - applied) writer->orders.pop_front();
    writer->mailbox.Release();
    waiting_.insert(writer->link);
  }
  return TakeAll(waiting_);
}

std::vector<LinkId> SaveSchedule::Fail(const absl::Status& why) {
  trouble_ = why;
  // However long this lasts, streams that have come and gone must not pile up.
  std::erase_if(included_,
                [](const auto& writer) { return writer->name.empty() && writer->link == 0; });
  return TakeAll(waiting_);
}

}  // namespace nearfield::server
