// What a world saves and when.

#include <functional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"
#include "tests/server/store/saved_world.h"
#include "tests/server/world/brute_force.h"
#include "tests/server/world/scenes.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Saving, AWorldComesBackAsItWasAtItsLastSave) {
  size_t partial_saves = 0;
  ForAllScenes([&](Scene& scene) {
    SavedWorld world(scene.settings());
    BruteForce model(scene.settings());
    BruteForce saved = model;
    for (int step = 0; step < 40; ++step) {
      std::vector<Change> changes = scene.SomeChanges();
      Names ids = scene.SomeIds();
      // Mostly a few, so that not every save has everything.
      if (!scene.OneIn(8)) {
        changes.erase(changes.begin() + std::min<size_t>(changes.size(), 4), changes.end());
        ids.erase(ids.begin() + std::min<size_t>(ids.size(), 2), ids.end());
      }
      RC_ASSERT(world.Remove(ids) == model.Remove(ids));
      RC_ASSERT(world.Put(changes) == model.Put(changes));
      WorkBudget budget(scene.Below(8000));
      world->Maintain(world.now += absl::Seconds(2), budget);
      if (scene.OneIn(2)) {
        world.Save();
        saved = model;
        partial_saves += world.writing && world.writing->folds_begun.empty() ? 1 : 0;
      }
      if (!scene.OneIn(8)) continue;
      world.Crash();
      model = saved;
      RC_ASSERT(world.All() == model.All());
      RC_ASSERT(world->size() == model.All().size());
    }
  });
  EXPECT_GT(partial_saves, 100);
}

TEST(Saving, StoredTrailsAppliedByTheInterval) {
  SavedWorld world;
  TestWriter writer(world, {"a"});
  EXPECT_FALSE(writer.opened) << "its generation is stored first";
  world.Save();
  ASSERT_TRUE(writer.Send(Putting(1, 0)).ok());
  EXPECT_EQ(world->SettlementDue(), world.now + kInterval);
  world.now += kInterval;
  ASSERT_TRUE(world.BeginSave());
  ASSERT_TRUE(writer.Send(Putting(2, 0)).ok());
  EXPECT_EQ(writer.marks, (Marks{2, 2, 0}));
  world.EndSave();
  writer.link.Offer({.store_now = true});
  ASSERT_TRUE(writer.Pump().ok());
  EXPECT_EQ(writer.marks, (Marks{2, 2, 1}));
  EXPECT_LE(world->SettlementDue(), world.now);
}

TEST(Saving, ASaveWaitsForRunningBatchesAndHoldsBackNewOnes) {
  SavedWorld world;
  std::vector<Change> rows;
  rows.reserve(5000);
  for (int i = 0; i < 5000; ++i) rows.push_back({i, At(i, 0)});
  world.Put({{9999, At(0, 0)}});
  TestWriter running(world, {});
  TestWriter late(world, {});
  running.link.Offer({1, BatchBuilder().Put(rows).Build()});
  WorkBudget little(5000);
  running.link.Advance(world.now, little);

  ASSERT_TRUE(world->SaveSoon());
  EXPECT_FALSE(world.BeginSave());
  ASSERT_TRUE(late.Send(Putting(7777, 0)).ok() && running.Pump().ok());
  EXPECT_EQ(late.marks.applied, 0);
  ASSERT_TRUE(world.BeginSave());
  EXPECT_EQ(world.RowsIn(kPositionLog), 5001);
  EXPECT_THAT(world->TakeAwake(), testing::Contains(late.link.id()));
}

TEST(Saving, ExpiryTimesSurviveAndLeasesRestart) {
  SavedWorld world;
  ASSERT_TRUE(world.Open({"a", 0, {50, /*removes=*/true}})
                  ->Send(BatchBuilder()
                             .Put({{1, At(0, 0), {}, {}, 10}, {2, At(0, 0), {}, {}, 100}})
                             .Own({{3, At(0, 0)}}))
                  .ok());
  world.Save();
  world.now += absl::Seconds(60);
  world.Crash();
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(2, 3));
  EXPECT_EQ(world->Describe(1).writers.at(0).owned, 1);
  world.Wait(absl::Seconds(40));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(3));
  world.Wait(absl::Seconds(10));
  EXPECT_THAT(world.All(), IsEmpty());
}

TEST(Saving, ANewOwnerIsToldOnceTheHandoverIsStoredAndOnlyOnce) {
  SavedWorld world;
  auto a = world.Open({"a"});
  auto b = world.Open({"b"});
  const uint64_t generation = b->opened->generation;
  ASSERT_TRUE(a->Send(BatchBuilder().Own({{1, At(0, 0)}}).Handover({1}, "b")).ok());
  ASSERT_TRUE(world.BeginSave() && b->Pump().ok());
  EXPECT_THAT(b->notices, IsEmpty());
  world.EndSave();
  ASSERT_TRUE(b->Pump().ok());
  EXPECT_THAT(b->Listed(&Notice::gained), ElementsAre(1));

  a.reset();
  b.reset();
  for (const uint64_t heard : {0, 1}) {
    world.Crash();
    EXPECT_EQ(world.Open({"b", generation}, heard)->Listed(&Notice::gained).size(), 1 - heard);
  }
}

TEST(Saving, NoticesAfterACrashDoNotReuseTheNumbersOfLostOnes) {
  SavedWorld world;
  auto a = world.Open({"a"});
  const uint64_t generation = a->opened->generation;
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(a->Send(BatchBuilder().Put({{i, At(0, 0)}}, true)).ok());
  const uint64_t heard = std::exchange(a, nullptr)->last_notice;
  ASSERT_EQ(heard, 3);
  world.Crash();
  world.Wait(Recovery::kWait);
  ASSERT_TRUE(world.Open({"b"})->Send(BatchBuilder().Own({{7, At(0, 0)}}).Handover({7}, "a")).ok());
  world.Save();
  world.Crash();

  a = world.Open({"a", generation}, heard);
  EXPECT_EQ(a->marks, Marks());
  EXPECT_THAT(a->Listed(&Notice::gained), ElementsAre(7));
  EXPECT_EQ(a->last_notice, 4);

  a.reset();
  world.Crash();
  EXPECT_THAT(world.Open({"a", generation}, 4)->notices, IsEmpty());
}

TEST(Saving, ATickIsPublishedOnceItIsStored) {
  SavedWorld world({.workers = 1});
  auto a = world.Open({.name = "a", .worker = true});
  ASSERT_TRUE(a->Send(BatchBuilder().Own({{1, At(0, 0)}, {2, At(0, 0)}}).Remove({2}), 1).ok());
  ASSERT_TRUE(world.BeginSave());
  ASSERT_TRUE(a->Send(Putting(3, 0), 2).ok());
  EXPECT_EQ(a->marks, (Marks{2, 0, 0}));
  EXPECT_EQ(world->Read().tick(), 0);
  EXPECT_GT(world->SettlementDue(), world.now) << "nor does the next tick close";
  world.EndSave();
  ASSERT_TRUE(a->Pump().ok());
  EXPECT_EQ(a->marks, (Marks{2, 1, 1}));
  const uint64_t checksum = world->Describe(0).stepping->published.checksum;

  a = nullptr;
  world.Crash();
  EXPECT_EQ(world->Read().tick(), 1);
  EXPECT_EQ(world->Describe(0).stepping->published.checksum, checksum);
  EXPECT_THAT(world->Describe(0).stepping->waiting_for, ElementsAre("a"));
  a = world.Open({.name = "a", .worker = true});
  EXPECT_FALSE(a->opened->committed);
  EXPECT_THAT(NamesOf(a->opened->owned), ElementsAre(1));
  EXPECT_THAT(a->Listed(&Outcome::removed), ElementsAre(2));
}

TEST(Saving, AMangledRecordIsRefusedOrHarmless) {
  SavedWorld world({.id_type = IdType::kString, .workers = 1});
  const auto a = world.Open({"a", 0, {5}, true});
  ASSERT_TRUE(
      a->Send(BatchBuilder()
                  .Own({{"x", Box{{0, 0}, {1, 1}}, 1, "data", 9}, {"y", At(2, 2), 0, "", 0}})
                  .Remove({"y"}),
              1)
          .ok());
  ASSERT_TRUE(world.BeginSave());
  world.EndSave();
  // Past the checksums, with the state as record 0.
  const auto load_with = [&](size_t target, const std::function<void(std::string&)>& mangle) {
    Logs logs("test");
    std::string state;
    size_t index = 0;
    const auto copy = [&](LogId log, std::string_view bytes) {
      std::string record(bytes);
      if (index == target) mangle(record);
      index++ == 0 ? void(state = record) : logs.Append(log, record);
      return absl::OkStatus();
    };
    const auto copy_state = [&](std::string_view bytes) { return copy(0, bytes); };
    EXPECT_TRUE(Logs::Read(world.disk, "test", copy_state, copy).ok());
    logs.Commit(state);
    MemoryStore forged;
    forged.Write({{logs.TakeWrite()}});
    return LoadWorld(forged, "test", kInterval, world.now);
  };
  size_t target = 0;
  for (;; ++target) {
    size_t size = 0;
    ASSERT_TRUE(load_with(target, [&](std::string& bytes) { size = bytes.size(); }).ok());
    if (size == 0) break;
    for (size_t at = 0; at < size; ++at) {
      EXPECT_FALSE(load_with(target, [&](std::string& bytes) { bytes.resize(at); }).ok());
      for (const int bits : {0x01, 0x40, 0xff}) {
        const auto loaded = load_with(
            target, [&](std::string& bytes) { bytes[at] = static_cast<char>(bytes[at] ^ bits); });
        if (!loaded.ok()) continue;
        EXPECT_EQ(TestWorld(loaded->world).Ids({.radius = kInfinity}).size(), 1);
      }
    }
  }
  EXPECT_GE(target, 8);
}

}  // namespace
}  // namespace nearfield::server
