#include "server/world/cell_sizing.h"

#include <algorithm>
#include <limits>
#include <shared_mutex>
#include <vector>

#include "server/world/searcher.h"

namespace nearfield::server {
namespace {

// A square three times as wide as the distance to the 16th neighbor holds 144 / pi entities. Scans
// are so cheap beside locks and cache misses that smaller cells measure slower.
constexpr uint32_t kNeighbor = 16;
constexpr double kWidthInDistances = 3;

// The present size stays if it is within this factor of the middle samples. Sampling noise alone
// then causes no resize, and nor does a world with crowds of two densities.
constexpr double kTolerance = 1.2;

constexpr size_t kFewestSamples = 5;

std::optional<Point> SamplePlace(const Population& population, size_t stripe, uint64_t seed) {
  const std::optional<IdTable::Ticket> ticket = population.ids().Sample(stripe, seed + stripe);
  if (!ticket) return std::nullopt;
  const IdTable::Hold hold(population.ids(), *ticket);
  if (!hold.found()) return std::nullopt;
  return Population::PositionOf(hold).Center();
}

}  // namespace

std::optional<double> BetterCellSize(const Population& population, uint64_t seed, Budget& budget) {
  // With cells far too large, each sample scans the whole world. A few will then do.
  Budget allowance(2'000'000 + 50 * population.size());
  const AnswerForm form = {.columns = {.distance = true}, .order = Order::kDistance};
  EntityTable nearest;
  std::vector<double> sizes;
  size_t samples = 0;
  double present = 0;
  for (size_t stripe = 0; stripe < IdTable::kStripes; ++stripe) {
    if (allowance.spent() && samples >= kFewestSamples) break;
    const std::shared_lock passing(population.gate());
    present = population.grid().cell_size();
    const std::optional<Point> place = SamplePlace(population, stripe, seed * IdTable::kStripes);
    if (!place) continue;
    ++samples;
    nearest.Truncate(0);
    const Query query = {.shape = Shape::kNearest, .center = *place, .k = kNeighbor + 1};
    Searcher::ForThisThread().Search(population, query, form, std::numeric_limits<size_t>::max(),
                                     allowance, nearest);
    // No cell size can part entities that are on one spot.
    if (nearest.size() > kNeighbor && nearest.distance.back() > 0) {
      sizes.push_back(std::clamp(kWidthInDistances * nearest.distance.back(), Grid::kMinCellSize,
                                 Grid::kMaxCellSize));
    }
  }
  budget.Spend(samples * 2000);
  if (sizes.size() < kFewestSamples) return std::nullopt;

  std::sort(sizes.begin(), sizes.end());
  const auto percentile = [&](size_t percent) { return sizes[sizes.size() * percent / 100]; };
  if (present >= percentile(30) / kTolerance && present <= percentile(70) * kTolerance) {
    return std::nullopt;
  }
  return percentile(50);
}

}  // namespace nearfield::server
