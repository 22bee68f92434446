#include "client/cpp/src/views/round_requests.h"

#include <algorithm>
#include <utility>

#include "client/cpp/src/reading/requests.h"

namespace nearfield::internal {

uint64_t RoundRequests::Add(AwaitedBatch after) {
  ++wanted_;
  if (after.empty()) return wanted_;
  // A writer's later batch stands for its earlier one.
  if (FirstUnsent() < waits_.size() && waits_.back().after.HasWriterOf(after)) waits_.pop_back();
  waits_.push_back({wanted_, std::move(after)});
  return wanted_;
}

bool RoundRequests::due() const {
  const size_t next = FirstUnsent();
  if (next == waits_.size()) return sent_ != wanted_;
  const AwaitedBatch::Standing standing = waits_[next].after.Look();
  return standing.opened || !standing.failure.ok();
}

void RoundRequests::Fill(v1::StreamViewsRequest& request) {
  const size_t next = FirstUnsent();
  sent_ = next < waits_.size() ? waits_[next].number : wanted_;
  request.set_round_request(sent_);
  if (next == waits_.size()) return;
  EncodeAfter(waits_[next].after.Look().after, request);
  waits_[next].sequence = request.after().sequence();
}

uint64_t RoundRequests::NoteAnswer(uint64_t number) {
  answered_ = std::max(answered_, number);
  while (!waits_.empty() && waits_.front().number <= answered_) waits_.pop_front();
  return answered_;
}

bool RoundRequests::misled() const {
  return std::any_of(waits_.begin(), waits_.begin() + FirstUnsent(), [](const Wait& wait) {
    if (wait.sequence == 0) return false;
    const AwaitedBatch::Standing now = wait.after.Look();
    return now.failure.ok() ? now.after.sequence() > wait.sequence : !now.applied;
  });
}

size_t RoundRequests::FirstUnsent() const {
  return std::ranges::upper_bound(waits_, sent_, {}, &Wait::number) - waits_.begin();
}

}  // namespace nearfield::internal
