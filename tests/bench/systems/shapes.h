// The entities and ranges that peers work with. Each kind of entity names the range that is asked
// about it.
//
//   const Window window(Window::CenterAt(centers, row), reach);
//   if (window.Holds(PointEntity::At(columns, other))) Found(other);

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "tests/bench/systems/system.h"

namespace nearfield::bench {

// The half side of a box around a circle. The margin keeps rounding from cutting off its edge.
inline double HalfSideAround(double radius) { return radius * (1 + 1e-9); }

struct Spot {
  double x;
  double y;
};

// One query's range in a plane. A square has no limit on distance, and a circle has a square around
// it.
struct Window {
  static Spot CenterAt(const Columns& centers, size_t row) {
    return {centers.x[row], centers.y[row]};
  }

  Window(Spot middle, Reach reach) : center(middle), round(reach.shape == Shape::kCircle) {
    const double half_side = round ? HalfSideAround(reach.radius) : reach.radius;
    min = {center.x - half_side, center.y - half_side};
    max = {center.x + half_side, center.y + half_side};
    squared_limit = round ? reach.squared_limit : std::numeric_limits<double>::infinity();
  }

  bool WithinLimit(const auto& entity) const {
    const Spot nearest = entity.NearestTo(center);
    const double dx = nearest.x - center.x;
    const double dy = nearest.y - center.y;
    return dx * dx + dy * dy <= squared_limit;
  }

  bool WithinSquare(const auto& entity) const {
    const Spot nearest = entity.NearestTo(center);
    return nearest.x >= min.x && nearest.x <= max.x && nearest.y >= min.y && nearest.y <= max.y;
  }

  bool Holds(const auto& entity) const {
    return round ? WithinLimit(entity) : WithinSquare(entity);
  }

  Spot center;
  bool round;
  Spot min, max;
  double squared_limit;
};

struct PointEntity {
  static constexpr int kAxes = 2;
  using Range = Window;

  static PointEntity At(const Columns& columns, size_t row) {
    return {columns.x[row], columns.y[row], columns.ids[row]};
  }

  Spot Middle() const { return {x, y}; }
  double Along(size_t axis) const { return axis == 0 ? x : y; }
  Spot NearestTo(Spot /*center*/) const { return {x, y}; }

  double x, y;
  uint64_t id;
};

struct BoxEntity {
  using Range = Window;

  static BoxEntity At(const Columns& columns, size_t row) {
    return {columns.x[row], columns.y[row], columns.max_x[row], columns.max_y[row],
            columns.ids[row]};
  }

  Spot Middle() const { return {(x + max_x) / 2, (y + max_y) / 2}; }
  Spot NearestTo(Spot center) const {
    return {std::clamp(center.x, x, max_x), std::clamp(center.y, y, max_y)};
  }

  double x, y, max_x, max_y;
  uint64_t id;
};

using Spot3d = std::array<double, 3>;

// One query's range in a volume, with a cube around it.
struct Sphere {
  static Spot3d CenterAt(const Columns& centers, size_t row) {
    return {centers.x[row], centers.y[row], centers.z[row]};
  }

  Sphere(const Spot3d& middle, Reach reach) : center(middle), squared_limit(reach.squared_limit) {
    for (size_t axis = 0; axis < center.size(); ++axis) {
      min[axis] = center[axis] - HalfSideAround(reach.radius);
      max[axis] = center[axis] + HalfSideAround(reach.radius);
    }
  }

  bool WithinLimit(const auto& entity) const {
    const double dx = entity.spot[0] - center[0];
    const double dy = entity.spot[1] - center[1];
    const double dz = entity.spot[2] - center[2];
    return dx * dx + dy * dy + dz * dz <= squared_limit;
  }

  bool Holds(const auto& entity) const { return WithinLimit(entity); }

  Spot3d center;
  Spot3d min, max;
  double squared_limit;
};

struct Point3dEntity {
  static constexpr int kAxes = 3;
  using Range = Sphere;

  static Point3dEntity At(const Columns& columns, size_t row) {
    return {Sphere::CenterAt(columns, row), columns.ids[row]};
  }

  const Spot3d& Middle() const { return spot; }
  double Along(size_t axis) const { return spot[axis]; }

  Spot3d spot;
  uint64_t id;
};

}  // namespace nearfield::bench
