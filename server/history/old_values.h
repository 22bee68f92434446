// What entities' attributes were before each time that they changed. A move adds nothing here.
//
// Not thread-safe.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "server/history/instants.h"
#include "server/history/movers.h"

namespace nearfield::server {

// A `part` says which of an entity's values is meant.
template <typename Value>
class OldValues {
 public:
  struct Old {
    Instant until;
    Value value;
  };

  size_t bytes() const { return bytes_ + lists_.capacity() * sizeof(typename Lists::value_type); }

  void Add(MoverNumber mover, uint32_t part, Instant until, Value value) {
    List& list = lists_[{mover, part}];
    if (list.empty() || list.back().until != until)
      bytes_ += BytesOf(list.emplace_back(Old{until, std::move(value)}));
  }

  // Null if it has not changed since then.
  const Old* At(MoverNumber mover, uint32_t part, const Cut& cut, const Instants& instants) const {
    const auto found = lists_.find({mover, part});
    if (found == lists_.end()) return nullptr;
    const auto later = std::ranges::partition_point(
        found->second, [&](const Old& old) { return instants.Happened(old.until, cut); });
    return later == found->second.end() ? nullptr : &*later;
  }

  // Drops what had changed before `first`.
  void Trim(Instant first, Renumbering renumbering) {
    bytes_ = 0;
    for (auto& [key, list] : std::exchange(lists_, {})) {
      list.erase(list.begin(), std::ranges::lower_bound(list, first, {}, &Old::until));
      if (list.empty()) continue;
      if (list.capacity() > 2 * list.size()) list.shrink_to_fit();
      for (const Old& old : list) bytes_ += BytesOf(old);
      const MoverNumber mover = renumbering.empty() ? key.first : renumbering[key.first];
      lists_[{mover, key.second}] = std::move(list);
    }
  }

 private:
  using List = absl::InlinedVector<Old, 1>;
  using Lists = absl::flat_hash_map<std::pair<MoverNumber, uint32_t>, List>;

  // Its list may just have doubled.
  static size_t BytesOf(const Old& old) {
    if constexpr (std::is_same_v<Value, std::string>) return 2 * sizeof(Old) + old.value.size();
    return 2 * sizeof(Old);
  }

  Lists lists_;
  size_t bytes_ = 0;
};

}  // namespace nearfield::server
