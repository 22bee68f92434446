#include "server/watch/moment.h"

#include <bit>
#include <memory>
#include <utility>

namespace nearfield::server {

Moment::Moment(Population& population, const Reading& reading, uint64_t before)
    : population_(population),
      reading_(reading),
      before_(before),
      changed_(population.change_log().CountSince(before)),
      starts_(population.change_log().TakeStarts()) {}

const Changes* Moment::ChangesIfAtMost(size_t most, MemoryQuota& memory) {
  if (!changed_ || *changed_ > most) return nullptr;
  if (changes_) return &*changes_;
  Charge charge(memory);
  std::optional<IdList> ids = population_.change_log().Since(before_);
  if (!ids || !charge.Resize(Changes::BytesFor(ids->size(), population_, false)).ok())
    return nullptr;
  charges_.push_back(std::move(charge));
  return &changes_.emplace(*std::move(ids), population_, reading_, /*data=*/false);
}

const Moment::Paths* Moment::paths(uint64_t since, MemoryQuota& memory) {
  if (since < population_.change_log().starts_from()) return nullptr;
  if (paths_) return &*paths_;
  const size_t count = starts_.ids.size();
  Charge charge(memory);
  if (!charge.Resize(2 * Changes::BytesFor(count, population_, false)).ok()) return nullptr;
  charges_.push_back(std::move(charge));

  // Of several puts in one batch, the first has the start, and any can make it a jump.
  absl::flat_hash_map<Id, std::optional<Point>> first;
  first.reserve(count);
  for (size_t row = 0; row < count; ++row) {
    const auto entry = first.emplace(starts_.ids[row], starts_.middles[row]).first;
    if (!starts_.middles[row]) entry->second.reset();
  }
  IdList walked;
  for (const auto& [id, start] : first) {
    if (start) walked.Add(id);
  }
  EntityTable ends;
  reading_.GetAll(walked.AsColumn(), Changes::Tested(population_), ends);

  absl::flat_hash_map<Id, Path> by_id;
  Buffer<Row> rows;
  EntityTable covers;
  for (Row row = 0; row < ends.size(); ++row) {
    const auto& [id, start] = *first.find(ends.ids[row]);
    const Shape end = ends.position(row);
    const Path path = {*start, space().Middle(end), end.radius};
    if (path.from == path.to) continue;
    by_id.emplace(id, path);
    rows.push_back(row);
    const Shape cover = path.Cover(space());
    for (int axis = 0; axis < space().dimensions(); ++axis)
      covers.AddReal(Low(axis), cover.min[axis]);
    covers.AddReal(kRadius, cover.radius);
  }
  covers.AppendRows(ends, rows, {.tags = true, .fields = population_.all_fields()});
  return &paths_.emplace(
      Paths{{std::make_shared<Snapshot>(std::move(covers), population_), 0}, std::move(by_id)});
}

}  // namespace nearfield::server
