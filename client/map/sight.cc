#include "client/map/sight.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>
#include <utility>

namespace nearfield::map {
namespace {

constexpr double kEarthRadius = 6'371'008.8;
constexpr double kRadiansInDegree = std::numbers::pi / 180;
constexpr int kDegreesRound = 360;

constexpr std::array kLowColumns = {&Entities::x, &Entities::y, &Entities::z};
constexpr std::array kHighColumns = {&Entities::max_x, &Entities::max_y, &Entities::max_z};

// A row's span with its radius, which on the Earth is in metres.
Span BoundsOf(const Entities& entities, size_t row, size_t axis, const WorldSettings& world) {
  const Span span = Coordinates(entities, axis)[row];
  double reach = entities.radius.empty() ? 0 : entities.radius[row];
  if (world.space == Space::kEarth && reach > 0) {
    const double angle = reach / kEarthRadius;
    const double latitude = std::abs(entities.y[row]) * kRadiansInDegree;
    reach = std::min(angle / kRadiansInDegree, 180.0);
    if (axis == 0) {
      reach = latitude + angle >= std::numbers::pi / 2
                  ? 180
                  : std::asin(std::sin(angle) / std::cos(latitude)) / kRadiansInDegree;
    }
  }
  return {span.low - reach, span.high + reach};
}

// Where to cut the Earth open: at the antimeridian, unless a much wider stretch is empty elsewhere.
double WestEdgeOf(const std::vector<Span>& longitudes) {
  std::array<bool, kDegreesRound> taken{};
  for (const auto& [low, high] : longitudes) {
    for (int degree = std::floor(low); degree <= high; ++degree) {
      taken[(degree + 180 + kDegreesRound) % kDegreesRound] = true;
    }
  }
  const int first = std::ranges::find(taken, true) - taken.begin();
  int widest = first + (std::find(taken.rbegin(), taken.rend(), true) - taken.rbegin()) + 90;
  double edge = -std::numeric_limits<double>::infinity();
  for (int degree = first, empty = 0; degree < kDegreesRound; ++degree) {
    if (taken[degree] && empty > widest) {
      widest = empty;
      edge = degree - 180;
    }
    empty = taken[degree] ? 0 : empty + 1;
  }
  return edge;
}

double NthLeast(std::vector<Span>& spans, size_t n, double Span::*end) {
  std::ranges::nth_element(spans, spans.begin() + n, {}, end);
  return spans[n].*end;
}

}  // namespace

size_t AxesOf(const WorldSettings& world) { return world.space == Space::kVolume ? 3 : 2; }

double PeriodOf(const WorldSettings& world, size_t axis) {
  if (world.space == Space::kEarth) return axis == 0 ? kDegreesRound : 0;
  const bool wraps = world.wrap || world.wrap_axes.find("xyz"[axis]) != std::string::npos;
  return wraps && world.bounds && axis < AxesOf(world) ? SpansOf(*world.bounds)[axis].length() : 0;
}

Box BoxOf(Spans spans, const WorldSettings& world) {
  auto& [x, y, z] = spans;
  if (world.space == Space::kEarth) {
    x = x.length() >= kDegreesRound
            ? Span{-180, 180}
            : Span{std::remainder(x.low, kDegreesRound), std::remainder(x.high, kDegreesRound)};
    y = {std::clamp(y.low, -90.0, 90.0), std::clamp(y.high, -90.0, 90.0)};
  }
  if (world.space != Space::kVolume) return {{x.low, y.low}, {x.high, y.high}};
  return {{x.low, y.low, z.low}, {x.high, y.high, z.high}};
}

Spans SpansOf(const Box& box) {
  const auto& [min, max] = box;
  return {{{min.x, max.x}, {min.y, max.y}, {min.z.value_or(0), max.z.value_or(0)}}};
}

double GapBetween(Span span, Span other, double period) {
  const double lengths = span.length() + other.length();
  if (period == 0) return std::max({span.low - other.high, other.low - span.high, 0.0});
  if (lengths >= period) return 0;
  const double apart = std::abs(std::remainder(span.middle() - other.middle(), period));
  return std::max(apart - lengths / 2, 0.0);
}

Coordinates::Coordinates(const Entities& entities, size_t axis)
    : low_(entities.*kLowColumns[axis]), high_(entities.*kHighColumns[axis]) {}

std::vector<uint32_t> RowsIn(const Spans& spans, const Entities& entities,
                             const WorldSettings& world) {
  std::vector<uint32_t> rows(entities.size());
  std::iota(rows.begin(), rows.end(), 0);
  for (size_t axis = 0; axis < AxesOf(world); ++axis) {
    const double period = PeriodOf(world, axis);
    std::erase_if(rows, [&](uint32_t row) {
      return GapBetween(BoundsOf(entities, row, axis, world), spans[axis], period) > 0;
    });
  }
  return rows;
}

Spans ExtentOf(const Entities& entities, const WorldSettings& world, double share_left_out) {
  const size_t first = entities.size() * share_left_out;
  const size_t last = entities.size() - 1 - first;
  Spans extent;
  std::vector<Span> spans(entities.size());
  for (size_t axis = 0; axis < AxesOf(world); ++axis) {
    for (size_t row = 0; row < spans.size(); ++row) {
      spans[row] = BoundsOf(entities, row, axis, world);
    }
    if (world.space == Space::kEarth && axis == 0) {
      const double edge = WestEdgeOf(spans);
      for (Span& span : spans) {
        if (span.low < edge) span = {span.low + kDegreesRound, span.high + kDegreesRound};
      }
    }
    extent[axis] = {NthLeast(spans, first, &Span::low), NthLeast(spans, last, &Span::high)};
  }
  return extent;
}

}  // namespace nearfield::map
