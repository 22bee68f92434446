// A world with default settings, driven as the server drives it: checked batches, locks on, work in
// slices, and the upkeep that a shard thread would do counted in.

#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "server/host/allocator.h"
#include "server/host/clock.h"
#include "server/world/neighbors.h"
#include "server/world/writer_link.h"
#include "tests/bench/contenders.h"

namespace nearfield::bench {
namespace {

using server::Budget;

constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

void Check(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

class NearfieldSystem : public LiveSystem {
 public:
  void Insert(Columns entities) override {
    Apply(server::Put{.ids = {entities.ids}, .x = entities.x, .y = entities.y});
    // What the shard thread does a moment after the world has grown.
    Budget budget = Budget::Unlimited();
    world_->Maintain(server::Now() + absl::Milliseconds(100), budget);
  }

  void Move(Columns entities) override {
    Apply(
        server::Put{.ids = {entities.ids}, .x = entities.x, .y = entities.y, .update_only = true});
  }

  void Remove(std::span<const uint64_t> ids) override { Apply(server::Remove{.ids = {ids}}); }

  void FindNeighbors(double radius) override {
    const server::NeighborsRequest request = {.radius = radius};
    neighbors_.reset();
    Budget budget = Budget::Slice();
    neighbors_.emplace(world_->Read().Freeze(request.Needs(), budget), request, kNoLimit);
    for (; !neighbors_->done(); budget = Budget::Slice()) Check(neighbors_->Advance(budget));
  }

  void ReadNeighbors(Digest& digest) const override {
    const auto& ids = neighbors_->snapshot().table().ids.integers;
    for (const server::Row subject : neighbors_->subjects()) {
      for (const server::Row row : neighbors_->NeighborsOf(subject))
        digest.Add(ids[subject], ids[row]);
    }
  }

  void Query(Columns centers, double radius) override {
    matches_.Truncate(0);
    counts_.clear();
    const server::Reading reading = world_->Read();
    for (size_t row = 0; row < centers.size(); ++row) {
      const server::Query query = {.center = {centers.x[row], centers.y[row]}, .radius = radius};
      Budget budget = Budget::Slice();
      const auto entered = reading.Enter();
      counts_.push_back(reading.Search(query, {}, kNoLimit, budget, matches_).count);
    }
  }

  void ReadMatches(Columns centers, Digest& digest) const override {
    auto id = matches_.ids.integers.begin();
    for (size_t row = 0; row < centers.size(); ++row) {
      for (size_t i = 0; i < counts_[row]; ++i) digest.Add(centers.ids[row], *id++);
    }
  }

 private:
  void Apply(const server::Group& group) {
    const server::Batch batch = {{group}};
    Check(CheckBatch(batch, world_->name(), world_->settings()));
    link_.Offer({.sequence = ++sequence_, .batch = batch});
    while (!link_.settled()) {
      Budget budget = Budget::Slice();
      link_.Advance(server::Now(), budget);
    }
    link_.TakeAcks();
    while (world_->MaintenanceDue() <= server::Now()) {
      Budget budget = Budget::Slice();
      world_->Maintain(server::Now(), budget);
    }
  }

  const std::shared_ptr<server::World> world_ =
      std::make_shared<server::World>("bench", server::WorldSettings(), 1);
  server::WriterLink link_{world_, {}, kNoLimit};
  uint64_t sequence_ = 0;
  std::optional<server::NeighborsRun> neighbors_;
  server::EntityTable matches_;
  std::vector<size_t> counts_;
};

}  // namespace

std::vector<Contender> NearfieldContenders() {
  server::KeepFreedMemory();
  return {{"nearfield", "defaults", Make<NearfieldSystem>}};
}

}  // namespace nearfield::bench
