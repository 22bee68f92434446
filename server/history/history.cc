#include "server/history/history.h"

#include <algorithm>

namespace nearfield::server {
namespace {

// What a read has made for the sake of others is kept until it has gone unused for this long.
constexpr absl::Duration kIdle = absl::Milliseconds(250);

// For writers who are only a little behind, and have yet to say so.
constexpr absl::Duration kTimeToFinish = absl::Milliseconds(250);

// A history this small is kept even by a server that is full.
constexpr size_t kLittle = size_t{256} << 10;

// It is trimmed in this many steps over its length, and keeps one step more for reads under way.
constexpr int kSteps = 32;

}  // namespace

History::History(const Space& space, double seconds, uint64_t frame, absl::Time known_from)
    : space_(space),
      seconds_(seconds),
      frame_(frame),
      records_{Instants(frame, known_from), Stays(space_)} {
  if (frame > 0) lowest_stamp_ = frame;
}

void History::ChargeTo(MemoryQuota& quota) { charge_ = Charge(*(quota_ = &quota)); }

absl::Time History::TrimDue() const {
  const int64_t due = trim_due_;
  return due == INT64_MAX ? absl::InfiniteFuture() : absl::FromUnixNanos(due);
}

void History::Stamp(uint64_t frame, absl::Time now) { const Recorder nothing(*this, frame, now); }

void History::Trim(absl::Time now) {
  const std::lock_guard held(mutex_);
  TrimIfDue(now);
  Recount();
}

OpenFrames::State History::FinishFrames(absl::Time now) {
  const std::lock_guard held(mutex_);
  const auto highest = [&](absl::Duration ago) {
    return records_.instants.HighestFrameBefore(records_.instants.AtTime(now - ago).first_later);
  };
  return open_frames_.Finish(highest(length_ / 2), highest(kTimeToFinish));
}

HistorySpan History::SpanAt(absl::Time now) const {
  const Instants& instants = records_.instants;
  const absl::Duration known = std::max(now - instants.forgotten_time(), absl::ZeroDuration());
  return {instants.HighestFrameBefore(instants.AtTime(now - length_).first_later),
          lowest_stamp_.value_or(0), instants.highest_frame(),
          known < length_ ? absl::ToDoubleSeconds(known) : seconds_, now - length_ < shortened_at_};
}

void History::OnRead(absl::Time now) {
  if (next_rest_ == absl::InfiniteFuture()) next_rest_ = now + kIdle;
  // However many pairs of frames are asked about, their legs are no more than the stays.
  constexpr size_t kLegsOverhead = 64;
  size_t count = 0;
  for (const auto& [frames, legs] : records_.legs) count += legs.size() + kLegsOverhead;
  while (count > records_.stays.size() + 64 * kLegsOverhead) {
    const auto idlest = std::ranges::min_element(
        records_.legs, {}, [](const auto& entry) { return entry.second.last_used; });
    count -= idlest->second.size() + kLegsOverhead;
    records_.legs.erase(idlest);
  }
  Recount();
}

void History::TrimIfDue(absl::Time now) {
  Instants& instants = records_.instants;
  if (now >= next_rest_) {
    std::erase_if(records_.legs,
                  [&](const auto& entry) { return entry.second.last_used <= now - kIdle; });
    const bool has_indexes = records_.stays.Rest();
    next_rest_ = records_.legs.empty() && !has_indexes ? absl::InfiniteFuture() : now + kIdle;
  }
  if (instants.size() > Stays::kMostInstants)
    ForgetBefore(instants.end() - Stays::kMostInstants / 2, 0);
  if (now < next_trim_) return;
  const absl::Duration step = length_ / kSteps;
  next_trim_ = now + std::max(step, absl::Milliseconds(5));
  ForgetBefore(instants.AtTime(now - length_ - step).first_later,
               instants.AtTime(now - step).first_later);
  if (now < next_sweep_ && instants.size() > 0) return;
  next_sweep_ = now + length_ / 4;
  Sweep();
}

void History::ForgetBefore(Instant instant, Instant recent) {
  records_.instants.ForgetBefore(instant);
  records_.stays.Trim(records_.instants.first(), recent);
  std::erase_if(records_.legs, [&](const auto& entry) {
    return entry.first.first < records_.instants.forgotten_frame();
  });
}

// It takes time in proportion to all that is kept.
void History::Sweep() {
  const Instant first = records_.instants.first();
  const std::vector<MoverNumber> renumbering = records_.movers.Compact(first);
  records_.values.Trim(first, renumbering);
  records_.data.Trim(first, renumbering);
  if (renumbering.empty()) return;
  records_.stays.Renumber(renumbering);
  records_.legs.clear();
}

size_t History::CountBytes() const {
  size_t bytes = records_.instants.bytes() + records_.stays.bytes() + records_.movers.bytes() +
                 records_.values.bytes() + records_.data.bytes();
  for (const auto& [frames, legs] : records_.legs) bytes += legs.bytes();
  return bytes;
}

// The past never takes the last of the room, which the present may need.
void History::Recount() {
  Instants& instants = records_.instants;
  while (true) {
    charge_.Impose(CountBytes());
    if (charge_.bytes() <= kLittle || instants.size() == 0 ||
        quota_->room() >= std::min(charge_.bytes(), quota_->limit() / 8)) {
      break;
    }
    if (!std::exchange(records_.legs, {}).empty()) continue;
    ForgetBefore(instants.first() + (instants.size() + 3) / 4, instants.end());
    shortened_at_ = instants.forgotten_time();
    Sweep();
  }
  frame_ = instants.highest_frame();
  bytes_ = charge_.bytes();
  mover_count_ = records_.movers.size();
  old_data_bytes_ = records_.data.bytes();
  const absl::Time expiry = instants.first_time() + length_ + length_ / kSteps;
  trim_due_ = absl::ToUnixNanos(std::min(std::max(expiry, next_trim_), next_rest_));
}

History::Recorder::Recorder(History& history, std::optional<uint64_t> frame, absl::Time now)
    : history_(history),
      held_(history.mutex_),
      records_(history.records_),
      now_(now),
      frame_(frame.value_or(records_.instants.highest_frame())),
      may_be_late_(frame_ < records_.instants.highest_frame()),
      instant_(records_.instants.For(frame_, now)) {
  if (frame) history.lowest_stamp_ = std::min(*frame, history.lowest_stamp_.value_or(*frame));
  std::erase_if(records_.legs, [&](const auto& entry) { return entry.first.second >= frame_; });
}

History::Recorder::~Recorder() {
  history_.TrimIfDue(now_);
  history_.Recount();
}

// An entity's stamps never fall.
Instant History::Recorder::InstantAfter(Instant latest) {
  return records_.instants.For(std::max(frame_, records_.instants.FrameOf(latest)), now_);
}

void History::Recorder::Add(size_t row) {
  Select(row);
  is_new_ = std::exchange(records_.movers[number_].since, instant_) < records_.instants.first();
  records_.instants.CountIn(instant_);
}

void History::Recorder::Remove(const Footprint& from) {
  Leave(from);
  Jump();
}

void History::Recorder::Overwrite(uint32_t part, Word old_value) {
  if (is_new_) return;
  records_.movers[number_].has_old_values = 1;
  records_.values.Add(number_, part, instant_, old_value);
}

void History::Recorder::OverwriteData(std::string_view old_data) {
  if (is_new_) return;
  records_.movers[number_].has_old_values = 1;
  records_.data.Add(number_, 0, instant_, std::string(old_data));
}

}  // namespace nearfield::server
