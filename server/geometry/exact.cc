#include "server/geometry/exact.h"

#include <gmpxx.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace nearfield::server {
namespace {

using Rational = mpq_class;

// Between two fractions of a moving point's way, its squared distance from something at t is
// floor + steepness × (t - vertex)².
template <typename Number>
struct Stretch {
  Number from, to;
  Number floor, steepness, vertex;

  Number Nearest() const { return std::clamp(vertex, from, to); }
  Number Least() const {
    const Number off = Nearest() - vertex;
    return floor + steepness * off * off;
  }
};

template <typename Number>
const Stretch<Number>& NearestOf(std::span<const Stretch<Number>> stretches) {
  return *std::ranges::min_element(stretches, {}, &Stretch<Number>::Least);
}

// The few stretches of a way past a box.
template <typename Number>
class Approach {
 public:
  Approach(const Point& from, const Point& to, const Box& box) {
    // Where the point passes the plane of a face.
    std::array<Number, 8> cuts;
    size_t count = 0;
    cuts[count++] = 0;
    for (int axis = 0; axis < 3; ++axis) {
      way_[axis] = Number(to[axis]) - Number(from[axis]);
      low_[axis] = Number(box.min[axis]) - Number(from[axis]);
      high_[axis] = Number(box.max[axis]) - Number(from[axis]);
      if (std::is_same_v<Number, double> && std::abs(to[axis] - from[axis]) < 1e-150)
        way_[axis] = 0;
      if (way_[axis] == 0 || low_[axis] == high_[axis]) continue;
      for (const Number& face : {low_[axis], high_[axis]}) {
        cuts[count] = face / way_[axis];
        if (!(cuts[count] > 0 && cuts[count] < 1)) continue;
        for (size_t i = count++; cuts[i] < cuts[i - 1]; --i) std::swap(cuts[i], cuts[i - 1]);
      }
    }
    cuts[count] = 1;
    for (; size_ < count; ++size_) stretches_[size_] = StretchOf(cuts[size_], cuts[size_ + 1]);
  }

  std::span<const Stretch<Number>> stretches() const { return {stretches_.data(), size_}; }

 private:
  Stretch<Number> StretchOf(const Number& from, const Number& to) const {
    const Number middle = (from + to) / 2;
    // On each axis, the face that the point is beyond, if any.
    std::array<const Number*, 3> faces = {};
    Stretch<Number> stretch = {from, to, 0, 0, 0};
    for (int axis = 0; axis < 3; ++axis) {
      const Number place = middle * way_[axis];
      if (place > low_[axis] && place < high_[axis]) continue;
      faces[axis] = place <= low_[axis] ? &low_[axis] : &high_[axis];
      stretch.steepness += way_[axis] * way_[axis];
      stretch.vertex += way_[axis] * *faces[axis];
    }
    if (stretch.steepness != 0) stretch.vertex /= stretch.steepness;
    for (int axis = 0; axis < 3; ++axis) {
      if (faces[axis] == nullptr) continue;
      const Number gap = *faces[axis] - stretch.vertex * way_[axis];
      stretch.floor += gap * gap;
    }
    return stretch;
  }

  std::array<Number, 3> way_, low_, high_;
  std::array<Stretch<Number>, 7> stretches_;
  size_t size_ = 0;
};

bool ExactlyReaches(const Point& from, const Point& to, double radius, const Shape& entity) {
  const Rational reach = Rational(radius) + Rational(entity.radius);
  return NearestOf(Approach<Rational>(from, to, entity).stretches()).Least() <= reach * reach;
}

// Of a segment that crosses the box.
double FractionAtEntry(const Point& from, const Point& to, const Box& box) {
  double fraction = 0;
  const Point gap = box.WayFrom(from);
  for (int axis = 0; axis < 3; ++axis) {
    if (gap[axis] != 0) fraction = std::max(fraction, gap[axis] / (to[axis] - from[axis]));
  }
  return std::min(fraction, 1.0);
}

Box BoundsOf(const Point& a, const Point& b) { return Box::At(a).Including(b); }

}  // namespace

int ExactSide(const Point& from, const Point& to, const Point& point) {
  // Lines along an axis are common, and need no rational numbers.
  const auto order = [](double a, double b) { return int{a > b} - int{a < b}; };
  const int left = order(to.x, from.x) * order(point.y, from.y);
  const int right = order(to.y, from.y) * order(point.x, from.x);
  if (left == 0 || left != right) return order(left, right);
  const auto minus = [](double a, double b) -> Rational { return Rational(a) - Rational(b); };
  return sgn(minus(to.x, from.x) * minus(point.y, from.y) -
             minus(to.y, from.y) * minus(point.x, from.x));
}

// Seen along each axis in turn, the line must pass between two opposite corners.
bool Crosses(const Point& from, const Point& to, const Box& box) {
  if (!BoundsOf(from, to).Touches(box)) return false;
  for (int u = 0; u < 3; ++u) {
    const int v = (u + 1) % 3;
    if (from[u] == to[u] || from[v] == to[v]) continue;
    const bool rises = (from[u] < to[u]) == (from[v] < to[v]);
    const auto side = [&](double along, double up) {
      return Side({from[u], from[v]}, {to[u], to[v]}, {along, up});
    };
    if (side(box.min[u], rises ? box.max[v] : box.min[v]) *
            side(box.max[u], rises ? box.min[v] : box.max[v]) >
        0)
      return false;
  }
  return true;
}

bool Crosses(const Point& from, const Point& to, const Point& other_from, const Point& other_to) {
  return BoundsOf(from, to).Touches(BoundsOf(other_from, other_to)) &&
         Side(from, to, other_from) * Side(from, to, other_to) <= 0 &&
         Side(other_from, other_to, from) * Side(other_from, other_to, to) <= 0;
}

std::optional<double> FirstFraction(const Point& from, const Point& to, double radius,
                                    const Shape& entity) {
  const double reach = radius + entity.radius;
  if (reach == 0)
    return Crosses(from, to, entity) ? std::optional(FractionAtEntry(from, to, entity))
                                     : std::nullopt;

  const auto first_among =
      [&](std::span<const Stretch<double>> stretches) -> std::optional<double> {
    const Stretch<double>& nearest = NearestOf(stretches);
    const double miss = std::sqrt(nearest.Least()) - reach;
    const double doubt =
        16 * kRoundingMargin * (entity.MovedBy(from * -1).LargestPart() + reach) + 1e-149;
    if (miss > doubt || (miss > -doubt && !ExactlyReaches(from, to, radius, entity)))
      return std::nullopt;

    if (entity.WayFrom(from).Length() <= reach) return 0;
    for (const auto& stretch : stretches) {
      if (stretch.Least() > reach * reach) continue;
      if (stretch.steepness == 0) return stretch.from;
      const double before = std::sqrt((reach * reach - stretch.floor) / stretch.steepness);
      return std::clamp(stretch.vertex - before, stretch.from, stretch.to);
    }
    return nearest.Nearest();
  };
  const Point way = to - from;
  if (!entity.IsPoint() || way.LargestPart() < 1e-100)
    return first_among(Approach<double>(from, to, entity).stretches());
  // The way to a point is all one parabola.
  const Point gap = entity.min - from;
  const double vertex = way.Dot(gap) / way.SquaredLength();
  const Stretch<double> whole = {0, 1, (gap - way * vertex).SquaredLength(), way.SquaredLength(),
                                 vertex};
  return first_among({&whole, 1});
}

}  // namespace nearfield::server
