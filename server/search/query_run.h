// Answers a batch of queries a slice at a time, so that its answer is never all in memory.
//
//   QueryRun run(batch, max_answer_bytes);
//   while (!run.done()) {
//     NEARFIELD_TRY(run.Advance(reading, budget, enough_bytes));
//     Send(run.answers());
//     run.ClearAnswers();
//   }
//
// Not thread-safe.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "server/columns/entity_table.h"
#include "server/limits/memory_quota.h"
#include "server/limits/work_budget.h"
#include "server/search/past.h"
#include "server/search/queries.h"
#include "server/search/reading.h"

namespace nearfield::server {

// The answers to consecutive queries of a batch.
struct Answers {
  // At least what a message spends on one query's count, and on marking its center as unknown.
  static constexpr size_t kBytesPerQuery = 8;

  size_t first_query = 0;
  Buffer<uint32_t> counts;
  Buffer<uint32_t> unknown_centers;  // Positions in the batch.
  EntityTable rows;
};

class QueryRun {
 public:
  // `batch` has been checked. One query's rows may take up to `max_bytes`, out of `memory`.
  QueryRun(QueryBatch batch, size_t max_bytes, MemoryQuota& memory = MemoryQuota::Unlimited())
      : batch_(std::move(batch)), max_bytes_(max_bytes), charge_(memory) {}

  bool done() const { return next() == batch_.size(); }

  // Adds to answers() until they take about `enough_bytes`, or the budget or the batch is at an
  // end.
  absl::Status Advance(const Reading& reading, WorkBudget& budget, size_t enough_bytes);
  // The same for a batch that has moments.
  absl::Status Advance(const Past& past, WorkBudget& budget, size_t enough_bytes);

  const Answers& answers() const { return answers_; }
  void ClearAnswers();

  // About what answers() take.
  size_t bytes() const {
    return answers_.rows.Bytes() + answers_.counts.size() * Answers::kBytesPerQuery;
  }

 private:
  template <typename Search>
  absl::Status Answer(Search search, WorkBudget& budget, size_t enough_bytes);

  size_t next() const { return answers_.first_query + answers_.counts.size(); }

  const QueryBatch batch_;
  const size_t max_bytes_;
  // A query whose rows take more is charged for them first, and then asked again.
  size_t allowed_bytes_ = std::min(max_bytes_, size_t{8} << 20);
  Charge charge_;
  Answers answers_;
};

}  // namespace nearfield::server
