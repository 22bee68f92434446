#include "client/cpp/src/outbox.h"

#include <algorithm>
#include <utility>

#include "client/cpp/src/wire_sizes.h"

namespace nearfield::internal {
namespace {

// Small enough that the server applies one batch while the next is encoded and on its way.
constexpr size_t kMaxBatchBytes = size_t{512} << 10;

// A batch this large outweighs the cost of a message, so it does not wait for the last one's ack.
constexpr size_t kWorthSendingBytes = size_t{128} << 10;

}  // namespace

Outbox::Outbox(const ServerLimits& limits, size_t capacity_bytes)
    : capacity_bytes_(capacity_bytes),
      max_batch_bytes_(std::min({kMaxBatchBytes, RoomForRows(limits), capacity_bytes / 4})),
      max_groups_(limits.max_groups) {}

size_t Outbox::Add(const Change& change) {
  const size_t taken = gathering_.Append(change, max_batch_bytes_, max_groups_);
  if (taken > 0) return taken;
  EndBatch();
  return gathering_.Append(change, max_batch_bytes_, max_groups_);
}

uint64_t Outbox::EndBatch() {
  if (gathering_.empty()) return ended_;
  const size_t bytes = gathering_.bytes();
  auto request = std::make_shared<v1::StreamUpdatesRequest>();
  request->set_sequence(++ended_);
  *request->mutable_groups() = gathering_.Take();
  batches_.push_back({std::move(request), bytes});
  ended_bytes_ += bytes;
  return ended_;
}

std::shared_ptr<const v1::StreamUpdatesRequest> Outbox::NextToSend() {
  if (sent_ == ended_ && (applied_ == sent_ || gathering_.bytes() >= kWorthSendingBytes)) {
    EndBatch();
  }
  if (sent_ == ended_) return nullptr;
  return batches_[sent_++ - stored_].request;
}

bool Outbox::Acknowledge(uint64_t applied, uint64_t stored) {
  if (stored > applied || applied > sent_) return false;
  applied_ = std::max(applied_, applied);
  for (; stored_ < stored; ++stored_) {
    ended_bytes_ -= batches_.front().bytes;
    batches_.pop_front();
  }
  return true;
}

void Outbox::Abandon() {
  // Numbered first, so that nobody takes the gathered rows for applied.
  EndBatch();
  batches_.clear();
  ended_bytes_ = 0;
}

}  // namespace nearfield::internal
