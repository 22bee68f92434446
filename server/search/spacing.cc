#include "server/search/spacing.h"

#include <algorithm>
#include <limits>
#include <shared_mutex>
#include <vector>

#include "server/search/searcher.h"

namespace nearfield::server {
namespace {

constexpr uint32_t kNeighbor = 16;
constexpr uint32_t kMostNeighbors = 100;
constexpr size_t kFewestSamples = 5;

std::optional<Point> SamplePlace(const Population& population, size_t stripe, uint64_t seed) {
  const std::optional<IdTable::Handle> handle = population.ids().Sample(stripe, seed + stripe);
  if (!handle) return std::nullopt;
  const IdTable::Hold hold(population.ids(), *handle);
  if (!hold.found()) return std::nullopt;
  return population.space().Middle(Population::PositionOf(hold));
}

uint32_t CountCovering(const EntityTable& nearest) {
  uint32_t count = 0;
  for (size_t row = 0; row < nearest.size() && nearest.Real(kDistanceColumn, row) == 0; ++row) {
    const Shape entity = nearest.position(row);
    count += entity.IsPoint() && entity.radius == 0 ? 0 : 1;
  }
  return count;
}

// Around an entity at `place`. `nearest` is scratch space.
std::optional<double> SpacingAt(const Population& population, Point place, WorkBudget& quota,
                                EntityTable& nearest) {
  const AnswerForm form = {.columns = {.position = true, .distance = true},
                           .order = Order::kDistance};
  Nearest range = {{place, kInfinity}};
  // A box or ball that covers the place may belong far away, so the search looks past it.
  for (uint32_t wanted = kNeighbor + 1; wanted > range.k && wanted <= kMostNeighbors;
       wanted = kNeighbor + CountCovering(nearest)) {
    range.k = wanted;
    nearest.Truncate(0);
    Searcher::ForThisThread().Search(population, {range}, form, std::numeric_limits<size_t>::max(),
                                     quota, nearest);
  }
  if (nearest.size() < range.k) return std::nullopt;
  const double furthest = nearest.Real(kDistanceColumn, nearest.size() - 1);
  // No cell size can part entities that are on one spot.
  if (furthest == 0) return std::nullopt;
  return furthest / population.space().RadiusOf(kNeighbor);
}

}  // namespace

std::optional<Spacing> MeasureSpacing(const Population& population, uint64_t seed,
                                      WorkBudget& budget) {
  // With cells far too large, each sample scans the whole world. A few will then do.
  WorkBudget quota(20'000 + 20 * population.size());
  EntityTable nearest;
  std::vector<double> spacings;
  size_t samples = 0;
  for (size_t stripe = 0; stripe < IdTable::kStripes; ++stripe) {
    if (quota.spent() && samples >= kFewestSamples) break;
    const std::shared_lock passing(population.gate());
    const std::optional<Point> place = SamplePlace(population, stripe, seed * IdTable::kStripes);
    if (!place) continue;
    ++samples;
    const std::optional<double> spacing = SpacingAt(population, *place, quota, nearest);
    if (!spacing) continue;
    spacings.push_back(*spacing);
    // The searches start from the world's spacing, and waste time while it is far too wide.
    if (spacings.size() == kFewestSamples) {
      population.scales().set_spacing(std::ranges::max(spacings));
    }
  }
  budget.Spend(samples * 2000);
  if (spacings.size() < kFewestSamples) return std::nullopt;

  std::sort(spacings.begin(), spacings.end());
  const auto percentile = [&](size_t percent) { return spacings[spacings.size() * percent / 100]; };
  return Spacing{percentile(30), percentile(50), percentile(70)};
}

}  // namespace nearfield::server
