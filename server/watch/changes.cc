#include "server/watch/changes.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace nearfield::server {

Changes::Changes(IdList ids, const Population& population, const Reading& reading, bool data)
    : ids_(std::move(ids)),
      shift_(std::countl_zero(16 * ids_.size() + 64)),
      sieve_(size_t{1} << (64 - shift_ - 6)) {
  IdList distinct;
  rows_.reserve(ids_.size());
  for (size_t row = 0; row < ids_.size(); ++row) {
    const Id id = ids_[row];
    if (!rows_.emplace(id, kGone).second) continue;
    const uint64_t bit = BitOf(id);
    sieve_[bit / 64] |= uint64_t{1} << bit % 64;
    distinct.Add(id);
  }
  Columns columns = Tested(population);
  columns.data = data;
  reading.GetAll(distinct.AsColumn(), columns, table_);
  for (Row row = 0; row < table_.size(); ++row) rows_.find(table_.ids[row])->second = row;
}

size_t Changes::BytesFor(size_t count, const Population& population, bool data) {
  const size_t text = population.ids().type() == IdType::kString ? 3 * kMaxIdBytes : 0;
  const size_t row = Tested(population).FixedBytes(population.optional_columns());
  return count * (128 + text + 3 * row) + std::min(count, population.tile_count()) * sizeof(Tile) +
         (data ? 2 * std::min(population.data_bytes(), count * kMaxDataBytes) : 0);
}

void Changes::Index(const Population& population) {
  snapshot_ = std::make_shared<Snapshot>(std::move(table_), population,
                                         Snapshot::Contents{.indexed = true});
  index_.emplace(snapshot_, 0);
}

}  // namespace nearfield::server
