#include "server/entities/cell_sizing.h"

#include <algorithm>
#include <cmath>

#include "server/index/grid.h"

namespace nearfield::server {
namespace {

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

// In spacings, a query of width w touches (1 + w/c)² cells of size c, which hold (c + w)² entities.
// The sum of the two costs is least where c³ = kCellCostInEntities × w.
double BestCellSize(double spacing, double query_width) {
  const double width = query_width > 0 ? query_width / spacing : std::sqrt(kUsualEntitiesInQuery);
  const double size = std::clamp(std::cbrt(kCellCostInEntities * width), std::sqrt(kFewestInCell),
                                 std::sqrt(kMostInCell));
  return std::clamp(size * spacing, Grid::kMinCellSize, Grid::kMaxCellSize);
}

}  // namespace

std::optional<double> BetterCellSize(double present, const Spacing& spacing, double query_width) {
  if (present >= BestCellSize(spacing.close, query_width) / kToleranceBelow &&
      present <= BestCellSize(spacing.wide, query_width) * kToleranceAbove) {
    return std::nullopt;
  }
  return BestCellSize(spacing.typical, query_width);
}

}  // namespace nearfield::server
