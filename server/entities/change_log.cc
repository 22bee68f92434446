#include "server/entities/change_log.h"

#include <algorithm>
#include <utility>

namespace nearfield::server {

void ChangeLog::SetDetail(Detail detail, uint64_t version) {
  const std::lock_guard lock(mutex_);
  const Detail before = detail_.exchange(detail);
  if (before == Detail::kNothing || detail == Detail::kNothing) {
    pages_ = {};
    whole_from_ = latest_ = version;
  }
  starts_ = {};
  starts_from_ = version;
}

void ChangeLog::Note(const IdColumn& ids, RowRange rows, uint64_t version, size_t world_size) {
  const size_t most_in_page = std::clamp<size_t>(world_size / 4, 64, 1 << 16);
  const std::lock_guard lock(mutex_);
  auto& [older, newer] = pages_;
  if (newer.ids.size() >= most_in_page) {
    if (!older.marks.empty()) whole_from_ = older.marks.back().version;
    std::swap(older, newer);
    newer.ids.Truncate(0);
    newer.marks.clear();
  }
  // Writers may get here in another order than they counted in.
  latest_ = std::max(latest_, version);
  newer.marks.push_back({latest_, newer.ids.size()});
  if (ids.strings.empty()) {
    return Append(newer.ids.integers, ids.integers.data() + rows.first, rows.size());
  }
  for (size_t row = rows.first; row < rows.last; ++row) newer.ids.Add(ids[row]);
}

void ChangeLog::NoteStart(Id id, std::optional<Point> middle) {
  const std::lock_guard lock(mutex_);
  starts_.ids.Add(id);
  starts_.middles.push_back(middle);
}

size_t ChangeLog::Page::FirstAfter(uint64_t version) const {
  const auto later = std::ranges::upper_bound(marks, version, {}, &Mark::version);
  return later == marks.end() ? ids.size() : later->first;
}

std::optional<size_t> ChangeLog::CountSince(uint64_t version) const {
  const std::lock_guard lock(mutex_);
  if (version < whole_from_) return std::nullopt;
  size_t count = 0;
  for (const Page& page : pages_) count += page.ids.size() - page.FirstAfter(version);
  return count;
}

std::optional<IdList> ChangeLog::Since(uint64_t version) const {
  const std::lock_guard lock(mutex_);
  if (version < whole_from_) return std::nullopt;
  IdList ids;
  for (const Page& page : pages_) {
    for (size_t row = page.FirstAfter(version); row < page.ids.size(); ++row)
      ids.Add(page.ids[row]);
  }
  return ids;
}

Starts ChangeLog::TakeStarts() {
  const std::lock_guard lock(mutex_);
  return std::exchange(starts_, {});
}

size_t ChangeLog::bytes() const {
  const std::lock_guard lock(mutex_);
  size_t bytes = 0;
  for (const Page& page : pages_) bytes += page.ids.bytes() + page.marks.size() * sizeof(Mark);
  return 2 * bytes;
}

}  // namespace nearfield::server
