#include "server/world/row_order.h"

#include <algorithm>
#include <numeric>

#include "hwy/contrib/sort/vqsort.h"

namespace nearfield::server {
namespace {

const hwy::Sorter& ThisThreadsSorter() {
  thread_local const hwy::Sorter sorter;
  return sorter;
}

template <typename Less>
void OrderBy(size_t count, Buffer<Row>& rows, Less less) {
  rows.resize(count);
  std::iota(rows.begin(), rows.end(), 0);
  std::sort(rows.begin(), rows.end(), less);
}

}  // namespace

void SortWords(std::span<uint64_t> words) {
  if (words.size() > 1) ThisThreadsSorter()(words.data(), words.size(), hwy::SortAscending());
}

void OrderById(const IdList& ids, Buffer<Row>& rows) {
  const size_t count = ids.size();
  if (ids.integers.empty()) {
    return OrderBy(count, rows, [&](Row a, Row b) { return ids.strings[a] < ids.strings[b]; });
  }
  Buffer<hwy::uint128_t> pairs(count);
  for (size_t row = 0; row < count; ++row) pairs[row] = {.lo = row, .hi = ids.integers[row]};
  ThisThreadsSorter()(pairs.data(), count, hwy::SortAscending());
  rows.resize(count);
  for (size_t i = 0; i < count; ++i) rows[i] = static_cast<Row>(pairs[i].lo);
}

void OrderByDistance(const IdList& ids, std::span<const double> squared_distances,
                     Buffer<Row>& rows) {
  OrderBy(ids.size(), rows, [&](Row a, Row b) {
    if (squared_distances[a] == squared_distances[b]) return ids[a] < ids[b];
    return squared_distances[a] < squared_distances[b];
  });
}

}  // namespace nearfield::server
