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
// In the units of WorkBudget, about what a view saves by looking only at what has changed.
constexpr size_t kViewSaving = 200;
constexpr size_t kMemberSaving = 20;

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
  if (status.ok()) {
    const size_t zone_bytes = spec->is_zone() ? sizeof(Zone) + spec->bytes() : 0;
    status = charge.Resize((is_new ? kViewBytes : 0) + spec->bytes() + zone_bytes);
  }
  if (!status.ok()) {
    refused_[id] = {std::move(status), is_new};
    return;
  }
  if (refused_.contains(id)) refused_[id].ended = false;
  watcher_.SetZone(id, spec->is_zone() ? &*spec : nullptr);
  if (is_new) {
    listed_.clear();
    views_.emplace(id, Entry{View(*std::move(spec)), std::move(charge)});
  } else {
    found->second.charge.Absorb(charge);
    found->second.view.Change(*std::move(spec));
  }
}

void ViewSet::Drop(uint64_t id) {
  if (views_.erase(id) > 0) dropped_.insert(id);
  listed_.clear();
  watcher_.SetZone(id, nullptr);
  if (refused_.contains(id)) refused_[id].ended = true;
}

ViewSet::Round::Round(ViewSet& set)
    : set_(set),
      context_{set.watcher_.BeginRound([&] { return set.world_.Read(); }),
               set.world_.settings().space(), set.columns_, set.max_bytes_},
      listed_(std::exchange(set.listed_, {})),
      since_(std::exchange(set.version_, context_.reading.version())),
      saving_(kViewSaving * set.views_.size() + kMemberSaving * std::exchange(set.members_, 0)) {
  context_.world_changed = since_ != set.version_;
  context_.may_have_lost = context_.reading.MayHaveLost(since_.value_or(0));
  set.owes_ = false;
  if (!listed_.empty()) return;
  listed_.reserve(set.views_.size());
  for (auto& view : set.views_) listed_.push_back(&view);
}

ViewSet::Round::~Round() {
  if (listed_.size() == set_.views_.size()) set_.listed_ = std::move(listed_);
}

bool ViewSet::Round::LearnChanges(WorkBudget& budget) {
  if (!since_ || !context_.world_changed || done()) return true;
  context_.changes =
      set_.watcher_.ChangesSince(*since_, context_.reading, set_.columns_.data, saving_, budget);
  if (!context_.changes && budget.spent()) return false;
  since_.reset();
  return true;
}

void ViewSet::Round::Advance(WorkBudget& budget, absl::FunctionRef<bool(const ViewDiff&)> report) {
  constexpr size_t kViewCost = 10;
  if (!LearnChanges(budget)) return;
  const auto entered = context_.reading.Enter();
  while (!done() && !budget.spent()) {
    if (next_ + 3 < listed_.size()) listed_[next_ + 3]->second.view.PrefetchSelf();
    if (next_ + 1 < listed_.size() && context_.world_changed)
      listed_[next_ + 1]->second.view.PrefetchMembers(context_.reading);
    const uint64_t id = listed_[next_]->first;
    Entry& entry = listed_[next_]->second;
    View& view = entry.view;
    budget.Spend(kViewCost);
    const bool is_new = !entry.refreshed;
    // What is found is there three times before it is charged: as hits, as rows, and as members.
    context_.max_bytes = std::min(
        set_.max_bytes_, kLeastToFind + 2 * entry.charge.bytes() + set_.memory_.room() / 3);
    const Found found = view.Refresh(context_, budget, diff_);
    if (found.result == Found::Result::kOverBudget) return budget.Exhaust();
    if (absl::Status status = Account(found, entry); !status.ok()) {
      set_.refused_[id] = {std::move(status), true};
      set_.watcher_.SetZone(id, nullptr);
      set_.views_.erase(id);
      ++next_;
      return;
    }
    // A new view may have the id of a zone that was dropped.
    if (const auto seen = set_.watcher_.TakeSightings(id); seen && !is_new)
      view.AddCrossings(*seen, diff_);
    entry.refreshed = true;
    set_.owes_ |= view.owes();
    set_.members_ += view.size();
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
