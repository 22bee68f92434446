// Brings one view's contents up to date with a round, and lists the events on the way. The contents
// and the round's rows are both in id order, so it takes one pass, with no lookup or allocation.
//
//   merge.BeginRound();
//   status = merge.Apply(round, changes, /*is_snapshot=*/false, contents, events);
//
// Not thread-safe.

#pragma once

#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/src/views/wire_round.h"
#include "nearfield/entities.h"
#include "nearfield/queries.h"
#include "nearfield/views.h"

namespace nearfield::internal {

class ViewMerge {
 public:
  explicit ViewMerge(Columns columns) : columns_(std::move(columns)) {}

  // Invalidates the rows of earlier leaves.
  void BeginRound();

  // A snapshot is all enters, and replaces the contents: the events say how it differs from them.
  absl::Status Apply(const WireRound& round, const WireRound::Changes& changes, bool is_snapshot,
                     Entities& contents, std::vector<ViewEvent>& events);

 private:
  template <typename Key>
  class Pass;

  const Columns columns_;
  // The new contents, while they are built.
  Entities next_;
  // What has left any view in this round.
  Entities left_;
};

}  // namespace nearfield::internal
