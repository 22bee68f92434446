// Applies a batch a slice at a time. Once begun, it must be run to its end.
//
//   UpdateRun run(world, batch);
//   while (!run.done()) run.Advance(now, budget);
//
// Not thread-safe, though any number of runs may work on one world at once.

#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/time/time.h"
#include "server/world/batch.h"
#include "server/world/budget.h"
#include "server/world/world.h"

namespace nearfield::server {

class UpdateRun {
 public:
  // `batch` has been checked.
  UpdateRun(std::shared_ptr<World> world, Batch batch)
      : world_(std::move(world)), batch_(std::move(batch)) {}

  bool done() const { return group_ == batch_.groups.size(); }
  void Advance(absl::Time now, Budget& budget);

  Outcome& outcome() { return outcome_; }

 private:
  size_t ApplySome(absl::Time now);

  const std::shared_ptr<World> world_;
  const Batch batch_;
  size_t group_ = 0;
  size_t row_ = 0;
  Outcome outcome_;
};

}  // namespace nearfield::server
