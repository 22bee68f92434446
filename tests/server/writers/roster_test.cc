// What writers are told, and may do, only once it is stored; and which of two streams gets a name.

#include <memory>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class OnceStored : public testing::Test {
 protected:
  explicit OnceStored(const WorldSettings& settings = {})
      : world_(std::make_shared<World>("test", settings, 1, absl::Hours(1))) {}

  void BeginSave() { ASSERT_TRUE(world_->Settle(world_.now).save) << "a save is due at once"; }

  void EndSave(TestWriter& waiting) {
    world_->OnStored();
    EXPECT_THAT(world_->TakeAwake(), testing::Contains(waiting.link.id()));
    ASSERT_TRUE(waiting.Pump().ok());
  }

  std::unique_ptr<TestWriter> Open(const Opening& opening) {
    auto writer = std::make_unique<TestWriter>(world_, opening);
    if (opening.name.empty()) return writer;
    BeginSave();
    EndSave(*writer);
    return writer;
  }

  TestWorld world_;
};

TEST_F(OnceStored, EachRemovalIsToldAfterTheSaveThatHoldsIt) {
  for (const char* name : {"a", ""}) {
    const auto writer = Open({name});
    ASSERT_TRUE(writer->Send(BatchBuilder().Put({{1, At(0, 0)}, {2, At(0, 0)}})).ok());
    ASSERT_TRUE(writer->Send(BatchBuilder().Remove({1})).ok());
    BeginSave();
    ASSERT_TRUE(writer->Send(BatchBuilder().Remove({2})).ok());
    EXPECT_THAT(writer->notices, IsEmpty());
    EXPECT_EQ(writer->marks, (Marks{3, 1, 0})) << "no mark runs ahead of its outcome";
    EndSave(*writer);
    EXPECT_THAT(writer->Listed(&Outcome::removed), ElementsAre(1));
    BeginSave();
    EndSave(*writer);
    EXPECT_THAT(writer->Listed(&Outcome::removed), ElementsAre(1, 2));
    EXPECT_EQ(writer->marks, (Marks{3, 3, 3}));
  }
}

TEST_F(OnceStored, ANewOwnersWriteWaitsForTheHandover) {
  const auto a = Open({"a"});
  const auto b = Open({"b"});
  ASSERT_TRUE(a->Send(BatchBuilder().Own({{1, At(0, 0)}}).Handover({1}, "b")).ok());
  ASSERT_TRUE(b->Send(BatchBuilder().Put({{2, At(9, 9)}})).ok());
  ASSERT_TRUE(b->Send(BatchBuilder().Put({{1, At(9, 9)}})).ok());
  BeginSave();
  ASSERT_TRUE(b->Pump().ok());
  EXPECT_THAT(world_.Ids({.center = {9, 9}, .radius = 1}), ElementsAre(2));
  EndSave(*b);
  EXPECT_THAT(world_.Ids({.center = {9, 9}, .radius = 1}), ElementsAre(1, 2));
}

class OnceStoredWhenStepped : public OnceStored {
 protected:
  OnceStoredWhenStepped() : OnceStored({.workers = 1}) {}
};

TEST_F(OnceStoredWhenStepped, AWorkerHasClosed) {
  const auto worker = Open({.name = "a", .worker = true});
  const auto state = [&] {
    WorkBudget budget = WorkBudget::Unlimited();
    return worker->link.Advance(world_.now, budget);
  };
  worker->Close();
  BeginSave();
  EXPECT_EQ(state(), WriterLink::State::kWaiting);
  EndSave(*worker);
  EXPECT_EQ(state(), WriterLink::State::kEnded);
}

TEST(OpeningAfresh, AStreamThatCameFirstButRunsLastFencesNobody) {
  const TestWorld world;
  WriterLink abandoned(world->intake(), {"a"}, 0);
  TestWriter writer(world, {"a"});
  WorkBudget budget = WorkBudget::Unlimited();
  ASSERT_EQ(abandoned.Advance(world.now, budget), WriterLink::State::kEnded);
  EXPECT_TRUE(absl::IsAborted(abandoned.status()));
  abandoned.Disconnect(world.now);
  EXPECT_TRUE(writer.Send(BatchBuilder().Put({{1, At(0, 0)}})).ok());
  EXPECT_EQ(writer.marks.applied, 1);
}

}  // namespace
}  // namespace nearfield::server
