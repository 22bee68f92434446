// Every kind of query, in every kind of world, at every cell size, on every instruction set.

#include "tests/server/world/brute_force.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "rapidcheck.h"
#include "server/index/scan.h"
#include "tests/server/world/scenes.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

class MatchesBruteForce : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(GetParam());
    ASSERT_EQ(ScanInstructionSet(), hwy::TargetName(GetParam()));
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

// Changes both alike, and leaves any resize of the grid half done.
void Stir(Scene& scene, TestWorld& world, BruteForce& model) {
  const std::vector<Change> changes = scene.SomeChanges();
  const bool update_only = scene.OneIn(5);
  RC_ASSERT(world.Put(changes, update_only) == model.Put(changes, update_only));
  if (scene.OneIn(2)) {
    const Names ids = scene.SomeIds();
    RC_ASSERT(world.Remove(ids) == model.Remove(ids));
  }
  world.now += absl::Seconds(2);
  for (int step = 0; step < 2; ++step) {
    WorkBudget budget(scene.Below(8000));
    world->Maintain(world.now, budget);
  }
}

void CheckQueries(Scene& scene, const Reading& reading, const BruteForce& model) {
  for (int i = 0; i < 12; ++i) {
    Question query = scene.AnyQuery();
    const AnswerForm form = scene.AnyFormFor(query);
    std::optional<Entities> answer = Ask(reading, query, form);
    if (answer && form.order == Order::kNone) std::ranges::sort(*answer, {}, &Entity::id);
    const std::optional<Entities> expected = model.Ask(query, form);
    RC_ASSERT(answer.has_value() == expected.has_value());
    RC_ASSERT(answer.value_or(Entities()) == expected.value_or(Entities()));
  }
}

TEST_P(MatchesBruteForce, Queries) {
  ForAllScenes([](Scene& scene) {
    TestWorld world(scene.settings());
    BruteForce model(scene.settings());
    for (int round = 0; round < 4; ++round) {
      Stir(scene, world, model);
      RC_ASSERT(world.All() == model.All());
      RC_ASSERT(world->size() == model.All().size());
      CheckQueries(scene, world->Read(), model);
    }
    WorkBudget budget = WorkBudget::Slice();
    CheckQueries(
        scene,
        Reading(
            world->Read().Freeze(
                {Columns::With(Column::kSent, scene.settings().all_fields()), true, true}, budget),
            0),
        model);
  });
}

TEST_P(MatchesBruteForce, Neighbors) {
  ForAllScenes([](Scene& scene) {
    TestWorld world(scene.settings());
    BruteForce model(scene.settings());
    for (int round = 0; round < 2; ++round) {
      Stir(scene, world, model);
      const NeighborsRequest request = scene.AnyNeighborsRequest();
      std::map<Name, Names> lists = NeighborsIn(world->Read(), request);
      for (auto& [subject, list] : lists) {
        if (request.order == Order::kNone) std::ranges::sort(list);
      }
      RC_ASSERT(lists == model.Neighbors(request));
    }
  });
}

TEST_P(MatchesBruteForce, Overlaps) {
  ForAllScenes([](Scene& scene) {
    TestWorld world(scene.settings());
    BruteForce model(scene.settings());
    for (int round = 0; round < 2; ++round) {
      Stir(scene, world, model);
      const OverlapsRequest request = scene.AnyOverlapsRequest();
      Pairs pairs = OverlapsIn(world->Read(), request);
      if (request.order == Order::kNone) std::ranges::sort(pairs);
      RC_ASSERT(pairs == model.Overlaps(request));
    }
  });
}

TEST_P(MatchesBruteForce, SumsAreThoseOfTheListsInOrder) {
  ForAllScenes(
      [](Scene& scene) {
        TestWorld world(scene.settings());
        BruteForce model(scene.settings());
        for (int round = 0; round < 2; ++round) Stir(scene, world, model);
        NeighborsRequest request = scene.AnyNeighborsRequest();
        request.order = Order::kId;
        const bool has_fields = !scene.settings().fields.empty();
        request.sums = {{&kDx, 0},
                        {&kDy, 1},
                        {scene.settings().is_volume() ? &kDz : &kDx, 2},
                        {has_fields ? &Field(1) : &kDy, 0}};
        WorkBudget budget = WorkBudget::Unlimited();
        NeighborsRun run(world->Read().Freeze(request.Needs(), budget), request, 0);
        RC_ASSERT(run.Advance(budget).ok() && run.done());
        for (const Row subject : run.subjects()) {
          const Question around = {
              .shape = request.k > 0 ? RangeKind::kNearest : RangeKind::kCircle,
              .around = run.snapshot().table().ids[subject],
              .radius = request.radius.value_or(kInfinity),
              .k = request.k,
              .filter = request.neighbor_filter};
          const Entities others =
              *model.Ask(around, {{.distance = true, .offset = true, .fields = 0xffff}});
          std::array<double, 4> sums = {};
          for (const Entity& other : others) {
            sums[0] += other.offset.x;
            sums[3] += has_fields ? other.fields[1] : other.offset.y;
            if (other.distance == 0) continue;
            sums[1] += other.offset.y / other.distance;
            sums[2] += (scene.settings().is_volume() ? other.offset.z : other.offset.x) /
                       other.distance / other.distance;
          }
          RC_ASSERT(run.sums().count(subject) == others.size());
          for (size_t sum = 0; sum < sums.size(); ++sum)
            RC_ASSERT(run.sums().value(subject, sum) == sums[sum]);
        }
      },
      40);
}

// So many that the searches for the nearest take their short cuts.
TEST_P(MatchesBruteForce, TheNearestInCrowdsAndUnderRareFilters) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> fraction(0, 1);
  for (const SpaceKind space : {SpaceKind::kPlane, SpaceKind::kEarth}) {
    const WorldSettings settings = {.cell_size = space == SpaceKind::kEarth ? 1e5 : 1,
                                    .space_kind = space};
    const TestWorld world(settings);
    BruteForce model(settings);
    std::vector<Change> rows;
    for (int id = 0; id < 9000; ++id) {
      const double spread = std::array{0.0, 1e-5, 60.0}[id % 3];
      rows.push_back({random(), At(id % 3 + spread * fraction(random), spread * fraction(random)),
                      id % 2001 == 2 ? 3 : id % 2});
    }
    for (int round = 0; round < 2; ++round) {
      world.Put(rows);
      model.Put(rows);
      const NeighborsRequest request = {.k = 3, .order = Order::kDistance};
      const std::map<Name, Names> lists = NeighborsIn(world->Read(), request);
      for (const size_t row : {0, 3, 6, 9, 1, 4, 2, 5}) {
        Question query = {
            .shape = RangeKind::kNearest, .around = rows[row].id.id(), .k = request.k};
        const Names nearest = NamesOf(*model.Ask(query, {.order = Order::kDistance}));
        ASSERT_EQ(world.Ids(query), nearest);
        ASSERT_EQ(lists.at(rows[row].id), nearest);
        if (row % 3 == 0 && row != 9) continue;
        for (const uint64_t tags : {1, 2, 4}) {
          query.filter.all = tags;
          ASSERT_EQ(world.Ids(query), NamesOf(*model.Ask(query, {.order = Order::kDistance})));
        }
      }
      // The first of the pile leave it.
      for (const Name& id : world.Ids({.shape = RangeKind::kNearest, .k = 2})) {
        std::ranges::find(rows, id, &Change::id)->position = At(30, 30);
      }
      ASSERT_EQ(world.Ids({.shape = RangeKind::kNearest, .k = 3}).size(), 3);
      world.Put(rows);
      model.Put(rows);
      const Question at_the_pile = {.shape = RangeKind::kNearest, .k = 3};
      ASSERT_EQ(world.Ids(at_the_pile),
                NamesOf(*model.Ask(at_the_pile, {.order = Order::kDistance})));
    }
  }
}

// Each crowd is asked often enough to get a tree, and again after it has changed.
TEST(TheFirstFew, InCrowdsOfPointsAndBallsAndFromFarAway) {
  std::mt19937_64 random(1);
  const auto up_to = [&](double most) { return std::uniform_real_distribution(0.0, most)(random); };
  const WorldSettings plane = {.cell_size = 1, .fields = {"hp"}};
  WorldSettings torus = plane;
  torus.bounds = Box{{}, {64, 64}};
  torus.wrap = true;
  for (const WorldSettings& settings :
       {plane, torus,
        WorldSettings{.cell_size = 1e5, .space_kind = SpaceKind::kEarth, .fields = {"hp"}}}) {
    const bool on_earth = settings.space_kind == SpaceKind::kEarth;
    const TestWorld world(settings);
    BruteForce model(settings);
    std::vector<Change> rows;
    for (int i = 0; i < 3000; ++i) {
      const int kind = i % 5;
      const double spread = std::array{0.0, 1e-5, 0.0, 1e-6, 30.0}[kind];
      rows.push_back({.id = random(),
                      .position = At(3 * kind + up_to(spread), up_to(spread)),
                      .tags = i % 2,
                      .radius = kind == 2   ? up_to(0.2)
                                : kind == 3 ? 0.1
                                            : 0,
                      .fields = {{0, i % 7}}});
    }
    for (int round = 0; round < 2; ++round) {
      world.Put(rows);
      model.Put(rows);
      for (int asked = 0; asked < 150; ++asked) {
        const Change& someone = rows[random() % rows.size()];
        const double away = std::array{0.0, 0.01, 3.0, on_earth ? 80 : 5e3}[asked % 4];
        Question query = {.shape = RangeKind::kNearest, .k = 1 + static_cast<uint32_t>(asked % 5)};
        query.center = someone.position->min - Point{up_to(away), up_to(away)};
        if (asked % 3 == 0) query.filter = {.all = 1, .where = {{0, 2, 5}}};
        if (asked % 7 == 0) query.around = someone.id.id();
        if (asked % 5 == 0) query.excluded = world.Ids(query);
        AnswerForm form = {.order = Order::kDistance};
        if (asked % 7 == 1 && away < 10 && !on_earth) {
          query.shape = RangeKind::kSegment;
          query.way = someone.position->min + Point{0.1, 0.1};
          query.radius = 0.15;
          form.order = Order::kFraction;
        }
        ASSERT_EQ(world.Ids(query), NamesOf(*model.Ask(query, form))) << asked;
      }
      std::ranges::shuffle(rows, random);
      for (size_t i = 0; i < 300; ++i) std::swap(rows[i].id, rows[i + 300].id);
    }
  }
}

TEST_P(MatchesBruteForce, AReportedDistanceIsTheLeastRadiusThatFindsAnEntity) {
  ForAllScenes([](Scene& scene) {
    const Orbits orbits = scene.AnyOrbits();
    const TestWorld world(orbits.settings);
    BruteForce model(orbits.settings);
    world.Put(orbits.rows);
    model.Put(orbits.rows);
    const AnswerForm ranked = {{.distance = true}, Order::kDistance};
    const Entities reported = *Ask(world->Read(), {.around = Orbits::kHub}, ranked);
    RC_ASSERT(reported == *model.Ask({.around = Orbits::kHub}, ranked));

    for (uint32_t rank = 0; rank < reported.size(); ++rank) {
      const Entity& entity = reported[rank];
      for (const double radius : {entity.distance, std::nextafter(entity.distance, 0)}) {
        const Names found = world.Ids({.center = orbits.center, .radius = radius});
        RC_ASSERT(std::ranges::binary_search(found, entity.id) == (radius == entity.distance));
        for (const uint32_t k : {0U, rank + 1, UINT32_MAX}) {
          const Question query = {.shape = k > 0 ? RangeKind::kNearest : RangeKind::kCircle,
                                  .around = Orbits::kHub,
                                  .radius = radius,
                                  .k = k};
          RC_ASSERT(*Ask(world->Read(), query, ranked) == *model.Ask(query, ranked));
          if (!scene.OneIn(30)) continue;
          const NeighborsRequest request = {
              .radius = radius, .k = k, .order = scene.OneOf({Order::kId, Order::kDistance})};
          RC_ASSERT(NeighborsIn(world->Read(), request) == model.Neighbors(request));
        }
      }
    }
  });
}

TEST_P(MatchesBruteForce, AReportedDistanceFindsAnyKindOfEntityInAnySpace) {
  ForAllScenes([](Scene& scene) {
    TestWorld world(scene.settings());
    BruteForce model(scene.settings());
    for (int round = 0; round < 2; ++round) Stir(scene, world, model);
    const Name hub = scene.AnyId();
    const Entities reported =
        Ask(world->Read(), {.around = hub.id()}, {{.distance = true}}).value_or(Entities());
    for (size_t i = 0; i < std::min<size_t>(reported.size(), 10); ++i) {
      const Entity& entity = reported[scene.Below(reported.size())];
      for (const double radius : {entity.distance, std::nextafter(entity.distance, 0)}) {
        const Names found = world.Ids({.around = hub.id(), .radius = radius});
        RC_ASSERT(std::ranges::binary_search(found, entity.id) == (radius == entity.distance));
        if (i == 0)
          RC_ASSERT(NeighborsIn(world->Read(), {.radius = radius, .order = Order::kId}).at(hub) ==
                    found);
      }
    }
  });
}

// Neighbors first measures in floats, which cannot tell these from the edge of the circle.
TEST_P(MatchesBruteForce, NeighborsAHairFromTheEdge) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> fraction(0, 1);
  for (const double radius : {1e-170, 1e-9, 0.3, 100.0, 1e14}) {
    for (const double origin : {0.0, 3 * radius, 5e14}) {
      std::vector<Change> rows;
      for (int hub = 0; hub < 30; ++hub) {
        const Point center = {origin + 3 * radius * fraction(random),
                              3 * radius * fraction(random)};
        rows.push_back({rows.size(), Box::At(center)});
        for (const double hair : {0.0, 1e-15, -1e-15, 1e-10, -1e-10, 1e-7, -1e-7, 3e-6, -3e-6}) {
          const double angle = 7 * fraction(random);
          const double distance = radius * (1 + hair);
          rows.push_back({rows.size(), At(center.x + distance * std::cos(angle),
                                          center.y + distance * std::sin(angle))});
        }
      }
      const WorldSettings settings = {.cell_size = std::clamp(2 * radius, 1e-9, 1e15)};
      const TestWorld world(settings);
      BruteForce model(settings);
      world.Put(rows);
      model.Put(rows, false);
      const NeighborsRequest request = {.radius = radius, .order = Order::kId};
      ASSERT_TRUE(NeighborsIn(world->Read(), request) == model.Neighbors(request))
          << "radius " << radius << " at " << origin;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, MatchesBruteForce,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace nearfield::server
