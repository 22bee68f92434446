// The real World, driven with plain values.
//
//   TestWorld world({.id_type = IdType::kString});
//   world.Put({{"A", At(1, 1)}});
//   EXPECT_THAT(world.Ids({.center = {0, 0}, .radius = 2}), ElementsAre("A"));
//
// Thread-safe, except for `now`.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "server/entities/batch.h"
#include "server/pairs/neighbors.h"
#include "server/pairs/overlaps.h"
#include "server/world/world.h"
#include "tests/server/world/entity.h"

namespace nearfield::server {

// Builds a batch that owns its columns. The rows of a group have the columns of its first.
class BatchBuilder {
 public:
  // For a volume, puts have a z.
  BatchBuilder() = default;
  explicit BatchBuilder(bool volume) : volume_(volume) {}

  BatchBuilder& Put(const std::vector<Change>& rows, bool update_only = false);
  BatchBuilder& Own(const std::vector<Change>& rows);
  BatchBuilder& Remove(const Names& ids, bool force = false, std::optional<uint64_t> priority = {});
  // With no report, which would wait for the store.
  BatchBuilder& RemoveQuietly(const Names& ids);
  BatchBuilder& Handover(const Names& ids, const std::string& to);
  BatchBuilder& Send(const Names& ids, const std::string& data,
                     std::optional<uint64_t> priority = {});
  Batch Build() const { return {groups_, std::make_shared<Storage>(storage_)}; }

 private:
  using Storage = std::vector<std::shared_ptr<void>>;

  template <typename T>
  T& Keep() {
    auto kept = std::make_shared<T>();
    storage_.push_back(kept);
    return *kept;
  }

  IdColumn IdsAsColumn(const Names& ids);

  bool volume_ = false;
  std::vector<Group> groups_;
  Storage storage_;
};

inline BatchBuilder Putting(const Name& id, double x) {
  return BatchBuilder().Put({{id, At(x, 0)}});
}

inline BatchBuilder Owning(const Name& id) { return BatchBuilder().Own({{id, At(0, 0)}}); }

Names NamesOf(const IdList& ids);
Names NamesOf(const Entities& entities);
Entities RowsOf(const EntityTable& table);

Range RangeOf(const Question& question);
Exclusions ExclusionsOf(const Names& ids);

// With the columns x, y, max_x and max_y, or as many of them as are given.
Put PutOf(IdColumn ids, std::initializer_list<std::span<const double>> position);

// Nothing, for a query around an unknown id.
std::optional<Entities> Ask(const Reading& reading, const Question& question,
                            const AnswerForm& form);

std::map<Name, Names> NeighborsIn(const Reading& reading, const NeighborsRequest& request);

using Pairs = std::vector<std::pair<Name, Name>>;
Pairs OverlapsIn(const Reading& reading, const OverlapsRequest& request);

class TestWorld {
 public:
  explicit TestWorld(const WorldSettings& settings = {})
      : world_(std::make_shared<World>("test", settings, 1)) {}

  explicit TestWorld(std::shared_ptr<World> world) : world_(std::move(world)) {}

  World* operator->() const { return world_.get(); }
  const std::shared_ptr<World>& get() const { return world_; }

  // As a writer with no name. Throws if the batch is refused, or has to wait for a worker.
  Outcome Apply(const Batch& batch) const;

  // These return the ids that were absent, and those that were removed.
  Names Put(const std::vector<Change>& rows, bool update_only = false) const;
  Names Remove(const Names& ids) const;

  // In id order, or for the nearest by distance, and for a segment by fraction.
  Names Ids(const Question& query) const;
  Entities All() const;

  // Lets `time` pass, and does all that is then due.
  void Wait(absl::Duration time);

  absl::Time now = absl::FromUnixSeconds(1'000'000);

 private:
  std::shared_ptr<World> world_;
};

}  // namespace nearfield::server
