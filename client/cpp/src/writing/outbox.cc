#include "client/cpp/src/writing/outbox.h"

#include <algorithm>
#include <utility>

#include "client/cpp/src/connection/wire_sizes.h"

namespace nearfield::internal {
namespace {

// Small enough that the server applies one batch while the next is encoded and on its way.
constexpr size_t kMaxBatchBytes = size_t{512} << 10;

// A batch this large outweighs the cost of a message, so it does not wait for the last one's ack.
constexpr size_t kWorthSendingBytes = size_t{128} << 10;

}  // namespace

Outbox::Outbox(const ServerLimits& limits, const WriterOptions& options)
    : worker_(options.worker),
      frames_(options.frames && !worker_),
      waits_for_room_(options.when_full == WhenFull::kWait),
      capacity_bytes_(worker_ ? options.max_tick_bytes : options.max_buffered_bytes),
      limits_(limits) {}

size_t Outbox::MaxBatchBytes() const {
  return std::min({kMaxBatchBytes, RoomForRows(limits_), capacity_bytes_ / 4});
}

size_t Outbox::Add(const Change& change, bool more_follow) {
  const size_t max_bytes = MaxBatchBytes();
  size_t taken = gathering_.Append(change, max_bytes, limits_.max_groups);
  if (taken == 0) {
    Cut();
    taken = gathering_.Append(change, max_bytes, limits_.max_groups);
  }
  // A worker's batches are all one with its commit.
  mid_call_ = !worker_ && (more_follow || taken < change.size());
  if (run_ends_with_call_ && !mid_call_) EndRun();
  return taken;
}

void Outbox::SetFrame(uint64_t frame) {
  while (!gathering_.SetFrame(frame, MaxBatchBytes(), limits_.max_groups)) Cut();
}

uint64_t Outbox::EndBatch() {
  if (mid_call_) {
    Cut();
    run_ends_with_call_ = true;
  } else {
    EndRun();
  }
  return NumberOf(ended_);
}

uint64_t Outbox::EndLastBatch() {
  mid_call_ = false;
  return EndBatch();
}

uint64_t Outbox::Commit(uint64_t tick) {
  End(tick, /*continues=*/false);
  return NumberOf(ended_);
}

void Outbox::Cut() {
  if (gathering_.empty()) return;
  End(/*commit_tick=*/0, /*continues=*/frames_ || mid_call_);
  run_ends_with_call_ |= mid_call_ && !frames_;
}

void Outbox::EndRun() {
  if (!mid_call_) run_ends_with_call_ = false;
  if (!gathering_.empty() || ended_whole_ < ended_) End(/*commit_tick=*/0, /*continues=*/false);
}

void Outbox::End(uint64_t commit_tick, bool continues) {
  const size_t bytes = gathering_.bytes();
  Push(gathering_.Take(), commit_tick, continues, bytes);
}

void Outbox::Push(Groups groups, uint64_t commit_tick, bool continues, size_t bytes,
                  std::optional<uint64_t> order) {
  auto request = std::make_shared<v1::StreamUpdatesRequest>();
  request->set_sequence(++ended_);
  request->set_commit_tick(commit_tick);
  request->set_continues(continues);
  if (!continues) ended_whole_ = ended_;
  *request->mutable_groups() = std::move(groups);
  batches_.push_back({std::move(request), bytes, order});
  ended_bytes_ += bytes;
}

uint64_t Outbox::NumberOf(uint64_t piece) const {
  return piece - (std::ranges::upper_bound(unfinished_, piece) - unfinished_.begin());
}

uint64_t Outbox::LastPieceOf(uint64_t batch) const {
  uint64_t piece = batch;
  for (auto next = unfinished_.begin(); next != unfinished_.end() && *next <= piece; ++next)
    ++piece;
  return piece;
}

bool Outbox::Refit(const ServerLimits& limits) {
  limits_ = limits;
  Cut();
  // The server has taken nothing from this batch on, so their numbers are free to change.
  const auto refused =
      std::find_if(batches_.begin() + (marks_.received - marks_.stored), batches_.end(),
                   [&](const EndedBatch& batch) {
                     return batch.request->ByteSizeLong() > limits.max_request_size ||
                            static_cast<size_t>(batch.request->groups_size()) > limits.max_groups;
                   });
  const std::vector<EndedBatch> rest(refused, batches_.end());
  batches_.erase(refused, batches_.end());
  const uint64_t before = std::exchange(ended_, ended_ - rest.size());
  const std::vector<uint64_t> unfinished = unfinished_;
  std::erase_if(unfinished_, [&](uint64_t piece) { return piece > ended_; });
  for (const auto& [request, bytes, order] : rest) {
    ended_bytes_ -= bytes;
    std::vector<Groups> pieces;
    CutToFit(request->groups(), RoomForRows(limits), limits.max_groups, pieces);
    for (Groups& piece : pieces) {
      const bool last = &piece == &pieces.back();
      Push(std::move(piece), last ? request->commit_tick() : 0,
           last ? request->continues() : !worker_, bytes / pieces.size(), order);
      if (!last || std::ranges::binary_search(unfinished, request->sequence()))
        unfinished_.push_back(ended_);
    }
  }
  return ended_ > before;
}

std::shared_ptr<const v1::StreamUpdatesRequest> Outbox::NextToSend() {
  // Nobody sees a worker's changes before its commit, so a small batch would gain it nothing.
  const bool idle = !worker_ && marks_.received == sent_;
  const bool worth_sending = sent_ == ended_ && (idle || gathering_.bytes() >= kWorthSendingBytes);
  // Only the end of a run can make room in an outbox that holds nothing else.
  const bool stuck = full() && marks_.stored >= ended_whole_ && (waits_for_room_ || !mid_call_);
  if (stuck || (worth_sending && !frames_ && !mid_call_)) EndRun();
  // A frame may stay open for long, and the server could do nothing with it meanwhile.
  if (sent_ >= (frames_ ? ended_whole_ : ended_)) return nullptr;
  std::shared_ptr<const v1::StreamUpdatesRequest> next = batches_[sent_++ - marks_.stored].request;
  if (!next->continues()) sent_whole_ = sent_;
  return next;
}

bool Outbox::AskToStore(bool closing) {
  // A worker's batches are stored with their tick.
  if (worker_ || marks_.stored == sent_) return false;
  const bool finished = closing && sent_ == ended_ && asked_to_store_ < ended_;
  const bool filling = bytes() >= capacity_bytes_ / 2 && marks_.stored >= asked_to_store_ &&
                       marks_.stored < sent_whole_;
  if (finished || filling) asked_to_store_ = finished ? sent_ : sent_whole_;
  return finished || filling;
}

bool Outbox::Acknowledge(const Marks& marks) {
  if (marks.stored > marks.applied || marks.applied > marks.received || marks.received > ended_) {
    return false;
  }
  marks_.received = std::max(marks_.received, marks.received);
  // A batch that an earlier stream sent may arrive after all.
  sent_ = std::max(sent_, marks_.received);
  marks_.applied = std::max(marks_.applied, marks.applied);
  sent_whole_ = std::max(sent_whole_, marks_.applied);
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
  sent_whole_ = marks.applied;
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
    if (!batch.order.has_value()) break;
    orders.push_back(*batch.order);
  }
  return orders;
}

void Outbox::Abandon() {
  // Numbered first, so that nobody takes the gathered rows for applied.
  EndLastBatch();
  batches_.clear();
  ended_bytes_ = 0;
}

}  // namespace nearfield::internal
