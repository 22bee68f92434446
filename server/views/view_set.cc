#include "server/views/view_set.h"

#include <utility>

#include "server/world/checks.h"

namespace nearfield::server {

void ViewSet::Put(uint64_t id, absl::StatusOr<ViewSpec> spec) {
  const auto found = views_.find(id);
  const bool is_new = found == views_.end();
  absl::Status status =
      spec.ok() ? CheckView(*spec, world_.name(), world_.settings().id_type) : spec.status();
  if (status.ok() && is_new && views_.size() >= max_views_) {
    status = absl::ResourceExhaustedError(
        Text("the stream has its limit of ", max_views_, " views (--max-views); drop one"));
  }
  if (!status.ok()) {
    refused_[id] = {std::move(status), is_new};
    return;
  }
  if (refused_.contains(id)) refused_[id].ended = false;
  if (is_new) {
    views_.emplace(id, *std::move(spec));
  } else {
    found->second.Change(*std::move(spec));
  }
}

void ViewSet::Drop(uint64_t id) {
  if (views_.erase(id) > 0) dropped_.insert(id);
  if (refused_.contains(id)) refused_[id].ended = true;
}

ViewSet::Round::Round(ViewSet& set, Reading reading)
    : set_(set),
      context_{std::move(reading), set.world_.settings().space(), set.columns_, set.max_bytes_},
      next_(set.views_.begin()) {
  const uint64_t version = context_.reading.version();
  world_changed_ = std::exchange(set.version_, version) != version;
}

void ViewSet::Round::Advance(Budget& budget, absl::FunctionRef<bool(const ViewDiff&)> report) {
  constexpr size_t kSkipCost = 10;
  const auto entered = context_.reading.Enter();
  while (!done() && !budget.spent()) {
    auto& [id, view] = *next_;
    if (!world_changed_ && view.synced()) {
      budget.Spend(kSkipCost);
      ++next_;
      continue;
    }
    const Found found = view.Refresh(context_, budget, diff_);
    if (found.result == Found::Result::kOverBudget) return budget.Exhaust();
    if (found.result == Found::Result::kTooLarge) {
      set_.refused_[id] = {
          AnswerTooLarge(Size(found.bytes), set_.max_bytes_, "make the view smaller"), true};
      next_ = set_.views_.erase(next_);
      return;
    }
    diff_.view = id;
    ++next_;
    if (!diff_.empty() && !report(diff_)) return;
  }
}

}  // namespace nearfield::server
