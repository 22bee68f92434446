// The entities that have been put or removed lately. Each has a number, which takes half the room
// of an id, and is what the rest of a history knows it by. Those that stand still are not here.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/columns/entity_table.h"
#include "server/columns/ids.h"
#include "server/history/instants.h"

namespace nearfield::server {

using MoverNumber = uint32_t;
inline constexpr MoverNumber kNoMover = UINT32_MAX;

// By old number, the new one or kNoMover.
using Renumbering = std::span<const MoverNumber>;

struct Mover {
  uint64_t integer_id = 0;
  Instant since = 0;        // When it came to where it is, or was removed.
  Instant latest : 63 = 0;  // Its last put or remove, even if that changed nothing.
  uint64_t has_old_values : 1 = 0;
  uint32_t scratch = 0;  // For whoever has a list with an entry for each of some movers.
};

class Movers {
 public:
  size_t size() const { return movers_.size(); }
  size_t bytes() const;

  Mover& operator[](MoverNumber number) { return movers_[number]; }
  const Mover& operator[](MoverNumber number) const { return movers_[number]; }

  Id IdOf(MoverNumber number) const {
    return names_.empty() ? Id{movers_[number].integer_id} : Id{.text = names_[number]};
  }

  MoverNumber Find(Id id) const {
    const auto in = [](const auto& numbers, const auto& key) {
      const auto found = numbers.find(key);
      return found == numbers.end() ? kNoMover : found->second;
    };
    return id.is_string() ? in(by_name_, absl::string_view(id.text.data(), id.text.size()))
                          : in(by_integer_, id.integer);
  }

  MoverNumber FindOrAdd(Id id);
  // The same for each of `rows`.
  void FindOrAdd(const IdColumn& ids, RowRange rows, std::vector<MoverNumber>& numbers);

  // If at least half have not been put or removed since before `first`, drops those and returns how
  // the others are renumbered. Otherwise returns nothing.
  std::vector<MoverNumber> Compact(Instant first);

 private:
  std::vector<Mover> movers_;
  std::vector<std::string> names_;  // For string ids.
  size_t name_bytes_ = 0;
  absl::flat_hash_map<uint64_t, MoverNumber> by_integer_;
  absl::flat_hash_map<std::string, MoverNumber> by_name_;
};

}  // namespace nearfield::server
