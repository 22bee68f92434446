#include "server/history/movers.h"

#include <algorithm>
#include <utility>

namespace nearfield::server {

size_t Movers::bytes() const {
  return capacity() * sizeof(Entry) + names_.size() * sizeof(std::string) + name_bytes_;
}

bool Movers::IsMostlyStale(Instant first) const {
  const auto matters = [&](const Entry& entry) { return base_ + entry.latest >= first; };
  return 2 * static_cast<size_t>(std::ranges::count_if(slots_, matters)) < size_;
}

void Movers::Add(MoverNumber number, Id id, uint64_t word) {
  slots_[number] = {.word = word, .used = 1};
  ++size_;
  if (!id.is_string()) return;
  names_.resize(capacity());
  names_[number] = id.text;
  name_bytes_ += id.text.size();
}

std::vector<MoverNumber> Movers::Rebuild(Instant first, size_t more) {
  const auto matters = [&](const Entry& entry) { return base_ + entry.latest >= first; };
  Movers kept;
  kept.base_ = first - 1;
  const size_t count = std::ranges::count_if(slots_, matters);
  kept.lines_.resize((2 * (count + more) + kInLine - 1) / kInLine);
  kept.slots_ = {reinterpret_cast<Entry*>(kept.lines_.data()), kept.lines_.size() * kInLine};
  std::vector<MoverNumber> renumbering(capacity(), kNoMover);
  for (MoverNumber old = 0; old < capacity(); ++old) {
    if (!matters(slots_[old])) continue;
    const MoverNumber number = renumbering[old] = kept.FindOrAdd(IdOf(old));
    kept.set_since(number, std::max(since(old), kept.base_));
    kept.set_latest(number, latest(old));
    if (has_old_values(old)) kept.NoteOldValues(number);
  }
  *this = std::move(kept);
  return renumbering;
}

}  // namespace nearfield::server
