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

// The Earth's surface cuts its cells at a slant, so they hold as much as squares of a side this
// many times shorter. A query also touches about as many cells again above and below the surface.
constexpr double kEarthSlant = 1.225;
constexpr double kEarthCellCostInEntities = 2 * kCellCostInEntities;

// In spacings, and in d dimensions, a query of width w touches (1 + w/c)^d cells of size c, which
// hold (c + w)^d entities. The sum of the two costs is least where c^(d+1) = kCellCostInEntities ×
// w.
double BestCellSize(double spacing, double query_width, const Space& space) {
  const double width =
      query_width > 0 ? query_width / spacing : space.SideOf(kUsualEntitiesInQuery);
  const bool on_earth = space.kind() == SpaceKind::kEarth;
  const double cell_cost = on_earth ? kEarthCellCostInEntities : kCellCostInEntities;
  const double size = std::clamp(std::pow(cell_cost * width, 1.0 / (space.dimensions() + 1)),
                                 space.SideOf(kFewestInCell), space.SideOf(kMostInCell));
  return std::clamp(size * spacing * (on_earth ? kEarthSlant : 1), Grid::kMinCellSize,
                    Grid::kMaxCellSize);
}

}  // namespace

std::optional<double> BetterCellSize(double present, const Spacing& spacing, double query_width,
                                     const Space& space) {
  if (present >= BestCellSize(spacing.close, query_width, space) / kToleranceBelow &&
      present <= BestCellSize(spacing.wide, query_width, space) * kToleranceAbove) {
    return std::nullopt;
  }
  return BestCellSize(spacing.typical, query_width, space);
}

}  // namespace nearfield::server
