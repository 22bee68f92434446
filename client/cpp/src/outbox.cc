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

constexpr size_t kMaxOrderBytes = 10;

}  // namespace

Outbox::Outbox(const ServerLimits& limits, const WriterOptions& options)
    : worker_(options.worker),
      capacity_bytes_(worker_ ? options.max_tick_bytes : options.max_buffered_bytes),
      max_batch_bytes_(std::min({kMaxBatchBytes, RoomForRows(limits), capacity_bytes_ / 4})),
      max_groups_(limits.max_groups),
      max_orders_(RoomForRows(limits) / kMaxOrderBytes) {}

size_t Outbox::Add(const Change& change) {
  const size_t taken = gathering_.Append(change, max_batch_bytes_, max_groups_);
  if (taken > 0) return taken;
  EndBatch();
  return gathering_.Append(change, max_batch_bytes_, max_groups_);
}

uint64_t Outbox::EndBatch() {
  if (!gathering_.empty()) End(/*commit_tick=*/0);
  return ended_;
}

uint64_t Outbox::Commit(uint64_t tick) {
  End(tick);
  return ended_;
}

void Outbox::End(uint64_t commit_tick) {
  const size_t bytes = gathering_.bytes();
  auto request = std::make_shared<v1::StreamUpdatesRequest>();
  request->set_sequence(++ended_);
  request->set_commit_tick(commit_tick);
  *request->mutable_groups() = gathering_.Take();
  batches_.push_back({.request = std::move(request), .bytes = bytes});
  ended_bytes_ += bytes;
}

std::shared_ptr<const v1::StreamUpdatesRequest> Outbox::NextToSend() {
  // Nobody sees a worker's changes before its commit, so a small batch would gain it nothing.
  const bool idle = !worker_ && marks_.received == sent_;
  if (sent_ == ended_ && (idle || gathering_.bytes() >= kWorthSendingBytes)) EndBatch();
  if (sent_ == ended_) return nullptr;
  return batches_[sent_++ - marks_.stored].request;
}

bool Outbox::AskToStore(std::optional<uint64_t> last) {
  // A worker's batches are stored with their tick.
  if (worker_ || marks_.stored == sent_) return false;
  const bool closing = last.has_value() && sent_ >= *last && asked_to_store_ < *last;
  const bool half_full = bytes() >= capacity_bytes_ / 2 || batches_.size() >= max_orders_ / 2;
  const bool filling = half_full && marks_.stored >= asked_to_store_;
  if (closing || filling) asked_to_store_ = sent_;
  return closing || filling;
}

bool Outbox::Acknowledge(const Marks& marks) {
  if (marks.stored > marks.applied || marks.applied > marks.received || marks.received > ended_) {
    return false;
  }
  marks_.received = std::max(marks_.received, marks.received);
  // A batch that an earlier stream sent may arrive after all.
  sent_ = std::max(sent_, marks_.received);
  marks_.applied = std::max(marks_.applied, marks.applied);
  for (; marks_.stored < marks.stored; ++marks_.stored) {
    ended_bytes_ -= batches_.front().bytes;
    batches_.pop_front();
  }
  return true;
}

bool Outbox::Resume(const Marks& marks) {
  if (marks.stored < marks_.stored || !Acknowledge(marks)) return false;
  marks_ = marks;
  sent_ = marks.received;
  asked_to_store_ = 0;
  return true;
}

bool Outbox::KeepOrders(uint64_t last, std::span<const uint64_t> orders) {
  if (orders.size() > last || last > ended_) return false;
  uint64_t batch = last - orders.size();
  for (const uint64_t order : orders) {
    if (++batch > marks_.stored) batches_[batch - marks_.stored - 1].order = order;
  }
  return true;
}

std::vector<uint64_t> Outbox::Orders() const {
  std::vector<uint64_t> orders;
  for (const EndedBatch& batch : batches_) {
    if (!batch.order.has_value() || orders.size() == max_orders_) break;
    orders.push_back(*batch.order);
  }
  return orders;
}

void Outbox::Abandon() {
  // Numbered first, so that nobody takes the gathered rows for applied.
  EndBatch();
  batches_.clear();
  ended_bytes_ = 0;
}

}  // namespace nearfield::internal
