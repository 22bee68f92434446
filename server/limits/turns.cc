#include "server/limits/turns.h"

#include <utility>

namespace nearfield::server {

void Turns::SetOneAtATime(bool one_at_a_time) {
  const std::lock_guard lock(mutex_);
  one_at_a_time_ = one_at_a_time;
}

std::vector<LinkId> Turns::TakeGranted() {
  const std::lock_guard lock(mutex_);
  return std::exchange(granted_, {});
}

void Turns::Grant() {
  const Kind other = present_ == kChange ? kRound : kChange;
  if (!waiting_[other].empty()) {
    if (holders_ > 0) return;
    present_ = other;
  }
  const bool shared = present_ == kRound || !one_at_a_time_;
  for (auto& queue = waiting_[present_]; !queue.empty() && (shared || holders_ == 0);
       queue.pop_front()) {
    ++holders_;
    if (queue.front()->link_ != 0) granted_.push_back(queue.front()->link_);
    queue.front()->granted_ = true;
  }
}

Turn::Turn(Turns& turns, Turns::Kind kind, LinkId link) : turns_(turns), kind_(kind) {
  const std::lock_guard lock(turns.mutex_);
  place_ = turns.waiting_[kind].insert(turns.waiting_[kind].end(), this);
  turns.Grant();
  link_ = link;
}

Turn::~Turn() {
  const std::lock_guard lock(turns_.mutex_);
  if (granted_) {
    --turns_.holders_;
  } else {
    turns_.waiting_[kind_].erase(place_);
  }
  turns_.Grant();
}

}  // namespace nearfield::server
