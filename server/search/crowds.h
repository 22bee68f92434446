// Trees for the crowded cells in which one thread keeps looking for the first few. They last until
// anything in that world changes, or another world is asked.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <optional>

#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "server/entities/stamp.h"
#include "server/index/cell.h"
#include "server/index/nearest_tree.h"

namespace nearfield::server {

class Crowds {
 public:
  static constexpr size_t kFewestInCell = 256;

  // Call it first, while the cell is held. A world has no stamp during a change.
  const NearestTree* TreeOf(const Cell& cell, const std::optional<Stamp>& stamp);

  // All of the cell had to be ranked. Once that has cost as much as a tree would, it gets one.
  void NoteRanked(const Cell& cell, const Space& space, absl::FunctionRef<bool(Key, Key)> less);

 private:
  struct Crowd {
    int times_ranked = 0;
    std::optional<NearestTree> tree;
  };

  void Forget();

  std::optional<Stamp> stamp_;
  absl::node_hash_map<const Cell*, Crowd> crowds_;
  size_t entities_in_trees_ = 0;
};

}  // namespace nearfield::server
