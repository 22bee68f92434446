// A crash never reorders writers, and one that returns late undoes nothing.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"
#include "server/writers/live_intake.h"
#include "tests/server/store/saved_world.h"
#include "tests/server/world/brute_force.h"
#include "tests/server/world/scenes.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Keeps its batches until they are stored, and resends them, as the client libraries do.
class Resender {
 public:
  Resender(SavedWorld& world, std::string name) : world_(world), name_(std::move(name)) {
    stream = world.Open({name_});
    generation_ = stream->opened->generation;
  }

  void Send(const BatchBuilder& batch) {
    batches_.push_back(batch);
    ASSERT_TRUE(stream->Send(batch).ok());
  }

  void Disconnect() {
    if (!stream) return;
    stored_ = std::max(stored_, stream->marks.stored);
    heard_ = stream->last_notice;
    orders_.merge(stream->orders);
    stream.reset();
  }

  Opening Resumption() const {
    Opening opening = {.name = name_, .generation = generation_, .stored = stored_};
    for (uint64_t batch = stored_ + 1; orders_.contains(batch); ++batch) {
      opening.orders.push_back(orders_.at(batch));
    }
    return opening;
  }

  void Resume() { stream = world_.Open(Resumption(), heard_); }

  // Offers the next of the batches that the world lacks, and returns whether all are applied.
  bool Resend() {
    const bool more = stream->sequence < batches_.size();
    EXPECT_TRUE((more ? stream->Send(batches_[stream->sequence]) : stream->Pump()).ok());
    return stream->marks.applied == batches_.size();
  }

  void Return() {
    Resume();
    for (size_t batch = 0; batch < batches_.size(); ++batch) Resend();
  }

  std::unique_ptr<TestWriter> stream;

 private:
  SavedWorld& world_;
  const std::string name_;
  uint64_t generation_;
  uint64_t stored_ = 0;
  uint64_t heard_ = 0;
  std::vector<BatchBuilder> batches_;
  std::map<uint64_t, uint64_t> orders_;
};

TEST(Recovery, WritersThatTakeTurnsEndAsIfNothingHadCrashed) {
  ForAllScenes([](Scene& scene) {
    SavedWorld world(scene.settings());
    BruteForce model(scene.settings());
    std::vector<Resender> writers;
    for (const char* name : {"a", "b", "c"}) writers.emplace_back(world, name);
    const auto crash = [&] {
      for (Resender& writer : writers) writer.Disconnect();
      world.Crash();
    };
    for (int step = 0; step < 40; ++step) {
      BatchBuilder batch(scene.settings().is_volume());
      if (const Names ids = scene.SomeIds(); scene.OneIn(2)) {
        model.Remove(ids);
        batch.RemoveQuietly(ids);
      }
      const std::vector<Change> changes = scene.SomeChanges();
      model.Put(changes);
      writers[scene.Below(3)].Send(batch.Put(changes));
      if (scene.OneIn(10)) world.Save();
      if (!scene.OneIn(6)) continue;

      crash();
      // They return and resend in any order, and meanwhile anything may happen again.
      for (std::set<size_t> done; done.size() < writers.size();) {
        const size_t index = scene.Below(writers.size());
        if (!writers[index].stream) writers[index].Resume();
        if (writers[index].Resend()) done.insert(index);
        if (scene.OneIn(20)) world.Save();
        if (scene.OneIn(20)) {
          writers[index].Disconnect();
          done.erase(index);
        } else if (scene.OneIn(60)) {
          crash();
          done.clear();
        }
      }
      RC_ASSERT(world.All() == model.All());
    }
  });
}

class TwoWriters : public testing::Test {
 protected:
  void Crash() {
    a_.Disconnect();
    b_.Disconnect();
    world_.Crash();
  }

  std::map<Name, double> Xs() const {
    std::map<Name, double> xs;
    for (const Entity& entity : world_.All()) xs[entity.id] = entity.position.min.x;
    return xs;
  }

  using Expected = std::map<Name, double>;

  SavedWorld world_;
  Resender a_{world_, "a"};
  Resender b_{world_, "b"};
};

TEST_F(TwoWriters, NewBatchesFollowTheResentOnesAndAreWoken) {
  a_.Send(Putting(1, 10));
  Crash();
  TestWriter newcomer(world_, {});
  ASSERT_TRUE(newcomer.Send(Putting(1, 20)).ok());
  a_.Return();
  EXPECT_THAT(world_.All(), IsEmpty()) << "b may hold an earlier batch";
  world_->TakeAwake();
  b_.Return();
  EXPECT_THAT(world_->TakeAwake(), testing::Contains(a_.stream->link.id()));
  ASSERT_TRUE(a_.Resend());
  EXPECT_THAT(world_->TakeAwake(), testing::Contains(newcomer.link.id()));
  ASSERT_TRUE(newcomer.Pump().ok());
  EXPECT_EQ(Xs(), (Expected{{1, 20}}));
}

TEST_F(TwoWriters, NobodyWaitsForOneThatHadLeftOrOpensAfresh) {
  a_.Disconnect();
  world_.Wait(kInterval);
  Crash();
  world_.Open({"b"});
  EXPECT_THAT(world_.Put({{1, At(0, 0)}}), IsEmpty());
}

TEST_F(TwoWriters, OneThatReturnsAndThenStallsHoldsNobodyUpForLong) {
  a_.Send(Putting(1, 10));
  b_.Send(Putting(1, 20));
  Crash();
  a_.Resume();
  b_.Return();
  EXPECT_THAT(world_.All(), IsEmpty());
  world_.Wait(Recovery::kWait);
  ASSERT_TRUE(b_.Resend() && a_.Resend());
  EXPECT_EQ(Xs(), (Expected{{1, 20}}));
}

TEST_F(TwoWriters, ALateOneSkipsJustTheRowsThatWouldUndoALaterChange) {
  world_.Put({{3, At(0, 0)}, {4, At(0, 0)}, {5, At(0, 0)}});
  b_.Send(Putting(6, 1));
  world_.Save();
  b_.Send(Putting(7, 1));
  a_.Send(BatchBuilder().Put({{1, At(10, 0)}, {2, At(10, 0)}, {3, At(10, 0)}, {7, At(10, 0)}}));
  a_.Send(BatchBuilder().RemoveQuietly({4, 5}).Put({{3, At(11, 0)}}));
  b_.Send(BatchBuilder().RemoveQuietly({1}));
  Crash();
  b_.Return();
  world_.Wait(Recovery::kWait);
  ASSERT_TRUE(b_.Resend());
  b_.Send(BatchBuilder().Put({{2, At(20, 0)}, {4, At(20, 0)}}).Put({{3, {}, /*tags=*/1}}));

  // What it must not undo outlives further crashes, which do not wait for it again.
  for (int crash = 0; crash < 2; ++crash) {
    world_.Save();
    Crash();
    b_.Return();
    b_.Send(Putting(6, 2));
    ASSERT_TRUE(b_.Resend());
  }
  a_.Return();
  EXPECT_THAT(a_.stream->Listed(&Outcome::superseded), ElementsAre(1, 2, 4));
  EXPECT_EQ(Xs(), (Expected{{2, 20}, {3, 11}, {4, 20}, {6, 2}, {7, 10}}));
  a_.Send(Putting(2, 30));
  EXPECT_EQ(Xs().at(2), 30) << "its new batches are like any others";
}

TEST_F(TwoWriters, RowsThatChangedNothingSupersedeNothing) {
  a_.Send(BatchBuilder().Own({{1, At(0, 0)}}));
  world_.Save();
  a_.Send(BatchBuilder().Put({{1, At(10, 0)}, {2, At(10, 0)}}));
  Crash();
  world_.Wait(Recovery::kWait);
  world_.Put({{1, At(20, 0)}, {2, At(20, 0)}}, /*update_only=*/true);
  a_.Return();
  EXPECT_EQ(Xs(), (Expected{{1, 10}, {2, 10}}));
}

TEST_F(TwoWriters, TheServersOwnDelayCostsNobodyTheirTurn) {
  a_.Send(Putting(1, 10));
  b_.Send(BatchBuilder().Put({{1, At(20, 0)}}, /*update_only=*/true));
  Crash();
  a_.stream = std::make_unique<TestWriter>(world_, a_.Resumption());
  b_.stream = std::make_unique<TestWriter>(world_, b_.Resumption());
  ASSERT_TRUE(world_.BeginSave());
  for (int wait = 0; wait < 5; ++wait) world_->Settle(world_.now += Recovery::kWait);
  world_.EndSave();
  EXPECT_FALSE(b_.Resend());
  ASSERT_TRUE(a_.Resend() && b_.Resend());
  EXPECT_EQ(Xs(), (Expected{{1, 20}}));
}

TEST_F(TwoWriters, NothingExpiresOrLapsesAheadOfTheBatchesThatCameFirst) {
  const Lease lease = {1, /*removes=*/true};
  ASSERT_TRUE(world_.Open({"going", 0, lease})->Send(BatchBuilder().Own({{2, At(0, 0)}})).ok());
  a_.Send(BatchBuilder().Put({{3, At(0, 0), {}, {}, 2}, {4, At(0, 0), {}, {}, 2}}));
  a_.Send(BatchBuilder().Put({{5, At(0, 0), {}, {}, 2}}));
  world_.Save();
  a_.Send(BatchBuilder().Put({{3, {}, {}, {}, /*ttl=*/3600}}));
  world_.now += absl::Seconds(3);
  Crash();
  a_.Return();
  a_.Send(BatchBuilder().Put({{4, At(40, 0)}}, /*update_only=*/true));
  world_.Wait(Recovery::kWait - absl::Seconds(1));
  EXPECT_THAT(NamesOf(world_.All()), ElementsAre(2, 3, 4, 5));
  world_.Wait(absl::Seconds(1));
  ASSERT_TRUE(a_.Resend());
  world_.Wait({});
  world_.Wait(absl::Seconds(1));
  EXPECT_THAT(NamesOf(world_.All()), ElementsAre(3, 4));
}

TEST_F(TwoWriters, ALapseThatIsDoneAgainUndoesNothing) {
  ASSERT_TRUE(world_.Open({"gone", 0, {1, true}})->Send(BatchBuilder().Own({{1, At(0, 0)}})).ok());
  world_.Wait(absl::Seconds(1));
  a_.Send(Putting(1, 10));
  Crash();
  b_.Return();
  a_.Return();
  EXPECT_EQ(Xs(), (Expected{{1, 10}}));
}

TEST_F(TwoWriters, OneIsNotWaitedForPastTenMinutes) {
  a_.Send(BatchBuilder().Own({{1, At(0, 0)}}));
  world_.Save();
  Crash();
  world_.Wait(Recovery::kWait + Roster::kLongAway);
  EXPECT_THAT(TestWriter(world_, a_.Resumption()).Failure(absl::StatusCode::kAborted),
              HasSubstr("was away too long"));
  EXPECT_THAT(NamesOf(world_.Open({"a"})->opened->owned), ElementsAre(1));
}

TEST_F(TwoWriters, OneIsNotWaitedForPastAMillionRemovals) {
  a_.Send(Putting(1, 10));
  Crash();
  world_.Wait(Recovery::kWait);
  Names ids;
  for (int id = 0; id <= 1'000'000; ++id) ids.emplace_back(id);
  world_.Remove(ids);
  world_.Wait(kInterval);
  EXPECT_THAT(TestWriter(world_, a_.Resumption()).Failure(absl::StatusCode::kAborted),
              HasSubstr("was away too long"));
  EXPECT_EQ(world_.RowsIn(kLaterChangesLog), 0);
}

TEST_F(TwoWriters, OneIsGivenUpBeforeChangesThatThereIsNoRoomToNote) {
  static MemoryQuota memory({.bytes = size_t{4} << 20});
  a_.Send(Putting(1, 10));
  Crash();
  world_->ChargeTo({.moves = &memory});
  world_.Wait(Recovery::kWait);
  Names ids;
  for (int id = 0; id < 15'000; ++id) ids.emplace_back(id);
  world_.Apply(BatchBuilder().RemoveQuietly(ids).Build());
  EXPECT_GT(memory.used(), 2'000'000);
  EXPECT_FALSE(world_->intake()->roster().recovery().empty());
  for (int id = 15'000; id < 100'000; ++id) ids.emplace_back(id);
  world_.Apply(BatchBuilder().RemoveQuietly(ids).Build());
  EXPECT_THAT(TestWriter(world_, a_.Resumption()).Failure(absl::StatusCode::kResourceExhausted),
              HasSubstr("--max-memory"));
  world_.Wait(kInterval);
  EXPECT_EQ(memory.used(), 0);
}

TEST_F(TwoWriters, TooManyUnstoredBatchesWaitForASave) {
  for (size_t batch = 0; batch <= LiveIntake::kMostUnstored; ++batch) a_.Send({});
  EXPECT_EQ(a_.stream->marks.applied, LiveIntake::kMostUnstored);
  world_.Wait({});
  EXPECT_TRUE(a_.Resend());
}

TEST_F(TwoWriters, ARestoredBackupIsNamed) {
  const MemoryStore backup = world_.disk;
  Resender later(world_, "later");
  a_.Send(Putting(1, 10));
  world_.Save();
  ASSERT_TRUE(a_.Resend());
  later.Disconnect();
  world_.disk = backup;
  Crash();
  for (const Resender* writer : {&a_, &later}) {
    EXPECT_THAT(TestWriter(world_, writer->Resumption()).Failure(absl::StatusCode::kAborted),
                HasSubstr("restored from an older backup"));
  }
  b_.Return();
  EXPECT_THAT(world_.Put({{2, At(0, 0)}}), IsEmpty()) << "nobody waits for them";
}

}  // namespace
}  // namespace nearfield::server
