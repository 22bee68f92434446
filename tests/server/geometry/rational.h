// Plain geometry in rational numbers, which shares no code or method with the server's.

#pragma once

#include <gmpxx.h>

#include <array>
#include <utility>
#include <vector>

#include "server/geometry/shape.h"
#include "tests/server/world/entity.h"

namespace nearfield::server::rational {

using Number = mpq_class;
using Vector = std::array<Number, 3>;
using Edge = std::pair<Vector, Vector>;

Vector Exactly(Point point);
Vector Sum(const Vector& a, const Vector& b);
Vector Along(const Edge& edge, const Number& fraction);

// A box, or if it has edges, what is inside an odd number of them.
struct Figure {
  static Figure Of(const Box& box, const Rings& rings, const Vector& shift);

  Vector min;
  Vector max;
  std::vector<Edge> edges;
};

// Of the least distance. A figure with edges is measured in x and y alone.
Number SquaredGap(const Edge& segment, const Figure& figure);
Number SquaredGap(const Figure& a, const Figure& b);

}  // namespace nearfield::server::rational
