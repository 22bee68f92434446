#include "server/pairs/neighbor_sums.h"

#include <algorithm>

namespace nearfield::server {

void NeighborSums::Add(Row subject, std::span<const Row> neighbors) {
  const EntityTable& table = snapshot_.table();
  counts_[subject] = neighbors.size();
  if (std::ranges::any_of(sums_,
                          [](const Sum& sum) { return sum.power > 0 || !kFields.Has(*sum.of); })) {
    measures_.clear();
    snapshot_.space().Visit([&](const auto& surface) {
      const auto origin = surface.From(surface.Middle(table.position(subject)));
      for (const Row row : neighbors) measures_.push_back(origin.MeasureTo(table.position(row)));
    });
  }
  double* total = values_.data() + subject * sums_.size();
  for (const Sum& sum : sums_) {
    const bool of_field = kFields.Has(*sum.of);
    double so_far = 0;
    for (size_t i = 0; i < neighbors.size(); ++i) {
      if (sum.power > 0 && measures_[i].distance == 0) continue;
      double term = of_field ? table.Real(*sum.of, neighbors[i])
                             : measures_[i].offset[sum.of->index - kDx.index];
      for (int times = 0; times < sum.power; ++times) term /= measures_[i].distance;
      so_far += term;
    }
    *total++ = so_far;
  }
}

}  // namespace nearfield::server
