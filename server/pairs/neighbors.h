// Everyone's neighbors, from one snapshot.
//
//   NeighborsRun run(reading.Freeze(request.Needs(), budget), request, max_answer_bytes);
//   while (!run.done()) NEARFIELD_TRY(run.Advance(budget));
//   for (Row subject : run.subjects()) Use(subject, run.NeighborsOf(subject));
//
// Rows are those of the snapshot's table. Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "server/index/filter.h"
#include "server/limits/work_budget.h"
#include "server/pairs/neighbor_finder.h"
#include "server/pairs/neighbor_lists.h"
#include "server/search/snapshot.h"

namespace nearfield::server {

struct NeighborsRequest {
  std::optional<double> radius;
  uint32_t k = 0;
  Filter subject_filter;
  Filter neighbor_filter;
  Columns columns;
  Order order = Order::kNone;
  std::optional<Owner> owner;            // Of the subjects.
  std::optional<std::vector<Sum>> sums;  // In place of the lists.

  // Around each subject.
  Range range() const;

  absl::Status Check() const;
  Snapshot::Contents Needs() const;
};

class NeighborsRun {
 public:
  // The lists of neighbors may take up to `max_bytes`.
  NeighborsRun(std::shared_ptr<const Snapshot> snapshot, NeighborsRequest request,
               size_t max_bytes);

  bool done() const { return subjects_.done(); }
  absl::Status Advance(WorkBudget& budget);

  // What it has taken so far, besides a few words for each row.
  size_t bytes() const { return pair_count() * sizeof(Row) + finder_.bytes(); }

  // The rest is for when it is done.

  const Snapshot& snapshot() const { return *snapshot_; }
  std::span<const Row> subjects() const { return subjects_.rows(); }
  size_t pair_count() const { return lists_.pair_count(); }

  std::span<const Row> NeighborsOf(Row subject) const { return lists_.Of(subject); }

  // If the request has sums. There are then no lists.
  const NeighborSums& sums() const { return *sums_; }

  // The rows that are a subject or a neighbor, in order.
  Buffer<Row> InvolvedRows() const;

 private:
  const std::shared_ptr<const Snapshot> snapshot_;
  const NeighborsRequest request_;
  const size_t max_bytes_;

  Subjects subjects_;
  const Candidates candidates_;
  NeighborLists lists_;
  NeighborFinder finder_;
  std::optional<NeighborSums> sums_;
};

}  // namespace nearfield::server
