#include "client/examples/bugs/worker.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "client/examples/bugs/rules.h"

namespace bugs {
namespace {

Body BodyOf(nearfield::Row row) {
  Body body;
  if (row.data().size() == sizeof body) std::memcpy(&body, row.data().data(), sizeof body);
  return body;
}

std::string_view DataOf(const Body& body) {
  return {reinterpret_cast<const char*>(&body), sizeof body};
}

// Which bites of the last tick won, as the outcome would say. A worker has none for a tick that it
// took no part in, such as the one at which its world was copied.
nearfield::Outcome BitesThatWon(const nearfield::Neighborhoods& mine) {
  const auto priority_of = [](nearfield::Row row) {
    return PriorityOf({row.id().integer(), row.position(), BodyOf(row)});
  };
  nearfield::Outcome won;
  for (const nearfield::Neighborhood around : mine) {
    const uint64_t food = BodyOf(around.subject()).bite;
    if (food == 0) continue;
    const uint64_t priority = priority_of(around.subject());
    bool beaten = false;
    for (const nearfield::Neighbor other : around) {
      beaten |= BodyOf(other.entity).bite == food && priority_of(other.entity) < priority;
    }
    if (beaten) continue;
    won.removed.push_back(food);
    won.priorities.push_back(priority);
  }
  return won;
}

class Worker {
 public:
  Worker(nearfield::World world, const Run& run, uint32_t index)
      : world_(std::move(world)),
        run_(run),
        index_(index),
        rules_(run.bugs, run.seed),
        writer_(world_.OpenWriter({.name = WorkerName(index), .worker = true})) {}

  absl::Status Work() {
    // A tick waits for as long as any worker is missing.
    const nearfield::CallOptions wait{.timeout = absl::InfiniteDuration()};
    absl::StatusOr<nearfield::TickReport> last = writer_.AwaitTick(wait);
    while (last.ok() && last->tick.number < run_.ticks) {
      absl::Status status = last->tick.number == 0 ? Populate() : Step(*last);
      if (!status.ok()) return status;
      last = writer_.Commit(wait);
    }
    return last.ok() ? writer_.Close() : last.status();
  }

 private:
  uint32_t StripOf(Point position) const {
    return std::min<uint32_t>(position.x / rules_.side() * run_.workers, run_.workers - 1);
  }

  absl::Status Populate() {
    absl::Status status;
    const Body newborn;
    for (uint64_t id = 0; id < rules_.entities(); ++id) {
      const Point place = rules_.Birthplace(id, 1);
      if (StripOf(place) != index_) continue;
      status.Update(
          rules_.IsBug(id)
              ? writer_.Put(id, place, {.tags = kBug, .data = DataOf(newborn), .own = true})
              : writer_.Put(id, place, {.tags = kFood}));
    }
    return status;
  }

  // Reads the last tick, and writes the next.
  absl::Status Step(const nearfield::TickReport& last) {
    const absl::StatusOr<nearfield::Neighborhoods> mine = Patiently([&] {
      return world_.Neighbors({.radius = kSight,
                               .columns = {.position = true, .data = true, .offset = true},
                               .owner = writer_.name(),
                               .tick = nearfield::TickChoice::Exactly(last.tick.number)});
    });
    if (!mine.ok()) return mine.status();

    // A bug that bit stayed put, so those that won are still this worker's.
    const nearfield::Outcome won =
        last.outcome.removed.empty() ? BitesThatWon(*mine) : last.outcome;
    std::unordered_set<uint64_t> fed;
    for (const uint64_t priority : won.priorities) fed.insert(BugWith(priority));

    absl::Status status;
    std::vector<Sighting> sightings;
    std::vector<nearfield::Ids> leaving(run_.workers);
    nearfield::Ids bitten;
    std::vector<uint64_t> priorities;
    for (const nearfield::Neighborhood around : *mine) {
      sightings.clear();
      for (const nearfield::Neighbor other : around) {
        sightings.push_back(
            {other.entity.id().integer(), other.offset, BodyOf(other.entity).energy});
      }
      const nearfield::Row self = around.subject();
      const uint64_t id = self.id().integer();
      const Bug bug = rules_.Act({id, self.position(), BodyOf(self)}, fed.contains(id), sightings);

      status.Update(writer_.Move(id, bug.position, {.data = DataOf(bug.body)}));
      if (StripOf(bug.position) != index_) leaving[StripOf(bug.position)].push_back(id);
      if (bug.body.bite != 0) {
        bitten.push_back(bug.body.bite);
        priorities.push_back(PriorityOf(bug));
      }
    }

    status.Update(writer_.RemoveAll(bitten, {.report_removed = true, .priorities = priorities}));
    for (const uint64_t food : won.removed.integers) {
      status.Update(
          writer_.Put(food, rules_.Birthplace(food, last.tick.number + 1), {.tags = kFood}));
    }
    for (uint32_t other = 0; other < run_.workers; ++other) {
      status.Update(writer_.HandOver(leaving[other], WorkerName(other)));
    }
    return status;
  }

  const nearfield::World world_;
  const Run run_;
  const uint32_t index_;
  const Rules rules_;
  nearfield::Writer writer_;
};

}  // namespace

std::string WorkerName(uint32_t worker) { return "worker-" + std::to_string(worker); }

absl::StatusOr<nearfield::World> CreateWorld(const nearfield::Client& client, const Run& run,
                                             double history_seconds) {
  const double side = Rules(run.bugs, run.seed).side();
  // Only the process that creates it chooses its history.
  const absl::StatusOr<nearfield::World> found = client.OpenWorld(run.world);
  if (!found.ok() && !absl::IsNotFound(found.status())) return found.status();
  const double history =
      found.ok() && found->info() ? found->info()->settings.history_seconds : history_seconds;
  // The idle timeout clears up after a run that was interrupted.
  return client.CreateWorld(run.world, {.bounds = nearfield::Box({0, 0}, {side, side}),
                                        .wrap = true,
                                        .idle_timeout_seconds = 300,
                                        .workers = run.workers,
                                        .history_seconds = history});
}

absl::Status RunWorker(const nearfield::Client& client, const Run& run, uint32_t worker) {
  absl::StatusOr<nearfield::World> world = Patiently([&] { return CreateWorld(client, run); });
  return world.ok() ? Worker(*std::move(world), run, worker).Work() : world.status();
}

}  // namespace bugs
