// A batch that is being applied to a live world, a slice at a time. Once begun, it must be run to
// its end and finished.
//
// Not thread-safe, though all that have a turn may run on one world at once.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/time/time.h"
#include "server/entities/population.h"
#include "server/limits/work_budget.h"
#include "server/writers/later_changes.h"
#include "server/writers/writer.h"

namespace nearfield::server {

class Intake;

// One message of an update stream.
struct Submission {
  uint64_t sequence = 0;  // 0 with no batch.
  Batch batch;            // It has been checked.
  uint64_t commit_tick = 0;
  uint64_t heard = 0;
  bool close = false;
  bool store_now = false;
  // Who removed an entity is told without waiting until that is stored.
  bool tell_at_once = false;
  // The batch is to be applied together with the next.
  bool continues = false;
  // How many numbered batches have been joined in it, up to `sequence`.
  size_t pieces = 1;

  bool has_batch() const { return sequence != 0 || !batch.groups.empty() || commit_tick != 0; }
};

// A change's place in the world's order.
struct Ordering {
  // As Population::Apply.
  void Apply(Population& population, const Group& group, RowRange rows, std::optional<Owner> to,
             Edit& edit);

  uint64_t order;
  // Unless this is null, its rows go through those. They are noted there if they have room.
  LaterChanges* later_changes = nullptr;
  std::optional<Charge> room;
};

class RunningBatch {
 public:
  // Needs the roster's mutex. `submission` must outlive it.
  RunningBatch(Intake& intake, std::shared_ptr<Writer> writer, Submission& submission,
               Ordering ordering);

  // Returns whether it is at its end.
  bool Run(absl::Time now, WorkBudget& budget);

  // Needs the roster's mutex.
  void Finish();

 private:
  size_t ApplySome(const Group& group);
  void Deliver(const Sending& sending, RowRange rows);

  Intake* intake_;
  std::shared_ptr<Writer> writer_;
  Submission* submission_;
  Ordering ordering_;
  Edit edit_;
  size_t group_ = 0;
  size_t row_ = 0;
};

}  // namespace nearfield::server
