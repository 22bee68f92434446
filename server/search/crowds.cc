#include "server/search/crowds.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace nearfield::server {
namespace {

constexpr int kRankingsForATree = 8;

// A thread keeps up to 30 B for each.
constexpr size_t kMostInTrees = size_t{1} << 17;

}  // namespace

const NearestTree* Crowds::TreeOf(const Cell& cell, const std::optional<Stamp>& stamp) {
  if (stamp != stamp_) Forget();
  stamp_ = stamp;
  const auto found = crowds_.find(&cell);
  return found != crowds_.end() && found->second.tree ? &*found->second.tree : nullptr;
}

void Crowds::NoteRanked(const Cell& cell, const Space& space,
                        absl::FunctionRef<bool(Key, Key)> less) {
  if (!stamp_ || cell.size() > kMostInTrees) return;
  if (++crowds_[&cell].times_ranked != kRankingsForATree) return;
  if (entities_in_trees_ + cell.size() > kMostInTrees) Forget();
  entities_in_trees_ += cell.size();
  std::vector<Slot> slots(cell.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::ranges::sort(slots, less, [&](Slot slot) { return cell.key(slot); });
  crowds_[&cell].tree.emplace(
      slots, [&](Slot slot) { return cell.position(slot); }, space);
}

void Crowds::Forget() {
  crowds_.clear();
  entities_in_trees_ = 0;
}

}  // namespace nearfield::server
