#include "client/cpp/src/view_ledger.h"

#include <algorithm>
#include <variant>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/wire_sizes.h"

namespace nearfield::internal {
namespace {

// Bounds the memory of a caller who changes a view again and again and takes no round.
constexpr size_t kMaxVersions = 16;
// The most that a view takes on the wire, with the longest id to follow.
constexpr size_t kViewBytes = 128 + kMaxStringIdLength;

template <typename Out>
void EncodeCenter(const Id& id, Out& out) {
  id.is_string() ? out.set_string_id(id.string()) : out.set_id(id.integer());
}

void Encode(const View& view, v1::View& out) {
  if (const auto* box = std::get_if<Box>(&view.range)) {
    v1::BoxView& range = *out.mutable_box();
    range.set_min_x(box->min.x);
    range.set_min_y(box->min.y);
    range.set_max_x(box->max.x);
    range.set_max_y(box->max.y);
    range.set_leave_margin(view.leave_margin);
  } else if (const auto* circle = std::get_if<Circle>(&view.range)) {
    v1::CircleView& range = *out.mutable_circle();
    range.set_x(circle->center.x);
    range.set_y(circle->center.y);
    range.set_radius(circle->radius);
    range.set_leave_radius(view.leave_radius);
  } else if (const auto* box_around = std::get_if<BoxAround>(&view.range)) {
    v1::BoxAroundView& range = *out.mutable_box_around();
    EncodeCenter(box_around->id, range);
    range.set_half_width(box_around->half_width);
    range.set_half_height(box_around->half_height);
    range.set_leave_margin(view.leave_margin);
  } else if (const auto* circle_around = std::get_if<CircleAround>(&view.range)) {
    v1::CircleAroundView& range = *out.mutable_circle_around();
    EncodeCenter(circle_around->id, range);
    range.set_radius(circle_around->radius);
    range.set_leave_radius(view.leave_radius);
  }
  out.mutable_filter()->set_any_tags(view.filter.any_tags);
  out.mutable_filter()->set_all_tags(view.filter.all_tags);
  out.mutable_filter()->set_no_tags(view.filter.no_tags);
  out.set_k(view.k);
  out.set_no_moves(view.no_moves);
}

// What keeps the wire from carrying a view, or null.
const char* FaultOf(const View& view) {
  const auto* box_around = std::get_if<BoxAround>(&view.range);
  const auto* circle_around = std::get_if<CircleAround>(&view.range);
  const bool is_box = box_around != nullptr || std::holds_alternative<Box>(view.range);
  if (is_box && view.leave_radius != 0) return "a box has no leave_radius; give leave_margin";
  if (!is_box && view.leave_margin != 0) return "a circle has no leave_margin; give leave_radius";
  if (box_around == nullptr && circle_around == nullptr) return nullptr;
  const Id& center = is_box ? box_around->id : circle_around->id;
  return center.is_string() ? StringIdFault(center.string()) : nullptr;
}

}  // namespace

ViewLedger::ViewLedger(const ServerLimits& limits)
    : views_per_request_(std::max<size_t>(RoomForRows(limits) / kViewBytes, 1)) {}

absl::Status ViewLedger::Put(ViewId id, const View& view) {
  if (const char* fault = FaultOf(view)) {
    return absl::InvalidArgumentError(absl::StrCat("view ", id, ": ", fault));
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
}

bool ViewLedger::FillRequest(v1::StreamViewsRequest& request) {
  const auto all_sent = [this] { return drops_due_.empty() && puts_due_.empty(); };
  const bool report_due = rounds_read_ - rounds_reported_ >= kMaxUnreadRounds / 2;
  if (requests_sent_ > 0 && all_sent() && round_sent_ == round_wanted_ && !report_due) return false;
  ++requests_sent_;
  rounds_reported_ = rounds_read_;
  request.set_rounds_read(rounds_read_);

  // An id that was dropped and put again needs its drop to go first.
  size_t room = views_per_request_;
  for (; room > 0 && !drops_due_.empty(); --room) {
    request.add_drop(drops_due_.back());
    drops_due_.pop_back();
  }
  while (room > 0 && !puts_due_.empty()) {
    const ViewId id = *puts_due_.begin();
    Entry& entry = entries_.at(id);
    const auto version = std::ranges::find(entry.later, kUnsent, &Version::request);
    if (version + 1 == entry.later.end()) puts_due_.erase(id);
    version->request = requests_sent_;
    entry.first_request = std::min(entry.first_request, requests_sent_);
    v1::View& out = *request.add_put();
    out.set_id(id);
    Encode(version->view, out);
    --room;
  }
  if (all_sent() && round_sent_ != round_wanted_) {
    round_sent_ = round_wanted_;
    request.set_round_request(round_sent_);
  }
  return true;
}

void ViewLedger::Settle(WireRound& round) {
  const auto dropped = [&](ViewId id) { return Current(id, round) == nullptr; };
  std::erase_if(round.changes, [&](const auto& changes) { return dropped(changes.view); });
  std::erase_if(round.refused, [&](const auto& refusal) { return dropped(refusal.view); });
  for (auto* ids : {&round.synced, &round.center_gone, &round.center_back}) {
    std::erase_if(*ids, dropped);
  }
  std::ranges::sort(round.synced);
  SettleVerdicts(round);
  for (WireRound::Changes& changes : round.changes) {
    if (!std::ranges::binary_search(round.synced, changes.view)) continue;
    const Entry* entry = Current(changes.view, round);
    changes.no_moves = entry != nullptr && entry->accepted.has_value() && entry->accepted->no_moves;
  }
  ++rounds_read_;
  requests_settled_ = round.requests;
  // A new stream knows nothing of the rounds that were asked of the one before.
  round.round_request = round_answered_ = std::max(round_answered_, round.round_request);
}

void ViewLedger::Restart() {
  for (auto& [id, entry] : entries_) {
    if (entry.accepted.has_value()) entry.later.insert(entry.later.begin(), {*entry.accepted});
    entry.accepted.reset();
    for (Version& version : entry.later) version.request = kUnsent;
    entry.first_request = kUnsent;
    if (!entry.later.empty()) puts_due_.insert(id);
  }
  drops_due_.clear();
  requests_sent_ = requests_settled_ = rounds_read_ = rounds_reported_ = 0;
  round_sent_ = round_answered_;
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

}  // namespace nearfield::internal
