// How little a save holds, and that a world is whole however far its folds have come.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/limits/checks.h"
#include "server/store/format.h"
#include "tests/server/store/saved_world.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;

std::set<LogId> LogsIn(const ChangeSet& save) {
  std::set<LogId> logs;
  for (const Record& record : save.records) logs.insert(record.log);
  return logs;
}

// A world of 10,000 entities, some 25 to a cell, with tags and data. All is saved.
class FullWorld : public testing::Test {
 protected:
  static constexpr int kSize = 10'000;
  static constexpr size_t kBytes = size_t{kSize} * (24 + 16 + 10 + 256);

  FullWorld() {
    world_.Put(Rows(0, kSize, [&](int id) { return Change{id, Place(id), 1, data_}; }));
    world_.Save();
  }

  static Box Place(int id, int step = 0) {
    return At(id % 100 + step / 1e4, std::floor(id / 100.0));
  }

  static std::vector<Change> Rows(int first, int count, const auto& row) {
    std::vector<Change> rows;
    rows.reserve(count);
    for (int id = first; id < first + count; ++id) rows.push_back(row(id % kSize));
    return rows;
  }

  // Returns the bytes that the store was given.
  size_t PutAndSave(const std::vector<Change>& rows) {
    const size_t before = world_.disk.written;
    world_.Put(rows);
    world_.Save();
    return world_.disk.written - before;
  }

  const std::string data_ = std::string(256, 'd');
  SavedWorld world_{{.cell_size = 5, .fields = {"hp"}}};
};

TEST_F(FullWorld, MovesWriteOnlyPositionsAndReplaceTheEarlierOnes) {
  for (int step = 1; step < 9; ++step) {
    const auto moved = [&](int id) { return Change{id, Place(id, step), 1, data_}; };
    EXPECT_LT(PutAndSave(Rows(0, kSize, moved)), 24 * kSize + 1000);
    EXPECT_THAT(LogsIn(*world_.writing), ElementsAre(kPositionLog));
    EXPECT_LT(world_.disk.bytes(), kBytes + 5000);
  }
}

TEST_F(FullWorld, ASaveHasExactlyTheColumnsThatChangedOfTheEntitiesThatChanged) {
  PutAndSave(Rows(0, kSize, [&](int id) {
    return Change{.id = id,
                  .position = Place(id % 1000 == 0 ? id + 50 : id, id % 100 == 1 ? 1 : 0),
                  .tags = id < 7 ? 2 : 1,
                  .data = id < 3 ? "new" : data_,
                  .fields = {{0, id < 5 ? 9 : 0}}};
  }));
  EXPECT_EQ(LogsIn(*world_.writing).size(), 4);
  EXPECT_EQ(world_.RowsIn(kPositionLog), 110);
  EXPECT_EQ(world_.RowsIn(kTags.tag), 7);
  EXPECT_EQ(world_.RowsIn(kDataLog), 3);
  EXPECT_EQ(world_.RowsIn(Field(0).tag), 5);

  const size_t before = world_.disk.written;
  world_.Remove({4321});
  world_.Save();
  EXPECT_LT(world_.disk.written - before, 1000);
}

TEST_F(FullWorld, EntitiesThatComeAndGoLeaveOthersColumnsAlone) {
  for (int round = 0; round < 20; ++round) {
    const int first = kSize + 3000 * round;
    std::vector<Change> bullets;
    for (int id = first; id < first + 3000; ++id) bullets.push_back({id, At(id % 100, -9)});
    PutAndSave(bullets);
    Names ids;
    for (const Change& bullet : bullets) ids.push_back(bullet.id);
    world_.Apply(BatchBuilder().RemoveQuietly(ids).Build());
    world_.Save();
    ASSERT_THAT(LogsIn(*world_.writing), ElementsAre(kPositionLog));
    ASSERT_LT(world_.disk.bytes(), kBytes + size_t{4} * 24 * kSize);
  }
}

TEST_F(FullWorld, AFoldGoesInSmallPiecesAndOnlyWhereThereAreChanges) {
  constexpr int kChanges = 100;
  int folds = 0;
  size_t written = 0;
  for (int round = 0; round < 600; ++round) {
    const std::string data(256, static_cast<char>(round));
    written += PutAndSave(
        Rows(round * kChanges, kChanges, [&](int id) { return Change{.id = id, .data = data}; }));
    ASSERT_THAT(LogsIn(*world_.writing), ElementsAre(kDataLog));
    ASSERT_LT(world_.RowsIn(kDataLog), kChanges + kSize / 8);
    ASSERT_LT(world_.disk.bytes(), 2.7 * kBytes);
    folds += std::ssize(world_.writing->folds_ended);
  }
  EXPECT_GE(folds, 3);
  EXPECT_LT(written, 2.8 * 600 * kChanges * (256 + 10));
}

TEST_F(FullWorld, TheStoreShrinksWithTheWorld) {
  Names ids;
  for (int id = 100; id < kSize; ++id) ids.emplace_back(id);
  world_.Apply(BatchBuilder().RemoveQuietly(ids).Build());
  world_.Save();
  EXPECT_LT(world_.disk.bytes(), kBytes / 50);
}

TEST_F(FullWorld, BytesWhileSavingCoversASaveOfEverythingAndLittleMore) {
  size_t copied = 0;
  for (const Record& record : world_.writing->records) {
    const EntityTable& table = record.entities;
    copied += table.ids.integers.capacity() * sizeof(Word) + table.data.bytes();
    for (const Column& column : kStored) copied += table[column].capacity() * sizeof(Word);
    EXPECT_LT(EncodeRecord(record).size(), 400'000);
  }
  EXPECT_GE(world_->BytesWhileSaving(), copied);
  EXPECT_LT(world_->BytesWhileSaving(), 1.1 * copied);
}

TEST(Folding, DataThatComesFasterThanItIsStoredWaits) {
  SavedWorld world;
  TestWriter writer(world, {});
  int next = 0;
  const auto send_a_mebibyte = [&] {
    std::vector<Change> rows;
    for (const int end = next + 256; next < end; ++next) {
      rows.push_back({next, At(next, 0), 0, std::string(4096, 'x')});
    }
    ASSERT_TRUE(writer.Send(BatchBuilder().Put(rows)).ok());
  };
  for (int batch = 0; batch < 10; ++batch) send_a_mebibyte();
  ASSERT_TRUE(world.BeginSave()) << "long before the interval is over";
  for (int batch = 0; batch < 20; ++batch) send_a_mebibyte();
  EXPECT_EQ(writer.marks.applied, 27);
  world->OnStoreFailed(absl::ResourceExhaustedError("the disk is full"));
  ASSERT_TRUE(writer.Pump().ok());
  EXPECT_EQ(writer.marks.applied, 30);
}

TEST(Folding, ASaveHasOnlyTheWritersThatChanged) {
  SavedWorld world;
  std::vector<std::unique_ptr<TestWriter>> writers;
  writers.reserve(100);
  for (int i = 0; i < 100; ++i) writers.push_back(world.Open({Text("writer-", i)}));
  EXPECT_EQ(world.RowsIn(kWriterLog), 1);
  world.Put({{1, At(0, 0)}});
  world.Save();
  EXPECT_EQ(world.RowsIn(kWriterLog), 0);
  const size_t bytes = world.disk.bytes();
  for (int round = 0; round < 1000; ++round) {
    ASSERT_TRUE(writers[round % 10]->Send(Putting(1, round)).ok());
    world.Save();
    ASSERT_LT(world.RowsIn(kWriterLog), 20);
    ASSERT_LT(world.disk.bytes(), 4 * bytes);
  }
  writers[50]->Close();
  world.Wait(kInterval);
  writers.clear();
  world.Crash();
  std::map<uint64_t, int> with_applied;
  for (const WriterInfo& writer : world->Describe(100).writers) ++with_applied[writer.applied];
  EXPECT_EQ(with_applied, (std::map<uint64_t, int>{{0, 89}, {100, 10}}));
}

// All that is saved of a writer's notices.
std::string NoticesOf(World& world, const std::string& name) {
  const Writer& writer = *world.intake()->roster().Find(name);
  const Writer notices = {.mailbox = writer.mailbox, .latest_tick = writer.latest_tick};
  return EncodeRecord({.log = kWriterLog, .writers = {{notices}}}) + Text(writer.mailbox.bytes());
}

TEST(Folding, ASaveHasOnlyTheNoticesThatAreNew) {
  constexpr int kHanded = 20'000;
  constexpr int kRounds = 1500;
  SavedWorld world;
  const auto giver = world.Open({"giver"});
  const auto taker = world.Open({"taker", 0, {1e6}});
  std::vector<Change> rows;
  Names ids;
  rows.reserve(kHanded + kRounds);
  for (int id = 0; id < kHanded + kRounds; ++id) rows.push_back({id, At(id, 0)});
  for (int id = kRounds; id < kHanded + kRounds; ++id) ids.emplace_back(id);
  ASSERT_TRUE(giver->Send(BatchBuilder().Own(rows).Handover(ids, "taker")).ok());
  world.Save();
  size_t written = 0;
  int folds = 0;
  for (int round = 0; round < kRounds; ++round) {
    ASSERT_TRUE(giver->Send(BatchBuilder().Handover({round}, "taker")).ok());
    if (round % 2 == 1) world->intake()->roster().Find("taker")->mailbox.Forget(round / 100);
    const size_t before = world.disk.written;
    world.Save();
    written += world.disk.written - before;
    folds += static_cast<int>(std::ranges::count(world.writing->folds_ended, kWriterLog));
    if (round < 10) {
      ASSERT_LT(world.disk.written - before, 2000);
    }
    if (round % 50 != 0) continue;
    const LoadedWorld loaded = LoadWorld(world.disk, "test", kInterval, world.now).value();
    ASSERT_TRUE(NoticesOf(*loaded.world, "taker") == NoticesOf(*world.get(), "taker")) << round;
  }
  EXPECT_GE(folds, 2);
  EXPECT_LT(written, kRounds * 8000);
}

TEST(Folding, ATicksOutcomeIsNotSavedAgain) {
  SavedWorld world({.workers = 1});
  const auto worker = world.Open({"worker", 0, {}, true});
  std::vector<Change> absent;
  absent.reserve(10'000);
  for (int id = 0; id < 10'000; ++id) absent.push_back({.id = id, .tags = 1});
  ASSERT_TRUE(worker->Send(BatchBuilder().Put(absent), 1).ok());
  world.Wait({});
  ASSERT_TRUE(worker->Pump().ok());
  worker->confirms = true;
  ASSERT_TRUE(worker->Beat().ok());
  const size_t before = world.disk.written;
  world->intake()->roster().saves().SaveSoon();
  world.Save();
  EXPECT_EQ(world.RowsIn(kWriterLog), 1);
  EXPECT_LT(world.disk.written - before, 2000);
  MemoryQuota notices({.bytes = 1});
  const LoadedWorld loaded = LoadWorld(world.disk, "test", kInterval, world.now).value();
  EXPECT_TRUE(NoticesOf(*loaded.world, "worker") == NoticesOf(*world.get(), "worker"));

  loaded.world->ChargeTo({.notices = &notices});
  EXPECT_GT(notices.used(), 80'000);
  loaded.world->DismissWriter("worker", absl::ResourceExhaustedError(""), world.now);
  EXPECT_LT(notices.used(), 1000);
}

TEST(Folding, RemovalsAreChargedUntilTheyAreStoredAndMakeASaveDue) {
  SavedWorld world({.id_type = IdType::kString});
  std::vector<Change> rows;
  rows.reserve(2000);
  for (int id = 0; id < 2000; ++id) {
    rows.push_back({Text(id).c_str(), At(id, 0), 0, std::string(4000, 'x')});
  }
  world.Put(rows);
  world.Save();
  rows.clear();
  Names ids;
  for (int id = 1000; id < 2000; ++id) {
    rows.push_back({ids.emplace_back(Text(std::string(124, 'x'), id).c_str()), At(0, 0)});
  }
  const size_t before = world->BytesWhileSaving();
  for (int round = 0; round < 25; ++round) {
    world.Apply(BatchBuilder().Put(rows).RemoveQuietly(ids).Build());
  }
  ASSERT_TRUE(world.BeginSave()) << "long before the interval is over";
  EXPECT_GT(world->BytesWhileSaving(), before + size_t{2} * 25 * 1000 * 128);
  world.EndSave();
  EXPECT_LT(world->BytesWhileSaving(), before + 100'000);
}

// Large enough that folds take many saves, and with crashes between the writes of one.
class Churn : public testing::TestWithParam<IdType> {
 protected:
  Name SomeId() {
    const uint64_t number = random_() % 3000;
    return GetParam() == IdType::kInt ? Name(number) : Name(Text("id-", number).c_str());
  }

  // Of one column, mostly. Every value may be 0.
  void ChangeSome(size_t count) {
    const uint64_t kind = random_() % 8;
    std::vector<Change> rows;
    Names ids;
    while (rows.size() < count) {
      Change& row = rows.emplace_back(Change{ids.emplace_back(SomeId())});
      const auto value = static_cast<double>(random_() % 3);
      const Point at = {static_cast<double>(random_() % 200), static_cast<double>(random_() % 9)};
      if (kind <= 2) row.position = Box{at, kind == 1 ? at + Point{value, value} : at};
      if (kind == 2 || kind == 3) row.tags = random_() % 3;
      if (kind == 2 || kind == 4) row.data = std::string(random_() % 3 * 12, random_() % 2);
      if (kind == 5) row.fields = {{1, value}};
      if (kind == 6) row.radius = value;
    }
    world_.Apply(kind == 7 ? BatchBuilder().RemoveQuietly(ids).Build()
                           : BatchBuilder().Put(rows).Build());
  }

  std::mt19937_64 random_{1};
  SavedWorld world_{{.id_type = GetParam(), .fields = {"a", "b"}}};
};

INSTANTIATE_TEST_SUITE_P(, Churn, testing::Values(IdType::kInt, IdType::kString));

TEST_P(Churn, AWorldComesBackAsOfTheLastRootThatWasWritten) {
  Entities saved;
  std::set<LogId> folded_in_pieces;
  for (int round = 0; round < 500; ++round) {
    for (int group = 0; group < 6; ++group) ChangeSome(random_() % 50 == 0 ? 4000 : 150);
    WorkBudget budget(random_() % 20'000);
    world_->Maintain(world_.now += absl::Seconds(2), budget);
    ASSERT_TRUE(world_.BeginSave());
    for (const LogId log : world_.writing->folds_ended) {
      if (std::ranges::count(world_.writing->folds_begun, log) == 0) folded_in_pieces.insert(log);
    }
    const std::vector<WorldWrite> writes = WritesOf(*world_.writing, world_.logs, 1);
    const bool crashes = random_() % 25 == 0;
    const size_t count = crashes ? random_() % (writes.size() + 1) : writes.size();
    for (const WorldWrite& write : std::span(writes).first(count)) {
      world_.disk.Write({&write, 1});
      if (!write.pieces.empty() && write.pieces.back().number == 0) saved = world_.All();
    }
    crashes ? world_.Crash() : void(world_->OnStored());
    if (round % 10 != 0 && !crashes) continue;
    const TestWorld loaded(LoadWorld(world_.disk, "test", kInterval, world_.now).value().world);
    ASSERT_TRUE(loaded.All() == saved) << round;
  }
  EXPECT_THAT(folded_in_pieces, ElementsAre(kPositionLog, kDataLog, Field(1).tag, kTags.tag));
}

}  // namespace
}  // namespace nearfield::server
