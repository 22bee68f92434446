#include "server/world/cell_sizing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "server/world/searcher.h"

namespace nearfield::server {
namespace {

constexpr uint32_t kNeighbor = 16;
constexpr size_t kFewestSamples = 5;

// A query costs about as much for each cell that it touches as for this many entities that it
// scans.
constexpr double kCellCostInEntities = 50;
constexpr double kUsualEntitiesInQuery = 40;

// Emptier cells waste memory, and in fuller ones writers would wait for each other.
constexpr double kFewestInCell = 14;
constexpr double kMostInCell = 500;

// The present size stays if it is within this factor of what the middle samples want. Sampling
// noise alone then causes no resize, and nor does a world with crowds of two densities.
constexpr double kTolerance = 1.2;

std::optional<Point> SamplePlace(const Population& population, size_t stripe, uint64_t seed) {
  const std::optional<IdTable::Ticket> ticket = population.ids().Sample(stripe, seed + stripe);
  if (!ticket) return std::nullopt;
  const IdTable::Hold hold(population.ids(), *ticket);
  if (!hold.found()) return std::nullopt;
  return Population::PositionOf(hold).Center();
}

// From the distances of some entities to their kNeighbor-th nearest.
std::optional<Spacing> SpacingOf(std::vector<double> reaches) {
  // No cell size can part entities that are on one spot.
  std::erase(reaches, 0);
  if (reaches.size() < kFewestSamples) return std::nullopt;
  std::ranges::sort(reaches);
  const auto percentile = [&](size_t percent) {
    return reaches[reaches.size() * percent / 100] * std::sqrt(std::numbers::pi / kNeighbor);
  };
  return Spacing{percentile(30), percentile(50), percentile(70)};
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
  const AnswerForm form = {.columns = {.distance = true}, .order = Order::kDistance};
  EntityTable nearest;
  std::vector<double> reaches;
  size_t samples = 0;
  for (size_t stripe = 0; stripe < IdTable::kStripes; ++stripe) {
    if (allowance.spent() && samples >= kFewestSamples) break;
    const std::shared_lock passing(population.gate());
    const std::optional<Point> place = SamplePlace(population, stripe, seed * IdTable::kStripes);
    if (!place) continue;
    ++samples;
    nearest.Truncate(0);
    const Query query = {.shape = Shape::kNearest, .center = *place, .k = kNeighbor + 1};
    Searcher::ForThisThread().Search(population, query, form, std::numeric_limits<size_t>::max(),
                                     allowance, nearest);
    if (nearest.size() > kNeighbor) reaches.push_back(nearest.distance.back());
  }
  budget.Spend(samples * 2000);
  return SpacingOf(std::move(reaches));
}

std::optional<Spacing> ForeseeSpacing(const Put& put) {
  constexpr size_t kPlaces = 2048;
  constexpr size_t kPlacesPerSample = 64;
  const size_t rows = put.ids.size();
  std::vector<Point> places;
  // Rows may come in any order, so none is picked by a rule that could fall in step with it.
  for (uint64_t pick = 0; pick < kPlaces; ++pick) {
    const size_t row = pick * rows / kPlaces + IdTable::Hash({pick}) % (rows / kPlaces + 1);
    places.push_back(put.position(std::min(row, rows - 1)).Center());
  }
  std::vector<double> reaches;
  std::vector<double> squares(kPlaces);
  for (size_t sample = 0; sample < kPlaces; sample += kPlacesPerSample) {
    std::ranges::transform(places, squares.begin(), [center = places[sample]](Point place) {
      return Point{place.x - center.x, place.y - center.y}.SquaredLength();
    });
    std::ranges::partial_sort(squares, squares.begin() + kNeighbor + 1);
    reaches.push_back(std::sqrt(squares[kNeighbor] * kPlaces / static_cast<double>(rows)));
  }
  return SpacingOf(std::move(reaches));
}

std::optional<double> BetterCellSize(double present, const Spacing& spacing, double query_width) {
  if (present >= BestCellSize(spacing.close, query_width) / kTolerance &&
      present <= BestCellSize(spacing.wide, query_width) * kTolerance) {
    return std::nullopt;
  }
  return BestCellSize(spacing.typical, query_width);
}

}  // namespace nearfield::server
