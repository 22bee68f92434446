#include "client/cpp/src/views/view_copies.h"

#include <algorithm>
#include <utility>

namespace nearfield::internal {

absl::Status ViewCopies::Apply(const WireRound& wire) {
  dropped_.clear();
  merge_.BeginRound();
  round_.incarnation = wire.incarnation;
  round_.tick = wire.tick;
  round_.request = wire.round_request;
  round_.synced = wire.synced;
  round_.refused = wire.refused;
  round_.crossed = wire.crossed;
  round_.gaps = wire.gaps;
  round_.events.clear();
  round_.center_gone.clear();
  round_.center_back.clear();

  absl::Status status;
  // An ended view may have been put again in time for the same round.
  for (const ViewRefusal& refusal : wire.refused) {
    if (refusal.ended) copies_[refusal.view].Restart();
  }
  for (const WireRound::Changes& changes : wire.changes) status.Update(Merge(wire, changes));
  for (const ViewId id : wire.synced) status.Update(MergeEmptySnapshot(wire, id));
  for (const ViewRefusal& refusal : wire.refused) {
    if (!refusal.ended || std::ranges::binary_search(wire.synced, refusal.view)) continue;
    status.Update(MergeEmptySnapshot(wire, refusal.view));
    Drop(refusal.view);
  }

  for (const ViewId id : wire.center_gone) copies_[id].center_gone = true;
  for (const ViewId id : wire.center_back) copies_[id].center_gone = false;
  for (const auto* ids : {&wire.center_gone, &wire.center_back, &wire.synced}) {
    for (const ViewId id : *ids) TellOfCenter(id);
  }
  return status;
}

const Entities& ViewCopies::contents(ViewId id) const {
  const auto copy = copies_.find(id);
  return copy == copies_.end() ? nothing_ : copy->second.contents;
}

void ViewCopies::Drop(ViewId id) {
  if (Copies::node_type copy = copies_.extract(id)) dropped_.push_back(std::move(copy));
}

void ViewCopies::Restart() {
  for (auto& [id, copy] : copies_) copy.Restart();
}

absl::Status ViewCopies::Merge(const WireRound& wire, const WireRound::Changes& changes) {
  Copy& copy = copies_[changes.view];
  return merge_.Apply(wire, changes, std::exchange(copy.awaits_snapshot, false), copy.contents,
                      round_.events);
}

absl::Status ViewCopies::MergeEmptySnapshot(const WireRound& wire, ViewId id) {
  return copies_[id].awaits_snapshot ? Merge(wire, {.view = id}) : absl::OkStatus();
}

void ViewCopies::TellOfCenter(ViewId id) {
  Copy& copy = copies_[id];
  if (std::exchange(copy.told_center_gone, copy.center_gone) == copy.center_gone) return;
  (copy.center_gone ? round_.center_gone : round_.center_back).push_back(id);
}

}  // namespace nearfield::internal
