// A world with the default settings, driven as the server drives it: checked batches, locks on,
// work in slices, and the upkeep that a timer thread would do counted in.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include "server/host/allocator.h"
#include "server/host/clock.h"
#include "server/world/world.h"
#include "server/writers/writer_link.h"
#include "tests/bench/check.h"

namespace nearfield::bench {

class DrivenWorld {
 public:
  static constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

  explicit DrivenWorld(std::shared_ptr<server::World> world = Make({}))
      : world_(std::move(world)) {}

  static std::shared_ptr<server::World> Make(const server::WorldSettings& settings) {
    server::TuneMalloc();
    return std::make_shared<server::World>("bench", settings, 1);
  }

  server::World* operator->() const { return world_.get(); }

  void Apply(const server::Group& group, std::optional<uint64_t> frame = std::nullopt) {
    server::Batch batch = {{group}};
    if (frame) batch.stamps = {frame};
    Check(CheckBatch(batch, world_->name(), world_->settings()));
    link_.Offer({.sequence = ++sequence_, .batch = batch});
    while (!link_.settled()) {
      server::WorkBudget budget = server::WorkBudget::Slice();
      link_.Advance(Now(), budget);
    }
    link_.TakeAcks();
    Pass(absl::ZeroDuration());
  }

  // Lets time go by without waiting for it, and does the upkeep that is then due.
  void Pass(absl::Duration time) {
    passed_ += time;
    while (world_->MaintenanceDue() <= Now()) {
      server::WorkBudget budget = server::WorkBudget::Slice();
      world_->Maintain(Now(), budget);
    }
  }

  // The same until a frame of that length is over, however much of it has really gone by.
  void EndFrame(absl::Duration length) {
    frame_end_ = (frame_end_ == absl::InfinitePast() ? Now() : frame_end_) + length;
    Pass(frame_end_ - Now());
  }

  absl::Time Now() const { return server::Now() + passed_; }

  // The upkeep fits the cells to recent queries, but looks at most once a second.
  void Settle() { Pass(absl::Seconds(2)); }

  // A NeighborsRun or an OverlapsRun, taken to its end.
  template <typename Run>
  std::unique_ptr<Run> Finish(const auto& request) const {
    server::WorkBudget budget = server::WorkBudget::Slice();
    auto run =
        std::make_unique<Run>(world_->Read().Freeze(request.Needs(), budget), request, kNoLimit);
    for (; !run->done(); budget = server::WorkBudget::Slice()) Check(run->Advance(budget));
    return run;
  }

 private:
  const std::shared_ptr<server::World> world_;
  server::WriterLink link_{world_->intake(), {}, kNoLimit};
  uint64_t sequence_ = 0;
  absl::Duration passed_;
  absl::Time frame_end_ = absl::InfinitePast();
};

// One query. Returns how many rows it added to `table`.
inline size_t Search(const server::Reading& reading, const server::Query& query,
                     const server::AnswerForm& form, server::EntityTable& table) {
  server::WorkBudget budget = server::WorkBudget::Slice();
  const auto entered = reading.Enter();
  return reading.Search(query, form, DrivenWorld::kNoLimit, budget, table).count;
}

}  // namespace nearfield::bench
