#include "server/entities/scales.h"

#include <algorithm>
#include <cmath>

#include "server/index/nearest.h"

namespace nearfield::server {
namespace {

constexpr size_t kQueriesPerEntityToFollow = 8;
constexpr size_t kFewestQueriesToFollow = 10'000;

// In spacings. Wider queries than this, infinite ones among them, all want the largest cells.
constexpr double kWidest = 1000;

double WidthOf(const Range& range, double spacing, const Space& space) {
  if (const auto* nearest = std::get_if<Nearest>(&range)) {
    return 2 * NearestRadius(nearest->k, nearest->radius, spacing, space).value();
  }
  // Its cells are a line, whatever its length.
  if (const auto* segment = std::get_if<Segment>(&range)) return 2 * segment->radius;
  const Point size = VisitIn(space, range, [](const auto& typed, const auto& surface) {
    return typed.Bounds(surface).Size();
  });
  return space.grid_axes() == 2 ? (size.x + size.y) / 2 : (size.x + size.y + size.z) / 3;
}

}  // namespace

void Scales::Note(const Range& range, size_t count, size_t entities) {
  if (count == 0) return;
  const double unit = spacing();
  // Not std::clamp, which would let through the NaN of a box from infinity to infinity.
  const double width = std::fmin(std::fmax(WidthOf(range, unit, space_), unit), kWidest * unit);
  const size_t remembered = std::min(noted_.fetch_add(count, std::memory_order_relaxed),
                                     kQueriesPerEntityToFollow * entities + kFewestQueriesToFollow);
  const double share = static_cast<double>(count) / static_cast<double>(remembered + count);
  const double mean = query_width();
  query_width_.store(mean == 0 ? width : mean * std::pow(width / mean, share),
                     std::memory_order_relaxed);
}

}  // namespace nearfield::server
