// Answers one query at a time, each from one moment of the world.
//
//   const std::shared_lock passing(population.gate());
//   Found found = Searcher::ForThisThread().Search(population, query, form, limit, budget, table);
//
// Not thread-safe: each thread has its own, which keeps its buffers from query to query.

#pragma once

#include <cstddef>
#include <memory>

#include "server/columns/entity_table.h"
#include "server/entities/population.h"
#include "server/limits/work_budget.h"
#include "server/search/queries.h"
#include "server/search/snapshot.h"

namespace nearfield::server {

// Unless the query was answered, no row was added.
struct Found {
  enum class Result {
    kAnswered,
    kUnknownCenter,
    kOverBudget,  // Ask again with a budget that is not strict.
    kTooLarge,
  };

  Result result;
  size_t count = 0;
  size_t bytes = 0;             // With kTooLarge, what the rows would have taken.
  std::optional<Point> anchor;  // With more than ids, the middle of the entity that it was around.
};

class PastSource;

class Searcher {
 public:
  struct Scratch;

  static Searcher& ForThisThread();

  Searcher();
  ~Searcher();

  // Appends the rows that match to `table`, unless they would take more than `max_bytes`. The gate
  // must be held shared. It may be let go and taken again.
  Found Search(const Population& population, const Query& query, const AnswerForm& form,
               size_t max_bytes, WorkBudget& budget, EntityTable& table);

  // The same in a sorted, indexed snapshot.
  Found Search(const Snapshot& snapshot, const Query& query, const AnswerForm& form,
               size_t max_bytes, WorkBudget& budget, EntityTable& table);

  // The same at a moment of the past.
  Found Search(PastSource& past, const Query& query, const AnswerForm& form, size_t max_bytes,
               WorkBudget& budget, EntityTable& table);

 private:
  void ShedIfLarge();

  std::unique_ptr<Scratch> scratch_;
};

}  // namespace nearfield::server
