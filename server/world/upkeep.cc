#include "server/world/upkeep.h"

#include <algorithm>
#include <memory>
#include <shared_mutex>
#include <utility>

#include "server/world/cell_sizing.h"
#include "server/world/stored_entity.h"

namespace nearfield::server {
namespace {

constexpr size_t kCellsInTile = size_t{Tile::kSide} * Tile::kSide;

// Fewer entities than this are quick to search at any cell size.
constexpr size_t kFewestToSize = 32;

// In the units of Budget.
constexpr size_t kCellCost = 10;
constexpr size_t kEntityCost = 80;

}  // namespace

Upkeep::Plan Upkeep::plan() const {
  const std::lock_guard reading(plan_mutex_);
  return plan_;
}

template <typename Change>
void Upkeep::ChangePlan(Change change) {
  const std::lock_guard writing(plan_mutex_);
  change(plan_);
}

absl::Time Upkeep::NextDue() const {
  const Plan present = plan();
  if (present.chore != Chore::kNone) return absl::InfinitePast();
  return std::min(ReviewDue(present.reviewed),
                  std::max(population_.earliest_deadline(), present.next_expiry));
}

// A review costs in proportion to the world, so one that cannot wait needs as much change behind
// it.
absl::Time Upkeep::ReviewDue(const Reviewed& reviewed) const {
  const size_t size = population_.size();
  const uint64_t changes = population_.changes() - reviewed.changes;
  const size_t larger = std::max(size, reviewed.size);
  const size_t smaller = std::min(size, reviewed.size);
  if (larger >= kFewestToSize && larger >= 4 * smaller) return absl::InfinitePast();
  if (changes >= std::max<size_t>(8 * size, 1 << 18)) return absl::InfinitePast();
  if (population_.tile_count() > 2 * reviewed.tiles + 64) return absl::InfinitePast();
  if (larger >= kFewestToSize && 4 * larger >= 5 * smaller) {
    return reviewed.time + absl::Milliseconds(100);
  }
  if (changes >= std::max(size / 8, kFewestToSize)) return reviewed.time + absl::Seconds(1);
  return absl::InfiniteFuture();
}

void Upkeep::Run(absl::Time now, Budget& budget) {
  const std::unique_lock working(working_, std::try_to_lock);
  while (working && !budget.spent()) {
    const Plan present = plan();
    if (present.chore != Chore::kNone) {
      Continue(now, budget);
    } else if (ReviewDue(present.reviewed) <= now) {
      Review(now, budget);
    } else if (std::max(population_.earliest_deadline(), present.next_expiry) <= now) {
      population_.ForgetDeadlines();
      const std::shared_lock passing(population_.gate());
      Begin(Chore::kExpire, population_.grid().AllTiles());
    } else {
      return;
    }
  }
}

void Upkeep::Help(absl::Time now, Budget& budget) {
  const Plan present = plan();
  if (present.chore == Chore::kResize || ReviewDue(present.reviewed) == absl::InfinitePast()) {
    Run(now, budget);
  }
}

void Upkeep::Review(absl::Time now, Budget& budget) {
  Reviewed reviewed = {now, population_.size(), population_.changes()};
  std::optional<double> cell_size;
  if (follows_density_ && reviewed.size >= kFewestToSize) {
    cell_size = BetterCellSize(population_, reviewed.changes, budget);
  }
  const std::lock_guard alone(population_.gate());
  Grid& grid = population_.grid();
  population_.ids().FreeRetired();
  budget.Spend(grid.tile_count() * kCellsInTile * kCellCost);
  if (cell_size) {
    Begin(Chore::kResize, grid.BeginResize(*cell_size));
  } else {
    grid.FreeEmptyTiles();
  }
  reviewed.tiles = population_.CountTiles();
  ChangePlan([&](Plan& plan) { plan.reviewed = reviewed; });
}

void Upkeep::Begin(Chore chore, std::vector<Tile*> tiles) {
  tiles_ = std::move(tiles);
  next_cell_ = 0;
  ChangePlan([&](Plan& plan) { plan.chore = chore; });
}

// Only upkeep frees tiles, and only between chores, so `tiles_` stays good from slice to slice.
void Upkeep::Continue(absl::Time now, Budget& budget) {
  const bool resizing = plan().chore == Chore::kResize;
  const size_t cells = tiles_.size() * kCellsInTile;
  {
    const std::shared_lock passing(population_.gate());
    while (next_cell_ < cells && !budget.spent()) {
      const Cell& cell = tiles_[next_cell_ / kCellsInTile]->cells[next_cell_ % kCellsInTile];
      budget.Spend(kCellCost);
      if (!resizing) RemoveExpired(cell, now, budget);
      if (!resizing || MoveOut(cell, budget)) ++next_cell_;
    }
  }
  if (next_cell_ < cells) return;

  tiles_ = {};
  tickets_ = {};
  if (resizing) {
    std::unique_ptr<Lattice> emptied;
    const std::lock_guard alone(population_.gate());
    emptied = population_.grid().EndResize();
    ChangePlan([&](Plan& plan) { plan.reviewed.tiles = population_.CountTiles(); });
  } else {
    // However deadlines are spread, looking for them takes a small share of one thread.
    const absl::Duration rest = absl::Milliseconds(5) + absl::Nanoseconds(50 * population_.size());
    ChangePlan([&](Plan& plan) { plan.next_expiry = now + rest; });
  }
  ChangePlan([](Plan& plan) { plan.chore = Chore::kNone; });
}

// Returns whether the cell is now empty.
bool Upkeep::MoveOut(const Cell& cell, Budget& budget) {
  tickets_.clear();
  {
    const std::shared_lock reading(cell.lock());
    // From the end, which leaves no holes to fill.
    for (Slot slot = cell.size(); slot > 0 && tickets_.size() < Population::kMostRows; --slot) {
      tickets_.push_back(population_.ids().TicketOf(cell.key(slot - 1)));
      population_.ids().Prefetch(tickets_.back().hash);
    }
  }
  for (const IdTable::Ticket ticket : tickets_) population_.Rehome(ticket);
  budget.Spend(tickets_.size() * kEntityCost);
  return tickets_.size() < Population::kMostRows;
}

// An entity that moves behind the search is not missed: the put that moved it noted its deadline.
void Upkeep::RemoveExpired(const Cell& cell, absl::Time now, Budget& budget) {
  const double seconds = Population::Seconds(now);
  double earliest = kInfinity;
  tickets_.clear();
  {
    const std::shared_lock reading(cell.lock());
    if (!cell.Has(kDeadlineColumn)) return;
    for (Slot slot = cell.size(); slot-- > 0;) {
      const auto deadline = cell.Get<double>(kDeadlineColumn, slot);
      if (deadline > seconds) {
        earliest = std::min(earliest, deadline);
      } else if (deadline != 0) {
        tickets_.push_back(population_.ids().TicketOf(cell.key(slot)));
      }
    }
    budget.Spend(cell.size() + tickets_.size() * kEntityCost);
  }
  population_.NoteDeadline(earliest);
  for (const IdTable::Ticket ticket : tickets_) population_.Expire(ticket, now);
}

}  // namespace nearfield::server
