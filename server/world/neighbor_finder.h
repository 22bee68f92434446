// Finds the neighbors of a few subjects that lie close together. What they can reach is gathered
// into one block, and each is tested against that: a single run of SIMD compares, with no cells to
// look up.
//
// Not thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "server/index/cover.h"
#include "server/index/grid.h"
#include "server/index/nearest.h"
#include "server/index/space.h"
#include "server/world/budget.h"
#include "server/world/entity_table.h"
#include "server/world/queries.h"

namespace nearfield::server {

struct Subject {
  Row row;
  Point center;
  bool is_candidate;  // It is in the grid, and must not find itself.
};

class NeighborFinder {
 public:
  struct Rule {
    double radius = kInfinity;
    uint32_t k = 0;  // 0 keeps all.
    Order order = Order::kNone;
  };

  // `neighbors` is valid only during the call.
  using Report = absl::FunctionRef<void(Row subject, std::span<const Row> neighbors)>;

  // `grid` holds `candidates` entities, keyed by row. With a `k` or an order, rows are in id order.
  NeighborFinder(const Grid& grid, size_t candidates, const Space& space, const Rule& rule);

  // Reports each of `subjects`, and leaves that empty.
  void Find(Buffer<Subject>& subjects, Budget& budget, Report report);

 private:
  void FindWithin(std::span<const Subject> subjects, Report report);
  void SortHits(Cells cells);
  void Gather(std::span<const Subject> subjects, double radius, Budget& budget);
  std::span<const Row> Within(const Subject& subject, double radius);
  std::span<const Row> Nearest(const Subject& subject, double radius);

  const Grid& grid_;
  const size_t candidates_;
  const Space& space_;
  const Rule rule_;

  Cover cover_;
  Cell point_block_;
  Cell box_block_;
  Cell part_;
  const Cell* block_ = nullptr;  // One of the three above.
  std::array<Buffer<Subject>, 4> quarters_;
  NearestChooser chooser_;
  Buffer<Hit> hits_;
  Buffer<uint64_t> scratch_;
  Buffer<Row> neighbors_;
};

}  // namespace nearfield::server
