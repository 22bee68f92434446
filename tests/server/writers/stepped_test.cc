// Stepped worlds: the barrier, conflicts within a tick, and workers that come and go.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"
#include "tests/server/world/scenes.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Opening Worker(const std::string& name, const Lease& lease = {}) { return {name, 0, lease, true}; }
Stepping SteppingOf(const TestWorld& world) { return *world->Describe(0).stepping; }
uint64_t TickOf(const TestWorld& world) { return *world->Read().tick(); }

TEST(Stepped, ATickIsPublishedWhenAllHaveCommitted) {
  const TestWorld world({.workers = 2});
  world.Put({{9, At(9, 0)}});
  EXPECT_EQ(TickOf(world), 0) << "before any worker, a write applies at once";

  TestWriter a(world, Worker("a"));
  TestWriter outsider(world, {});
  ASSERT_TRUE(a.Send(Putting(1, 1), 1).ok());
  ASSERT_TRUE(a.Send(Putting(1, 2), 2).ok());
  ASSERT_TRUE(outsider.Send(Putting(8, 8)).ok());
  EXPECT_EQ(SteppingOf(world).vacancies, 1);
  TestWriter b(world, Worker("b"));
  ASSERT_TRUE(b.Send(Putting(2, 1)).ok());
  EXPECT_THAT(SteppingOf(world).waiting_for, ElementsAre("b"));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(9));
  EXPECT_EQ(a.marks, (Marks{1, 0, 0}));

  const Reading before = world->Read();
  ASSERT_TRUE(b.Commit(1).ok());
  EXPECT_THAT(world.All(), ElementsAre(Entity{1, At(1, 0)}, Entity{2, At(1, 0)},
                                       Entity{8, At(8, 0)}, Entity{9, At(9, 0)}));
  EXPECT_THAT(NamesOf(*Ask(before, {}, {})), ElementsAre(9));
  ASSERT_TRUE(a.Pump().ok() && outsider.Pump().ok());
  EXPECT_EQ(a.marks, (Marks{2, 1, 1}));
  EXPECT_EQ(outsider.marks, (Marks{1, 1, 1}));
  EXPECT_EQ(a.notices.at(0).published->checksum, SteppingOf(world).published.checksum);
}

TEST(Stepped, AReaderGetsTheTickThatItWaitedFor) {
  const TestWorld world({.workers = 1});
  const std::shared_ptr<Reservation> second = *world->Reserve({2, /*exactly=*/true});
  TestWriter a(world, Worker("a"));
  for (const int tick : {1, 2, 3}) {
    if (tick < 3) {
      EXPECT_FALSE(second->Take());
    }
    ASSERT_TRUE(a.Send(Putting(tick, 0), tick).ok());
  }
  EXPECT_THAT(NamesOf(*Ask(*second->Take(), {}, {.order = Order::kId})), ElementsAre(1, 2));
  EXPECT_EQ(world->Reserve({2, true}).status(),
            absl::OutOfRangeError("tick 2 has passed; the world is at tick 3"));
  EXPECT_EQ((*world->Reserve({2}))->Take()->tick(), 3);
  EXPECT_EQ(TestWorld()->Reserve({0}).status().code(), StatusCode::kInvalidArgument);
}

TEST(Stepped, BadRequestsSayWhatWasExpectedAndChangeNothing) {
  const TestWorld world({.workers = 1});
  const auto refusal = [&](const Opening& opening, const Submission& submission, StatusCode code) {
    TestWriter writer(world, opening);
    writer.link.Offer(submission);
    return writer.Failure(code);
  };
  const Batch batch = Putting(1, 0).Build();
  EXPECT_EQ(refusal(Worker("a"), {1, batch, 2}, StatusCode::kInvalidArgument),
            "expected a commit of tick 1, but got tick 2");
  EXPECT_THAT(refusal(Worker("b"), {}, StatusCode::kResourceExhausted),
              HasSubstr("expects 1 worker and has a"));
  EXPECT_THAT(refusal({"c"}, {1, batch, 1}, StatusCode::kInvalidArgument),
              HasSubstr("only a worker commits"));
  EXPECT_THAT(refusal(Worker("a"), {1, {.bytes = TestWriter::kMaxTickBytes + 1}},
                      StatusCode::kResourceExhausted),
              HasSubstr("--max-tick-size"));
  ASSERT_TRUE(TestWriter(world, Worker("a")).Commit(1).ok());
  EXPECT_EQ(refusal(Worker("a"), {1, batch, 1}, StatusCode::kInvalidArgument),
            "expected a commit of tick 2, but got tick 1");
  EXPECT_EQ(TickOf(world), 1);
  EXPECT_THAT(world.All(), IsEmpty());
}

TEST(Stepped, AWorkerThatReturnsKeepsOnlyWhatItCommitted) {
  const TestWorld world({.workers = 2});
  world.Put({{9, At(9, 0)}});
  TestWriter b(world, Worker("b"));
  ASSERT_TRUE(TestWriter(world, Worker("a")).Send(Putting(1, 0)).ok());
  {
    TestWriter a(world, Worker("a"));
    EXPECT_FALSE(a.opened->committed);
    ASSERT_TRUE(a.Send(BatchBuilder().Own({{2, At(0, 0)}}).Remove({9}, false, 77), 1).ok());
  }
  {
    TestWriter a(world, Worker("a"));
    EXPECT_EQ(a.opened->open_tick, 1);
    EXPECT_TRUE(a.opened->committed);
    ASSERT_TRUE(b.Commit(1).ok() && a.Pump().ok());
    EXPECT_THAT(a.Listed(&Outcome::removed), ElementsAre(9));
    EXPECT_EQ(a.marks, Marks()) << "that batch was the old generation's";
  }
  const TestWriter a(world, Worker("a"));
  EXPECT_EQ(a.opened->open_tick, 2);
  EXPECT_THAT(NamesOf(a.opened->owned), ElementsAre(2));
  EXPECT_THAT(a.notices.at(0).outcome.priorities, ElementsAre(77));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(2));
}

TEST(Stepped, ADeadlinePublishesWithoutTheStraggler) {
  TestWorld world({.workers = 2, .tick_deadline_seconds = 1});
  TestWriter a(world, Worker("a"));
  TestWriter b(world, Worker("b"));
  ASSERT_TRUE(b.Send(Putting(2, 0)).ok());
  world.Wait(absl::Seconds(5));
  ASSERT_TRUE(a.Send(Putting(1, 0), 1).ok());
  world.Wait(absl::Milliseconds(999));
  EXPECT_EQ(TickOf(world), 0);
  world.Wait(absl::Milliseconds(1));
  ASSERT_TRUE(a.Pump().ok() && b.Commit(1).ok());
  EXPECT_THAT(a.notices.at(0).published->stragglers, ElementsAre("b"));
  EXPECT_THAT(b.notices.at(0).published->stragglers, ElementsAre("b"));
  EXPECT_EQ(b.notices.at(1).missed_tick, 1);
  EXPECT_EQ(b.marks, (Marks{2, 2, 2}));
  ASSERT_TRUE(a.Commit(2).ok() && b.Send(Putting(3, 0), 2).ok());
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1, 3));
  EXPECT_THAT(SteppingOf(world).published.stragglers, IsEmpty());
}

TEST(Stepped, AWorkerThatWasAwayIsToldOnlyOfTheLatestTick) {
  TestWorld world({.workers = 2, .tick_deadline_seconds = 1});
  TestWriter a(world, Worker("a"));
  const uint64_t generation = TestWriter(world, Worker("b")).opened->generation;
  for (const int tick : {1, 2, 3}) {
    ASSERT_TRUE(a.Commit(tick).ok());
    world.Wait(absl::Seconds(1));
  }
  const TestWriter b(world, {"b", generation});
  ASSERT_EQ(b.notices.size(), 1);
  EXPECT_EQ(b.notices[0].published->number, 3);
  EXPECT_EQ(b.last_notice, 1);
}

TEST(Stepped, ExpiryAndLeasesTakeEffectAtTickBoundaries) {
  TestWorld world({.workers = 2});
  TestWriter a(world, Worker("a"));
  ASSERT_TRUE(a.Send(BatchBuilder().Put({{1, At(0, 0), {}, {}, 1}}).Own({{3, At(0, 0)}}), 1).ok());
  ASSERT_TRUE(TestWriter(world, Worker("b", {5, /*removes=*/true}))
                  .Send(BatchBuilder().Own({{2, At(0, 0)}}), 1)
                  .ok());
  world.Wait(absl::Seconds(6));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1, 2, 3));
  ASSERT_TRUE(a.Send(BatchBuilder().Handover({3}, "b"), 2).ok());
  EXPECT_EQ(TickOf(world), 2) << "nobody waits for a worker that has lapsed";
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(3));
  EXPECT_THAT(a.Listed(&Outcome::refused), ElementsAre(3));

  const TestWriter c(world, Worker("c"));
  ASSERT_TRUE(a.Commit(3).ok());
  EXPECT_THAT(SteppingOf(world).waiting_for, ElementsAre("c"));
}

TEST(Stepped, TheNumberOfWorkersCanChange) {
  TestWorld world({.workers = 1});
  TestWriter a(world, Worker("a"));
  ASSERT_TRUE(world->SetWorkers(2).ok());
  auto b = std::make_unique<TestWriter>(world, Worker("b"));
  ASSERT_TRUE(a.Commit(1).ok());
  EXPECT_EQ(world->SetWorkers(1).code(), StatusCode::kFailedPrecondition);
  EXPECT_EQ(world->SetWorkers(0).code(), StatusCode::kInvalidArgument);
  b.reset();
  world.Wait(absl::Hours(1));
  EXPECT_EQ(TickOf(world), 0) << "with no lease, the tick waits";
  ASSERT_TRUE(world->SetWorkers(1).ok());
  world.Wait({});
  EXPECT_EQ(TickOf(world), 1);

  a.Close();
  world.Put({{1, At(0, 0)}});
  EXPECT_EQ(TickOf(world), 2) << "once all have left, a write is a tick of its own";
}

// Worked out apart from the server, from the definition in docs/api.md.
TEST(Stepped, TheChecksumNeverChanges) {
  const TestWorld integers({.workers = 1});
  EXPECT_EQ(SteppingOf(integers).published.checksum, 0);
  integers.Put({{7, At(1.5, -0.0), 5, "twelve bytes"}, {8, Box{{1, 2}, {3, 4}}, 0, ""}});
  EXPECT_EQ(SteppingOf(integers).published.checksum, 0xc812a1c00691bf32);
  const TestWorld strings({.id_type = IdType::kString, .workers = 1});
  strings.Put({{"bob", At(1, 2)}});
  EXPECT_EQ(SteppingOf(strings).published.checksum, 0x7e4da9399f271c07);
}

// One row of a tick, by one of the workers.
struct Move {
  enum Kind { kPut, kOwn, kRemove, kForce, kHandover };

  bool removes() const { return kind == kRemove || kind == kForce; }

  std::string worker;
  Kind kind;
  Name id;
  uint64_t value;  // The x, or the priority.
  std::string to;
};

struct Fate {
  double x = 0;
  std::string owner;
  friend bool operator==(const Fate&, const Fate&) = default;
};

// The rules for one entity. `moves` are in order of name, then of sending. Returns who removed it.
std::string Resolve(std::optional<Fate>& entity, const std::vector<Move>& moves) {
  const std::string owner = entity ? entity->owner : "";
  const Move* winner = nullptr;
  std::set<std::string> removers;
  for (const Move& move : moves) {
    if (!move.removes() || !(owner.empty() || owner == move.worker || move.kind == Move::kForce))
      continue;
    removers.insert(move.worker);
    if (winner == nullptr || move.value <= winner->value) winner = &move;
  }
  std::string remover;
  std::string claimant;
  for (const Move& move : moves) {
    if (move.kind == Move::kHandover) continue;
    if (move.removes()) {
      const bool allowed = owner.empty() || owner == move.worker || move.kind == Move::kForce;
      if (!allowed || winner->worker != move.worker) continue;
      if (entity) remover = move.worker;
      entity.reset();
      claimant.clear();
    } else if (removers.size() == removers.count(move.worker) &&
               (!entity || entity->owner.empty() || entity->owner == move.worker)) {
      entity = Fate{1.0 * move.value, entity ? entity->owner : ""};
      if (move.kind == Move::kOwn && entity->owner.empty()) claimant = move.worker;
    }
  }
  if (!claimant.empty()) entity->owner = claimant;
  const std::string giver = entity ? entity->owner : "";
  for (const Move& move : moves) {
    if (move.kind == Move::kHandover && move.worker == giver && entity->owner == giver)
      entity->owner = move.to;
  }
  return remover;
}

BatchBuilder BatchOf(const Move& move) {
  BatchBuilder batch;
  if (move.kind == Move::kPut) batch.Put({{move.id, At(move.value, 0)}});
  if (move.kind == Move::kOwn) batch.Own({{move.id, At(move.value, 0)}});
  if (move.removes()) batch.Remove({move.id}, move.kind == Move::kForce, move.value);
  if (move.kind == Move::kHandover) batch.Handover({move.id}, move.to);
  return batch;
}

TEST(Stepped, ConflictsResolveByTheRulesWhateverTheArrivalOrder) {
  ForAllScenes([](Scene& scene) {
    const TestWorld world({.id_type = scene.settings().id_type, .workers = 3});
    std::map<std::string, TestWriter> workers;
    for (const char* name : {"b", "c", "a"}) workers.try_emplace(name, world, Worker(name));
    std::map<Name, std::optional<Fate>> model;
    for (uint64_t tick = 1; tick <= 5; ++tick) {
      std::map<Name, std::vector<Move>> moves;
      for (size_t count = scene.Below(200); count > 0; --count) {
        const Move move = {scene.OneOf<std::string>({"a", "b", "c"}),
                           scene.OneOf({Move::kPut, Move::kOwn, Move::kOwn, Move::kRemove,
                                        Move::kForce, Move::kHandover, Move::kHandover}),
                           scene.AnyId(), scene.Below(3),
                           scene.OneOf<std::string>({"a", "b", "c", ""})};
        RC_ASSERT(workers.at(move.worker).Send(BatchOf(move)).ok());
        moves[move.id].push_back(move);
      }
      for (auto& [name, worker] : workers) RC_ASSERT(worker.Commit(tick).ok());

      std::map<Name, std::string> removers;
      for (auto& [id, of_entity] : moves) {
        std::ranges::stable_sort(of_entity, {}, &Move::worker);
        if (const std::string remover = Resolve(model[id], of_entity); !remover.empty())
          removers[id] = remover;
      }
      std::erase_if(model, [](const auto& entry) { return !entry.second; });

      std::map<Name, std::optional<Fate>> actual;
      for (const Entity& entity : world.All()) actual[entity.id] = Fate{entity.position.min.x};
      std::map<Name, std::string> told;
      for (auto& [name, worker] : workers) {
        const NeighborsRequest own = {.radius = 0, .owner = *world->OwnerNamed(name)};
        for (const auto& [id, list] : NeighborsIn(world->Read(), own)) actual.at(id)->owner = name;
        RC_ASSERT(worker.Pump().ok());
        for (const Name& id : worker.Listed(&Outcome::removed))
          RC_ASSERT(told.emplace(id, name).first->second == name);
        worker.notices.clear();
      }
      RC_ASSERT(actual == model);
      RC_ASSERT(told == removers);
    }
  });
}

}  // namespace
}  // namespace nearfield::server
