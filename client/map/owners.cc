#include "client/map/owners.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/time/clock.h"

namespace nearfield::map {
namespace {

// Finding owners takes at most about one part in this many of the time.
constexpr int kRestFactor = 10;
constexpr TagFilter kNobody = {.all_tags = 1, .no_tags = 1};

absl::StatusOr<Owners> FindOwners(const World& world, const WorldInfo& info) {
  std::vector<WriterInfo> writers = info.writers;
  std::erase_if(writers, [](const WriterInfo& writer) { return writer.owned == 0; });
  std::ranges::stable_sort(writers, std::greater(), &WriterInfo::owned);

  Owners owners;
  owners.complete =
      writers.size() <= Owners::kMostNames && info.writers.size() == info.writer_count;
  writers.resize(std::min(writers.size(), Owners::kMostNames));
  for (const WriterInfo& writer : writers) {
    const absl::StatusOr<Neighborhoods> owned = world.Neighbors(
        {.radius = 0, .neighbor_filter = kNobody, .order = Order::kNone, .owner = writer.name});
    if (!owned.ok()) return owned.status();
    owners.indexes.reserve(owners.indexes.size() + owned->size());
    for (const Neighborhood one : *owned) owners.indexes[one.subject().id()] = owners.names.size();
    owners.names.push_back(writer.name);
  }
  return owners;
}

}  // namespace

size_t Owners::IndexOf(const Id& id) const {
  const auto found = indexes.find(id);
  return found == indexes.end() ? names.size() : found->second;
}

absl::StatusOr<std::shared_ptr<const Owners>> OwnerCache::Of(const World& world,
                                                             const WorldInfo& info) {
  const absl::Time start = absl::Now();
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(worlds_, [&](const auto& entry) { return entry.second.expiry < start; });
    const auto found = worlds_.find(info.name);
    if (found != worlds_.end() && found->second.incarnation == info.incarnation) {
      return found->second.owners;
    }
  }
  absl::StatusOr<Owners> found = FindOwners(world, info);
  if (!found.ok()) return found.status();
  const auto owners = std::make_shared<const Owners>(*std::move(found));
  const std::lock_guard lock(mutex_);
  worlds_[info.name] = {info.incarnation, start + kRestFactor * (absl::Now() - start), owners};
  return owners;
}

}  // namespace nearfield::map
