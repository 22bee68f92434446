#include "client/cpp/src/views/view_ledger.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/filters.h"
#include "client/cpp/src/ranges.h"

namespace nearfield::internal {
namespace {

// Bounds the memory of a caller who changes a view again and again and takes no round.
constexpr size_t kMaxVersions = 16;
// The most that a drop takes on the wire, or the tag and length of a put.
constexpr size_t kViewOverhead = 12;

v1::View WireView(ViewId id, const View& view) {
  v1::View out;
  out.set_id(id);
  out.set_k(view.k);
  EncodeRange(view, out);
  Encode(view.filter, *out.mutable_filter());
  Encode(view.where, *out.mutable_where());
  if (!view.excluded.empty()) Encode(view.excluded, *out.mutable_excluded());
  out.set_no_moves(view.no_moves);
  if (!view.pinned.empty()) Encode(view.pinned, *out.mutable_pinned());
  out.set_leave_k(view.leave_k);
  for (const auto [beyond, every] : view.rings) {
    v1::Ring& ring = *out.add_rings();
    ring.set_beyond(beyond);
    ring.set_every(every);
  }
  out.set_max_moves(view.max_moves);
  out.set_paths(view.paths);
  return out;
}

}  // namespace

bool ViewLedger::Refit(const ServerLimits& limits) {
  room_ = {limits.max_views, RoomForRows(limits)};
  const Load most = std::exchange(most_, {});
  return most.views > room_.views || most.bytes > room_.bytes;
}

absl::Status ViewLedger::Put(ViewId id, const View& view) {
  if (const absl::Status range = CheckRange(view); !range.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("view ", id, ": ", range.message()));
  }
  if (const char* fault = IdsFault(view.excluded)) {
    return absl::InvalidArgumentError(absl::StrCat("view ", id, ": excluded: ", fault));
  }
  if (const char* fault = IdsFault(view.pinned)) {
    return absl::InvalidArgumentError(absl::StrCat("view ", id, ": pinned: ", fault));
  }
  std::vector<Version>& later = entries_[id].later;
  if (later.size() >= kMaxVersions) later.erase(later.begin());
  later.push_back({view});
  puts_due_.insert(id);
  return absl::OkStatus();
}

void ViewLedger::Drop(ViewId id) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return;
  if (entry->second.first_request != kUnsent) drops_due_.push_back(id);
  entries_.erase(entry);
  puts_due_.erase(id);
  interrupted_zones_.erase(id);
}

bool ViewLedger::FillRequest(v1::StreamViewsRequest& request) {
  const auto all_sent = [this] { return drops_due_.empty() && puts_due_.empty(); };
  const bool report_due = rounds_read_ - rounds_reported_ >= kMaxUnreadRounds / 2;
  if (requests_sent_ > 0 && all_sent() && !report_due && !rounds_.due()) return false;
  ++requests_sent_;
  rounds_reported_ = rounds_read_;
  request.set_rounds_read(rounds_read_);

  Load load;
  const auto make_room = [&](size_t bytes) {
    const Load more = {load.views + 1, load.bytes + kViewOverhead + bytes};
    if (load.views > 0 && (more.views > room_.views || more.bytes > room_.bytes)) return false;
    load = more;
    return true;
  };
  // An id that was dropped and put again needs its drop to go first.
  for (; !drops_due_.empty() && make_room(0); drops_due_.pop_back()) {
    request.add_drop(drops_due_.back());
  }
  while (drops_due_.empty() && !puts_due_.empty()) {
    const ViewId id = *puts_due_.begin();
    Entry& entry = entries_.at(id);
    const auto version = std::ranges::find(entry.later, kUnsent, &Version::request);
    v1::View view = WireView(id, version->view);
    if (!make_room(view.ByteSizeLong())) break;
    *request.add_put() = std::move(view);
    if (version + 1 == entry.later.end()) puts_due_.erase(id);
    version->request = requests_sent_;
    entry.first_request = std::min(entry.first_request, requests_sent_);
  }
  if (load.views > 1) {
    most_ = {std::max(most_.views, load.views), std::max(most_.bytes, load.bytes)};
  }
  if (all_sent() && rounds_.due()) rounds_.Fill(request);
  return true;
}

void ViewLedger::Settle(WireRound& round) {
  const auto dropped = [&](ViewId id) { return Current(id, round) == nullptr; };
  std::erase_if(round.changes, [&](const auto& changes) { return dropped(changes.view); });
  std::erase_if(round.refused, [&](const auto& refusal) { return dropped(refusal.view); });
  std::erase_if(round.crossed,
                [&](const ViewCrossing& crossing) { return dropped(crossing.view); });
  for (auto* ids : {&round.synced, &round.center_gone, &round.center_back, &round.gaps}) {
    std::erase_if(*ids, dropped);
  }
  std::ranges::sort(round.synced);
  SettleVerdicts(round);
  SettleGaps(round);
  for (WireRound::Changes& changes : round.changes) {
    if (!std::ranges::binary_search(round.synced, changes.view)) continue;
    const Entry* entry = Current(changes.view, round);
    changes.no_moves = entry != nullptr && entry->accepted.has_value() && entry->accepted->no_moves;
  }
  ++rounds_read_;
  requests_settled_ = round.requests;
  // A new stream knows nothing of the rounds that were asked of the one before.
  round.round_request = rounds_.NoteAnswer(round.round_request);
}

void ViewLedger::Restart() {
  for (auto& [id, entry] : entries_) {
    const auto judged_zone = [this](const Version& version) {
      return version.request <= requests_settled_ && version.view.no_moves;
    };
    if ((entry.accepted.has_value() && entry.accepted->no_moves) ||
        std::ranges::any_of(entry.later, judged_zone)) {
      interrupted_zones_.insert(id);
    }
    if (entry.accepted.has_value()) entry.later.insert(entry.later.begin(), {*entry.accepted});
    entry.accepted.reset();
    for (Version& version : entry.later) version.request = kUnsent;
    entry.first_request = kUnsent;
    if (!entry.later.empty()) puts_due_.insert(id);
  }
  drops_due_.clear();
  requests_sent_ = requests_settled_ = rounds_read_ = rounds_reported_ = 0;
  rounds_.Restart();
}

ViewLedger::Entry* ViewLedger::Current(ViewId id, const WireRound& round) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end() || entry->second.first_request > round.requests) return nullptr;
  return &entry->second;
}

// When a view is both refused and synced, the round does not say which versions were the bad ones.
// They are all kept then, and a new stream that is told them in order comes to the same view.
void ViewLedger::SettleVerdicts(const WireRound& round) {
  const auto judged = [&](const Version& version) { return version.request <= round.requests; };
  std::set<ViewId> refused;
  for (const ViewRefusal& refusal : round.refused) {
    if (!refused.insert(refusal.view).second) continue;
    Entry& entry = entries_.at(refusal.view);
    if (refusal.ended) entry.accepted.reset();
    if (std::ranges::binary_search(round.synced, refusal.view)) continue;
    std::erase_if(entry.later, [&](const Version& version) {
      return judged(version) && (refusal.ended || version.request > requests_settled_);
    });
    if (refusal.ended && entry.later.empty()) entries_.erase(refusal.view);
  }
  for (const ViewId id : round.synced) {
    if (refused.contains(id)) continue;
    Entry& entry = entries_.at(id);
    const auto rest = std::ranges::find_if_not(entry.later, judged);
    if (rest != entry.later.begin()) entry.accepted = std::prev(rest)->view;
    entry.later.erase(entry.later.begin(), rest);
  }
}

void ViewLedger::SettleGaps(WireRound& round) {
  std::vector<ViewId>& gaps = round.gaps;
  gaps.insert(gaps.end(), interrupted_zones_.begin(), interrupted_zones_.end());
  std::ranges::sort(gaps);
  gaps.erase(std::unique(gaps.begin(), gaps.end()), gaps.end());
  std::erase_if(interrupted_zones_, [&](ViewId id) {
    return !entries_.contains(id) || std::ranges::binary_search(round.synced, id);
  });
}

}  // namespace nearfield::internal
