// What each view of a stream holds. It turns the server's rounds into the caller's, which go on
// across a lost connection as if there had been none.
//
//   if (absl::Status status = copies.Apply(wire); status.ok()) Handle(copies.round());
//
// Not thread-safe.

#pragma once

#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/src/views/view_merge.h"
#include "client/cpp/src/views/wire_round.h"
#include "nearfield/entities.h"
#include "nearfield/views.h"

namespace nearfield::internal {

class ViewCopies {
 public:
  explicit ViewCopies(const Columns& columns) : merge_(columns) {}

  absl::Status Apply(const WireRound& wire);
  // Valid until the next Apply, even if its views are dropped.
  const Round& round() const { return round_; }

  const Entities& contents(ViewId id) const;
  void Drop(ViewId id);

  // For a new stream, which will begin each view with a snapshot.
  void Restart();

 private:
  struct Copy {
    void Restart() {
      awaits_snapshot = true;
      center_gone = false;
    }

    Entities contents;
    bool awaits_snapshot = true;
    // What this stream has said, and what the caller was last told.
    bool center_gone = false;
    bool told_center_gone = false;
  };
  using Copies = std::unordered_map<ViewId, Copy>;

  absl::Status Merge(const WireRound& wire, const WireRound::Changes& changes);
  // A snapshot with nothing in it has no rows to announce it.
  absl::Status MergeEmptySnapshot(const WireRound& wire, ViewId id);
  void TellOfCenter(ViewId id);

  ViewMerge merge_;
  Copies copies_;
  std::vector<Copies::node_type> dropped_;
  const Entities nothing_;
  Round round_;
};

}  // namespace nearfield::internal
