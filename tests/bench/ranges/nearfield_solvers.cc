#include <memory>
#include <span>

#include "server/columns/rings.h"
#include "server/pairs/overlaps.h"
#include "tests/bench/driven_world.h"
#include "tests/bench/ranges/problems.h"

namespace nearfield::bench {
namespace {

using Reals = std::span<const double>;

std::shared_ptr<DrivenWorld> WorldOf(const std::vector<Disc>& discs) {
  auto world = std::make_shared<DrivenWorld>();
  for (const Disc& disc : discs) {
    server::Put put = {{{&disc.id, 1}}};
    put.numbers[server::kX] = Reals(&disc.x, 1);
    put.numbers[server::kY] = Reals(&disc.y, 1);
    put.numbers[server::kRadius] = Reals(&disc.radius, 1);
    world->Apply(put);
  }
  return world;
}

// Asks range_of(item) about each item, one query at a time.
template <typename Item, typename RangeOf>
Solver Asking(const std::shared_ptr<DrivenWorld>& world, const std::vector<Item>& items,
              server::Order order, RangeOf range_of) {
  return {"nearfield", "defaults",
          [=, &items](size_t, Pairs& answers) {
            const server::Reading reading = (*world)->Read();
            server::Query query;
            server::EntityTable found;
            for (size_t number = 0; number < items.size(); ++number) {
              query.range = range_of(items[number]);
              found.Truncate(0);
              Search(reading, query, {.order = order}, found);
              for (const uint64_t id : found.ids.integers) answers.emplace_back(number, id);
            }
          },
          [=] { world->Settle(); }};
}

}  // namespace

void AddNearfield(const Rays& problem, Solvers& solvers) {
  solvers.push_back(
      Asking(WorldOf(problem.discs), problem.rays, server::Order::kFraction, [](const Ray& ray) {
        return server::Segment{.center = {ray.x, ray.y}, .end = {ray.end_x, ray.end_y}, .k = 1};
      }));
}

void AddNearfield(const Zones& problem, Solvers& solvers) {
  const auto world = std::make_shared<DrivenWorld>();
  for (uint64_t id = 0; id < problem.rings.size(); ++id) {
    server::Rings rings = {{1}, {static_cast<uint32_t>(problem.rings[id].size())}};
    for (const auto& [x, y] : problem.rings[id]) rings.points.push_back({x, y});
    server::Put put = {{{&id, 1}}};
    SetOutlines({MakeOutline(rings, server::SpaceKind::kPlane).value()}, put);
    world->Apply(put);
  }
  solvers.push_back(
      Asking(world, problem.points, server::Order::kNone, [](const Zones::Place& point) {
        return server::Circle{{point.first, point.second}, 0};
      }));
}

void AddNearfield(const Discs& problem, Solvers& solvers) {
  const auto world = WorldOf(problem.In(problem.swarm.start));
  const auto tick = [=, &problem](size_t step, Pairs& answers) {
    const Frame& frame = problem.swarm.FrameOf(step);
    server::Put put = {.ids = {frame.ids}, .update_only = true};
    put.numbers[server::kX] = Reals(frame.x);
    put.numbers[server::kY] = Reals(frame.y);
    world->Apply(put);
    const auto run = world->Finish<server::OverlapsRun>(server::OverlapsRequest());
    const auto& ids = run->snapshot().table().ids.integers;
    for (size_t pair = 0; pair < run->pair_count(); ++pair)
      answers.emplace_back(ids[run->lower(pair)], ids[run->higher(pair)]);
  };
  solvers.push_back({"nearfield", "defaults", tick, [=] { world->Settle(); }});
}

}  // namespace nearfield::bench
