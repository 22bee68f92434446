// Reads a world as it was at some moment of its history.
//
//   const Past past = world.ReadPast(reading, now);
//   NEARFIELD_TRY(past.Check(moments));
//   absl::StatusOr<Found> found = past.Search(moments[0], query, form, limit, budget, table);
//
// Each read holds the history, so reads of one world's past take turns with each other and with its
// changes. Any of them fails with OUT_OF_RANGE if its moment has been given up since the check.
//
// Thread-safe, and cheap to copy.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/entities/population.h"
#include "server/history/moment.h"
#include "server/search/searcher.h"
#include "server/search/snapshot.h"

namespace nearfield::server {

class Past {
 public:
  // `population` has a history. In a stepped world, nothing after `tick` can be seen.
  Past(std::shared_ptr<const Population> population, absl::Time now, std::optional<uint64_t> tick)
      : population_(std::move(population)), now_(now), tick_(tick) {}

  HistorySpan span() const;
  absl::Status Check(const Moments& moments) const;

  // At least as many as were there at any moment.
  size_t most_entities() const;
  // And as much data as they had.
  size_t most_data_bytes() const;

  // As in Reading, but the budget must not be strict.
  absl::StatusOr<Found> Search(const Moment& moment, const Query& query, const AnswerForm& form,
                               size_t max_bytes, WorkBudget& budget, EntityTable& table) const;
  absl::StatusOr<bool> Get(const Moment& moment, Id id, const Columns& columns, WorkBudget& budget,
                           EntityTable& table) const;
  absl::StatusOr<std::shared_ptr<const Snapshot>> Freeze(const Moment& moment,
                                                         const Snapshot::Contents& contents,
                                                         WorkBudget& budget) const;

 private:
  template <typename Read>
  absl::Status With(const Moment& moment, WorkBudget& budget, Read read) const;

  std::shared_ptr<const Population> population_;
  absl::Time now_;
  std::optional<uint64_t> tick_;
};

}  // namespace nearfield::server
