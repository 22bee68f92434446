#include "server/world/cell_sizing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <shared_mutex>
#include <vector>

#include "server/world/searcher.h"

namespace nearfield::server {
namespace {

constexpr uint32_t kNeighbor = 16;
constexpr uint32_t kMostNeighbors = 100;
constexpr size_t kFewestSamples = 5;

// A query costs about as much for each cell that it touches as for this many entities that it
// scans.
constexpr double kCellCostInEntities = 50;
constexpr double kUsualEntitiesInQuery = 40;

// Emptier cells waste memory, and in fuller ones writers would wait for each other.
constexpr double kFewestInCell = 14;
constexpr double kMostInCell = 500;

// The present size stays if it is within these factors of what the middle samples want. Sampling
// noise alone then causes no resize, and nor does a world with crowds of two densities. Cells that
// are too small cost more than those that are too large.
constexpr double kToleranceBelow = 1.1;
constexpr double kToleranceAbove = 1.2;

std::optional<Point> SamplePlace(const Population& population, size_t stripe, uint64_t seed) {
  const std::optional<IdTable::Ticket> ticket = population.ids().Sample(stripe, seed + stripe);
  if (!ticket) return std::nullopt;
  const IdTable::Hold hold(population.ids(), *ticket);
  if (!hold.found()) return std::nullopt;
  return Population::PositionOf(hold).Center();
}

uint32_t CountCoveringBoxes(const EntityTable& nearest) {
  uint32_t count = 0;
  for (size_t row = 0; row < nearest.size() && nearest.distance[row] == 0; ++row) {
    count += nearest.position(row).IsPoint() ? 0 : 1;
  }
  return count;
}

// Around an entity at `place`. `nearest` is scratch space.
std::optional<double> SpacingAt(const Population& population, Point place, Budget& allowance,
                                EntityTable& nearest) {
  const AnswerForm form = {.columns = {.position = true, .distance = true},
                           .order = Order::kDistance};
  Query query = {.shape = Shape::kNearest, .center = place};
  // A box that covers the place may belong far away, so the search looks past it.
  for (uint32_t wanted = kNeighbor + 1; wanted > query.k && wanted <= kMostNeighbors;
       wanted = kNeighbor + CountCoveringBoxes(nearest)) {
    query.k = wanted;
    nearest.Truncate(0);
    Searcher::ForThisThread().Search(population, query, form, std::numeric_limits<size_t>::max(),
                                     allowance, nearest);
  }
  // No cell size can part entities that are on one spot.
  if (nearest.size() < query.k || nearest.distance.back() == 0) return std::nullopt;
  return nearest.distance.back() * std::sqrt(std::numbers::pi / kNeighbor);
}

// In spacings, a query of width w touches (1 + w/c)² cells of size c, which hold (c + w)² entities.
// The sum of the two costs is least where c³ = kCellCostInEntities × w.
double BestCellSize(double spacing, double query_width) {
  const double width = query_width > 0 ? query_width / spacing : std::sqrt(kUsualEntitiesInQuery);
  const double size = std::clamp(std::cbrt(kCellCostInEntities * width), std::sqrt(kFewestInCell),
                                 std::sqrt(kMostInCell));
  return std::clamp(size * spacing, Grid::kMinCellSize, Grid::kMaxCellSize);
}

}  // namespace

std::optional<Spacing> MeasureSpacing(const Population& population, uint64_t seed, Budget& budget) {
  // With cells far too large, each sample scans the whole world. A few will then do.
  Budget allowance(20'000 + 20 * population.size());
  EntityTable nearest;
  std::vector<double> spacings;
  size_t samples = 0;
  for (size_t stripe = 0; stripe < IdTable::kStripes; ++stripe) {
    if (allowance.spent() && samples >= kFewestSamples) break;
    const std::shared_lock passing(population.gate());
    const std::optional<Point> place = SamplePlace(population, stripe, seed * IdTable::kStripes);
    if (!place) continue;
    ++samples;
    const std::optional<double> spacing = SpacingAt(population, *place, allowance, nearest);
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

std::optional<double> BetterCellSize(double present, const Spacing& spacing, double query_width) {
  if (present >= BestCellSize(spacing.close, query_width) / kToleranceBelow &&
      present <= BestCellSize(spacing.wide, query_width) * kToleranceAbove) {
    return std::nullopt;
  }
  return BestCellSize(spacing.typical, query_width);
}

}  // namespace nearfield::server
