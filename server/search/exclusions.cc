#include "server/search/exclusions.h"

#include <algorithm>
#include <numeric>

#include "server/limits/checks.h"

namespace nearfield::server {

absl::StatusOr<Exclusions> Exclusions::From(const IdColumn& ids, std::span<const uint32_t> counts,
                                            size_t queries) {
  Exclusions all;
  if (!counts.empty()) {
    NEARFIELD_TRY(CheckLength("excluded_counts", counts.size(), queries));
    all.starts_.push_back(0);
    for (const uint32_t count : counts) all.starts_.push_back(all.starts_.back() + count);
    if (all.starts_.back() != ids.size()) {
      return Invalid("excluded_counts add up to ", all.starts_.back(), ", but excluded has ",
                     ids.size(), " ids");
    }
  }
  Buffer<Row> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  const auto sort = [&](size_t first, size_t last) {
    std::ranges::sort(std::span(order).subspan(first, last - first), {},
                      [&](Row row) { return ids[row]; });
  };
  if (counts.empty()) sort(0, ids.size());
  for (size_t query = 0; query < counts.size(); ++query)
    sort(all.starts_[query], all.starts_[query + 1]);
  for (const Row row : order) all.ids_.Add(ids[row]);
  return all;
}

}  // namespace nearfield::server
