#include "server/views/pacing.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace nearfield::server {

void Pacing::Apply(const ViewSpec& spec, const Space& space, const std::optional<Point>& anchor,
                   ViewDiff& diff) {
  std::vector<Move> moves = spec.moves ? WithDebts(diff) : std::vector<Move>();
  if (spec.is_paced() && (anchor || !spec.around)) {
    VisitIn(space, spec.range, [&](auto range, const auto& surface) {
      range.Place(surface, anchor);
      const auto origin = surface.From(range.center);
      for (Move& move : moves) move.distance = origin.DistanceTo(diff.members->position(move.row));
    });
    Choose(spec, moves);
  }
  ids_.Truncate(0);
  debts_.clear();
  diff.moved.clear();
  diff.changes.clear();
  for (const Move& move : moves) {
    if (move.goes) {
      diff.AddMove(move.row, move.debt.changes);
    } else {
      ids_.Add(diff.members->ids[move.row]);
      debts_.push_back(move.debt);
    }
  }
  if (4 * debts_.size() + 64 < debts_.capacity()) *this = Pacing(*this);
}

// Nothing is owed for what has left.
std::vector<Pacing::Move> Pacing::WithDebts(const ViewDiff& diff) const {
  const IdList& members = diff.members->ids;
  std::vector<Move> moves;
  size_t fresh = 0;
  size_t owed = 0;
  for (Row row = 0; row < members.size(); ++row) {
    while (owed < ids_.size() && ids_[owed] < members[row]) ++owed;
    const bool is_owed = owed < ids_.size() && ids_[owed] == members[row];
    const bool is_fresh = fresh < diff.moved.size() && diff.moved[fresh] == row;
    if (!is_owed && !is_fresh) continue;
    Debt debt = is_owed ? debts_[owed] : Debt();
    ++debt.waited;
    if (is_fresh) debt.changes |= diff.changes[fresh++];
    moves.push_back({row, debt});
  }
  return moves;
}

void Pacing::Choose(const ViewSpec& spec, std::vector<Move>& moves) {
  std::vector<Move*> due;
  double furthest = 0;
  for (Move& move : moves) {
    for (const Ring& ring : spec.rings) {
      if (move.distance > ring.beyond) move.goes = move.debt.waited >= ring.every;
    }
    if (!move.goes) continue;
    due.push_back(&move);
    furthest = std::max(furthest, move.distance);
  }
  if (spec.max_moves == 0 || due.size() <= spec.max_moves) return;
  // Those right at the center would otherwise keep the others waiting for ever.
  const double least = furthest > 0 ? furthest / 1024 : 1;
  const auto last = due.begin() + spec.max_moves;
  std::ranges::nth_element(due, last, {}, [&](const Move* move) {
    return std::pair(-(move->debt.waited / std::max(move->distance, least)), move->row);
  });
  std::for_each(last, due.end(), [](Move* move) { move->goes = false; });
}

}  // namespace nearfield::server
