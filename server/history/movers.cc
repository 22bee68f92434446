#include "server/history/movers.h"

#include <algorithm>
#include <utility>

namespace nearfield::server {

size_t Movers::bytes() const {
  constexpr size_t kSlotBytes = 9;  // In a hash table, besides the key.
  return movers_.capacity() * sizeof(Mover) + names_.capacity() * sizeof(std::string) +
         by_integer_.capacity() * (sizeof(uint64_t) + kSlotBytes) +
         by_name_.capacity() * (sizeof(std::string) + kSlotBytes) + 2 * name_bytes_;
}

MoverNumber Movers::FindOrAdd(Id id) {
  const MoverNumber found = Find(id);
  if (found != kNoMover) return found;
  const auto number = static_cast<MoverNumber>(size());
  movers_.push_back({id.integer});
  if (id.is_string()) {
    by_name_.emplace(names_.emplace_back(id.text), number);
    name_bytes_ += id.text.size();
  } else {
    by_integer_.emplace(id.integer, number);
  }
  return number;
}

void Movers::FindOrAdd(const IdColumn& ids, RowRange rows, std::vector<MoverNumber>& numbers) {
  constexpr size_t kAhead = 16;
  numbers.resize(rows.size());
  for (size_t row = rows.first; row < rows.last; ++row) {
    if (ids.strings.empty() && row + kAhead < ids.size())
      by_integer_.prefetch(ids.integers[row + kAhead]);
    const MoverNumber found = Find(ids[row]);
    const MoverNumber number = numbers[row - rows.first] =
        found != kNoMover ? found : FindOrAdd(ids[row]);
    __builtin_prefetch(&movers_[number], 1);
  }
}

std::vector<MoverNumber> Movers::Compact(Instant first) {
  const auto matters = [&](const Mover& mover) { return mover.latest >= first; };
  if (2 * static_cast<size_t>(std::ranges::count_if(movers_, matters)) > size()) return {};
  std::vector<MoverNumber> renumbering(size(), kNoMover);
  Movers kept;
  for (MoverNumber number = 0; number < size(); ++number) {
    if (!matters(movers_[number])) continue;
    renumbering[number] = kept.FindOrAdd(IdOf(number));
    kept.movers_.back() = movers_[number];
  }
  *this = std::move(kept);
  return renumbering;
}

}  // namespace nearfield::server
