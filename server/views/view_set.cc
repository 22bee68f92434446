#include "server/views/view_set.h"

#include <algorithm>
#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

// What a view takes while it is empty.
constexpr size_t kViewBytes = sizeof(View) + 128;
// A view may always look at this much, since it may keep far less.
constexpr size_t kLeastToFind = size_t{4} << 20;

}  // namespace

void ViewSet::Put(uint64_t id, absl::StatusOr<ViewSpec> spec) {
  const auto found = views_.find(id);
  const bool is_new = found == views_.end();
  absl::Status status =
      spec.ok() ? CheckView(*spec, world_.name(), world_.settings()) : spec.status();
  if (status.ok() && is_new && views_.size() >= max_views_) {
    status = absl::ResourceExhaustedError(
        Text("the stream has its limit of ", max_views_, " views (--max-views); drop one"));
  }
  Charge charge(memory_);
  if (status.ok()) status = charge.Resize((is_new ? kViewBytes : 0) + spec->bytes());
  if (!status.ok()) {
    refused_[id] = {std::move(status), is_new};
    return;
  }
  if (refused_.contains(id)) refused_[id].ended = false;
  if (is_new) {
    views_.emplace(id, Entry{View(*std::move(spec)), std::move(charge)});
  } else {
    found->second.charge.Absorb(charge);
    found->second.view.Change(*std::move(spec));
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

void ViewSet::Round::Advance(WorkBudget& budget, absl::FunctionRef<bool(const ViewDiff&)> report) {
  constexpr size_t kSkipCost = 10;
  const auto entered = context_.reading.Enter();
  while (!done() && !budget.spent()) {
    auto& [id, entry] = *next_;
    View& view = entry.view;
    if (!world_changed_ && view.synced()) {
      budget.Spend(kSkipCost);
      ++next_;
      continue;
    }
    // What is found is there three times before it is charged: as hits, as rows, and as members.
    context_.max_bytes = std::min(
        set_.max_bytes_, kLeastToFind + 2 * entry.charge.bytes() + set_.memory_.room() / 3);
    const Found found = view.Refresh(context_, budget, diff_);
    if (found.result == Found::Result::kOverBudget) return budget.Exhaust();
    if (absl::Status status = Account(found, entry); !status.ok()) {
      set_.refused_[id] = {std::move(status), true};
      next_ = set_.views_.erase(next_);
      return;
    }
    diff_.view = id;
    ++next_;
    if (!diff_.empty() && !report(diff_)) return;
  }
}

absl::Status ViewSet::Round::Account(const Found& found, Entry& entry) const {
  if (found.result != Found::Result::kTooLarge) {
    return entry.charge.Resize(kViewBytes + entry.view.bytes());
  }
  if (found.bytes <= set_.max_bytes_) return set_.memory_.Refusal(3 * found.bytes);
  return AnswerTooLarge(Size(found.bytes), set_.max_bytes_, "make the view smaller");
}

}  // namespace nearfield::server
