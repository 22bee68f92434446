// Everyone's neighbors, from one snapshot.
//
//   NeighborsRun run(reading.Freeze(request.Needs(), budget), request, max_answer_bytes);
//   while (!run.done()) NEARFIELD_TRY(run.Advance(budget));
//   for (Row subject : run.subjects()) Use(subject, run.NeighborsOf(subject));
//
// Rows are those of the snapshot's table. Not thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "server/index/filter.h"
#include "server/limits/work_budget.h"
#include "server/search/neighbor_finder.h"
#include "server/search/neighbor_lists.h"
#include "server/search/snapshot.h"

namespace nearfield::server {

struct NeighborsRequest {
  std::optional<double> radius;
  uint32_t k = 0;
  Filter subject_filter;
  Filter neighbor_filter;
  Columns columns;
  Order order = Order::kNone;
  std::optional<Owner> owner;  // Of the subjects.

  // Around each subject.
  Range range() const;

  absl::Status Check() const;
  Snapshot::Contents Needs() const;
};

class NeighborsRun {
 public:
  // The lists of neighbors may take up to `max_bytes`.
  NeighborsRun(std::shared_ptr<const Snapshot> snapshot, const NeighborsRequest& request,
               size_t max_bytes);

  bool done() const { return next_cell_ == cover_.cells().size(); }
  absl::Status Advance(WorkBudget& budget);

  // The rest is for when it is done.

  const Snapshot& snapshot() const { return *snapshot_; }
  std::span<const Row> subjects() const { return subjects_; }
  size_t pair_count() const { return lists_.pair_count(); }

  std::span<const Row> NeighborsOf(Row subject) const { return lists_.Of(subject); }

  // The rows that are a subject or a neighbor, in order.
  Buffer<Row> InvolvedRows() const;

 private:
  static constexpr size_t kMostInGroup = 128;

  bool IsSubject(Row row) const { return is_subject_.empty() || is_subject_[row] != 0; }
  void ChooseSubjects();
  void ChooseCandidates();
  std::span<Subject> TakeGroup();

  const std::shared_ptr<const Snapshot> snapshot_;
  const NeighborsRequest request_;
  const size_t max_bytes_;

  Buffer<Row> subjects_;
  std::vector<uint8_t> is_subject_;  // Empty when all are.
  std::optional<Grid> candidates_;   // Unless all are.
  NeighborLists lists_;
  std::optional<NeighborFinder> finder_;

  // Subjects are taken cell by cell.
  Cover cover_;
  size_t next_cell_ = 0;
  Slot next_slot_ = 0;
  std::array<Subject, kMostInGroup> group_;
};

}  // namespace nearfield::server
