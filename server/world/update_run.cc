#include "server/world/update_run.h"

#include <algorithm>
#include <shared_mutex>
#include <variant>

namespace nearfield::server {
namespace {

// In the units of Budget.
constexpr size_t kRowCost = 50;

// A writer spends up to this many times its own work on upkeep that cannot wait.
constexpr size_t kHelpFactor = 8;

}  // namespace

void UpdateRun::Advance(absl::Time now, Budget& budget) {
  while (!done() && !budget.spent()) {
    const size_t work = ApplySome(now) * kRowCost;
    budget.Spend(work);
    if (budget.strict()) continue;
    Budget help(work * kHelpFactor);
    world_->upkeep_.Help(now, help);
    if (help.spent()) budget.Spend(work * kHelpFactor);
  }
}

// Returns about how many rows it applied.
size_t UpdateRun::ApplySome(absl::Time now) {
  Population& population = world_->population_;
  const std::shared_lock passing(population.gate());
  size_t applied = 0;
  while (!done() && applied < Population::kMostRows) {
    const Group& group = batch_.groups[group_];
    const size_t size = IdsOf(group).size();
    const RowRange rows = {row_, std::min(size, row_ + Population::kMostRows)};
    std::visit([&](const auto& kind) { population.Apply(kind, rows, now, outcome_); }, group);
    applied += rows.size() + 1;
    row_ = rows.last;
    if (row_ < size) continue;
    ++group_;
    row_ = 0;
  }
  return applied;
}

}  // namespace nearfield::server
