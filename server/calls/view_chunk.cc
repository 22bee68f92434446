#include "server/calls/view_chunk.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "server/wire/encode.h"
#include "server/wire/polygons.h"

namespace nearfield::server {
namespace {

// At least what a message spends on one number, or on framing one string.
constexpr size_t kFieldBytes = 12;

// So few rows at a time that even the largest cannot carry a chunk past its limit, and nor can a
// first box, which widens all the rows before it by up to two thirds.
constexpr size_t kStepWithData = 32;
constexpr size_t kStep = 512;

}  // namespace

void ViewChunk::AddNews(ViewSet& views) {
  for (auto& dropped = views.dropped(); !dropped.empty() && !full();
       dropped.erase(dropped.begin())) {
    message_.add_dropped(*dropped.begin());
    other_bytes_ += kFieldBytes;
  }
  for (auto& refused = views.refused(); !refused.empty() && !full();
       refused.erase(refused.begin())) {
    const auto& [view, refusal] = *refused.begin();
    v1::ViewRefusal& out = *message_.add_refused();
    out.set_view(view);
    out.set_code(static_cast<int32_t>(refusal.status.code()));
    out.set_message(std::string(refusal.status.message()));
    out.set_ended(refusal.ended);
    other_bytes_ += out.message().size() + 2 * kFieldBytes;
  }
}

void ViewChunk::Begin(const ViewDiff& diff) {
  diff_ = &diff;
  leaves_ = enters_ = moves_ = 0;
}

bool ViewChunk::Continue() {
  if (diff_ == nullptr) return true;
  const ViewDiff& diff = *diff_;
  const size_t first_leave = leaves_;
  const size_t first_enter = enters_;
  const size_t first_move = moves_;
  while (leaves_ + enters_ + moves_ < diff.events() && !full()) {
    size_t room = diff.members->has_outlines() ? 1 : columns_.data ? kStepWithData : kStep;
    // Moves `next` on by as many as there is room for, and returns where it was.
    const auto take = [&](size_t& next, size_t size) {
      const size_t count = std::min(room, size - next);
      room -= count;
      return std::exchange(next, next + count);
    };
    const size_t leave = take(leaves_, diff.left.size());
    const size_t enter = take(enters_, diff.entered.size());
    const size_t move = take(moves_, diff.moved.size());
    AddLeaves(leave, leaves_);
    if (enter < enters_) {
      entered_.AppendRows(*diff.members, std::span(diff.entered).subspan(enter, enters_ - enter),
                          columns_);
    }
    AddMoves(move, moves_);
  }
  if (leaves_ + enters_ + moves_ > first_leave + first_enter + first_move) {
    message_.add_views(diff.view);
    message_.add_leave_counts(leaves_ - first_leave);
    message_.add_enter_counts(enters_ - first_enter);
    message_.add_move_counts(moves_ - first_move);
    other_bytes_ += 2 * kFieldBytes;
  }
  if (leaves_ + enters_ + moves_ < diff.events()) return false;
  AddMarks();
  diff_ = nullptr;
  return true;
}

void ViewChunk::AddLeaves(size_t first, size_t last) {
  if (first == last) return;
  EncodeIds(diff_->left, {first, last}, *message_.mutable_left());
  for (size_t row = first; row < last; ++row) {
    message_.add_gone(diff_->gone[row] != 0);
    other_bytes_ += diff_->left[row].text.size() + kFieldBytes;
  }
}

void ViewChunk::AddMoves(size_t first, size_t last) {
  const EntityTable& members = *diff_->members;
  const size_t base = moved_.size();
  Columns always_sent = columns_;
  always_sent.tags = always_sent.data = always_sent.outline = false;
  moved_.AppendRows(members, std::span(diff_->moved).subspan(first, last - first), always_sent);
  for (size_t i = first; i < last; ++i) {
    const Row row = diff_->moved[i];
    if ((diff_->changes[i] & ViewDiff::kTagsChanged) != 0) {
      message_.add_tags_rows(base + i - first);
      message_.add_tags(members[kTags][row]);
      other_bytes_ += kFieldBytes;
    }
    if ((diff_->changes[i] & ViewDiff::kDataChanged) != 0) {
      message_.add_data_rows(base + i - first);
      message_.add_data(members.data[row].data(), members.data[row].size());
      other_bytes_ += members.data[row].size() + kFieldBytes;
    }
    if ((diff_->changes[i] & ViewDiff::kOutlineChanged) != 0) {
      const Outline* const outline = members.outline(row);
      message_.add_outline_rows(base + i - first);
      EncodePolygon(outline, *message_.mutable_outlines());
      other_bytes_ += (outline == nullptr ? 0 : outline->wire_bytes()) + kFieldBytes;
    }
  }
}

void ViewChunk::AddMarks() {
  if (diff_->center_gone) message_.add_center_gone(diff_->view);
  if (diff_->center_back) message_.add_center_back(diff_->view);
  if (diff_->synced) message_.add_synced(diff_->view);
  if (diff_->center_gone || diff_->center_back || diff_->synced) other_bytes_ += 2 * kFieldBytes;
}

v1::ViewsResponse ViewChunk::Take() {
  if (entered_.size() > 0)
    encoder_.Encode(entered_, {0, entered_.size()}, *message_.mutable_entered());
  if (moved_.size() > 0) encoder_.Encode(moved_, {0, moved_.size()}, *message_.mutable_moved());
  entered_.Truncate(0);
  moved_.Truncate(0);
  other_bytes_ = 0;
  return std::exchange(message_, {});
}

}  // namespace nearfield::server
