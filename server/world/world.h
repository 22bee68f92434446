// One incarnation of a world: its entities and the rules for changing them.
//
//   auto world = std::make_shared<World>("arena", settings, incarnation);
//   UpdateRun(world, batch).Advance(now, budget);
//   QueryRun(world->Read(), queries, max_answer_bytes).Advance(budget, enough_bytes);
//
// It is passive: it has no threads, clock or callbacks. Its host passes the time in, and calls
// Maintain when NextDue says so.
//
// Thread-safe. It must be owned by a shared_ptr.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <shared_mutex>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "server/world/budget.h"
#include "server/world/population.h"
#include "server/world/reading.h"
#include "server/world/settings.h"
#include "server/world/upkeep.h"

namespace nearfield::server {

class World : public std::enable_shared_from_this<World> {
 public:
  // `name` and `settings` have been checked.
  World(std::string name, const WorldSettings& settings, uint64_t incarnation)
      : name_(std::move(name)),
        settings_(settings),
        incarnation_(incarnation),
        population_(settings),
        upkeep_(population_, /*follows_density=*/settings.cell_size == 0) {}

  const std::string& name() const { return name_; }
  const WorldSettings& settings() const { return settings_; }
  uint64_t incarnation() const { return incarnation_; }
  size_t size() const { return population_.size(); }

  double cell_size() const {
    const std::shared_lock passing(population_.gate());
    return population_.grid().cell_size();
  }

  Reading Read() const {
    return Reading(std::shared_ptr<const Population>(shared_from_this(), &population_));
  }

  // When Maintain next has something to do. Ask again after each update.
  absl::Time NextDue() const { return upkeep_.NextDue(); }
  void Maintain(absl::Time now, Budget& budget) { upkeep_.Run(now, budget); }

 private:
  friend class UpdateRun;

  const std::string name_;
  const WorldSettings settings_;
  const uint64_t incarnation_;
  Population population_;
  Upkeep upkeep_;
};

}  // namespace nearfield::server
