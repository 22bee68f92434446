#include "client/cpp/src/views/wire_round.h"

#include <iterator>

#include "client/cpp/src/decode.h"
#include "client/cpp/src/polygons/wire.h"

namespace nearfield::internal {
namespace {

// Returns whether every view has its three counts.
bool AppendChanges(const v1::ViewsResponse& chunk, std::vector<WireRound::Changes>& changes) {
  const int views = chunk.views_size();
  if (chunk.leave_counts_size() != views || chunk.enter_counts_size() != views ||
      chunk.move_counts_size() != views) {
    return false;
  }
  const auto after = [](WireRound::Span span) { return WireRound::Span{span.last, span.last}; };
  for (int i = 0; i < views; ++i) {
    if (changes.empty()) {
      changes.push_back({.view = chunk.views(i)});
    } else if (const WireRound::Changes last = changes.back(); last.view != chunk.views(i)) {
      changes.push_back({chunk.views(i), after(last.left), after(last.entered), after(last.moved)});
    }
    changes.back().left.last += chunk.leave_counts(i);
    changes.back().entered.last += chunk.enter_counts(i);
    changes.back().moved.last += chunk.move_counts(i);
  }
  return true;
}

// Returns whether the counts add up to the ids.
bool AppendCrossings(const v1::ViewsResponse& chunk, std::vector<ViewCrossing>& crossed) {
  if (chunk.crossed_counts_size() != chunk.crossed_views_size()) return false;
  Ids ids;
  AppendIds(chunk.crossed(), SIZE_MAX, ids);
  size_t row = 0;
  for (int i = 0; i < chunk.crossed_views_size(); ++i) {
    const size_t end = row + chunk.crossed_counts(i);
    if (end > ids.size()) return false;
    for (; row < end; ++row) crossed.push_back({chunk.crossed_views(i), ids[row]});
  }
  return row == ids.size();
}

// Returns whether each row has a value, and is one of the chunk's `moves`.
template <typename Values, typename T>
bool AppendSparse(const google::protobuf::RepeatedField<uint32_t>& rows, const Values& more,
                  WireRound::Span moves, std::vector<uint32_t>& slots, std::vector<T>& values) {
  if (rows.size() != std::ssize(more)) return false;
  if (!rows.empty()) slots.resize(moves.last);
  for (int i = 0; i < rows.size(); ++i) {
    if (moves.first + rows[i] >= moves.last) return false;
    values.push_back(more[i]);
    slots[moves.first + rows[i]] = values.size();
  }
  return true;
}

bool CountsFit(const WireRound& round) {
  const WireRound::Changes last =
      round.changes.empty() ? WireRound::Changes() : round.changes.back();
  const bool strings = !round.left.strings.empty() || !round.entered.ids.strings.empty() ||
                       !round.moved.ids.strings.empty();
  const auto fits = [&](const Ids& ids, WireRound::Span span) {
    return ids.size() == span.last && (!strings || ids.integers.empty());
  };
  return fits(round.left, last.left) && fits(round.entered.ids, last.entered) &&
         fits(round.moved.ids, last.moved) && round.gone.size() == round.left.size();
}

}  // namespace

absl::Status WireRound::Append(const v1::ViewsResponse& chunk) {
  incarnation = chunk.incarnation();
  if (chunk.has_tick()) tick = chunk.tick();
  round_request = chunk.round_request();
  requests = chunk.requests();
  bytes += chunk.ByteSizeLong();

  AppendColumn(chunk.synced(), synced);
  AppendColumn(chunk.center_gone(), center_gone);
  AppendColumn(chunk.center_back(), center_back);
  AppendColumn(chunk.gaps(), gaps);
  for (const v1::ViewRefusal& refusal : chunk.refused()) {
    const absl::Status why(static_cast<absl::StatusCode>(refusal.code()), refusal.message());
    refused.push_back({refusal.view(), why, refusal.ended()});
  }

  AppendColumn(chunk.left().ids(), left.integers);
  left.strings.insert(left.strings.end(), chunk.left().string_ids().begin(),
                      chunk.left().string_ids().end());
  AppendColumn(chunk.gone(), gone);
  if (absl::Status status = AppendRows(chunk.entered(), entered); !status.ok()) return status;
  const size_t first_move = moved.size();
  if (absl::Status status = AppendRows(chunk.moved(), moved); !status.ok()) return status;

  const Span moves = {first_move, moved.size()};
  std::vector<Polygon> new_outlines;
  const bool fits =
      AppendSparse(chunk.tags_rows(), chunk.tags(), moves, tags_slots, tags) &&
      AppendSparse(chunk.data_rows(), chunk.data(), moves, data_slots, data) &&
      AppendPolygons(chunk.outlines(), new_outlines) &&
      AppendSparse(chunk.outline_rows(), new_outlines, moves, outline_slots, outlines) &&
      AppendChanges(chunk, changes) && AppendCrossings(chunk, crossed) && CountsFit(*this);
  return fits ? absl::OkStatus() : Malformed("a round's counts do not match its rows");
}

void WireRound::Clear() {
  // Copying, unlike moving, leaves each column its capacity.
  const WireRound empty;
  *this = empty;
}

}  // namespace nearfield::internal
