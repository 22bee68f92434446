// When a lease lapses, and what then becomes of the entities that its writer never heard of.

#include <memory>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/store/saved_world.h"

namespace nearfield::server {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Lease kRemoving = {.seconds = 1, .removes = true};

// In steps, as a timer would ring.
void Pass(TestWorld& world, absl::Duration time) {
  constexpr absl::Duration kStep = absl::Milliseconds(50);
  for (; time > absl::ZeroDuration(); time -= kStep) world.Wait(kStep);
}

TEST(Heartbeats, ASilentWriterLapsesThoughItsStreamIsOpen) {
  TestWorld world;
  TestWriter beating(world, {.name = "a", .lease = kRemoving, .heartbeat_seconds = 0.5});
  TestWriter never_promised(world, {.name = "b", .lease = kRemoving});
  ASSERT_TRUE(beating.Send(Owning(1)).ok() && never_promised.Send(Owning(2)).ok());
  for (int beat = 0; beat < 10; ++beat) {
    ASSERT_TRUE(beating.Beat().ok() && never_promised.Beat().ok());
    Pass(world, absl::Seconds(1.4));
  }
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1, 2));
  Pass(world, absl::Seconds(0.25));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(2));
  EXPECT_THAT(world->TakeAwake(), testing::Contains(beating.link.id()));
  EXPECT_THAT(beating.Failure(StatusCode::kAborted), HasSubstr("its lease lapsed"));
}

TEST(Heartbeats, TheServersOwnDelaysDoNotCount) {
  TestWorld world;
  TestWriter writer(world, {.name = "a", .lease = kRemoving, .heartbeat_seconds = 0.5});
  ASSERT_TRUE(writer.Send(Owning(1)).ok() && writer.Beat().ok());
  world.Wait(absl::Minutes(1));  // The server stood still, and has yet to read.
  ASSERT_TRUE(writer.Beat().ok());
  writer.link.OnMessage();  // It asks for no more.
  Pass(world, absl::Minutes(1));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1));
}

TEST(Heartbeats, ALostConnectionDoesNotStartTheLeaseAgain) {
  TestWorld world;
  {
    TestWriter writer(world, {.name = "a", .lease = kRemoving, .heartbeat_seconds = 0.5});
    ASSERT_TRUE(writer.Send(Owning(1)).ok() && writer.Beat().ok());
    Pass(world, absl::Seconds(1.4));
  }
  Pass(world, absl::Seconds(0.15));
  EXPECT_THAT(world.All(), IsEmpty());
}

TEST(Handovers, ToAnUnknownOrClosedNameAreRefused) {
  const TestWorld world;
  TestWriter giver(world, {"giver"});
  TestWriter closed(world, {"closed"});
  closed.Close();
  ASSERT_TRUE(giver.Send(Owning(1).Handover({1}, "typo").Handover({1}, "closed")).ok());
  EXPECT_THAT(giver.Listed(&Outcome::refused), ElementsAre(1, 1));
  EXPECT_EQ(world->Describe(9).writers.back().owned, 1);
}

TEST(Handovers, ReturnFromAWriterThatNeverHeardOfThemEvenAcrossACrash) {
  SavedWorld world;
  auto giver = world.Open({"giver"});
  auto taker = world.Open({"taker", 0, kRemoving});
  taker->confirms = true;
  ASSERT_TRUE(giver->Send(Owning(1).Handover({1}, "taker")).ok());
  world.Save();
  ASSERT_TRUE(taker->Pump().ok() && taker->Beat().ok());
  taker.reset();
  ASSERT_TRUE(giver->Send(Owning(2).Handover({2}, "taker")).ok());
  world.Save();
  const uint64_t generation = std::exchange(giver, nullptr)->opened->generation;
  world.Crash();

  giver = world.Open({.name = "giver", .generation = generation, .stored = 2});
  world.Wait(absl::Seconds(1));
  ASSERT_TRUE(giver->Pump().ok());
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(2));
  EXPECT_THAT(giver->Listed(&Notice::gained), ElementsAre(2));
  EXPECT_EQ(world->Describe(1).writers.at(0).owned, 1);
}

TEST(Handovers, ReturnWhileTheDiskIsFailing) {
  SavedWorld world;
  auto giver = world.Open({"giver"});
  world.Open({"taker", 0, kRemoving});
  ASSERT_TRUE(world->SaveSoon() && world.BeginSave());
  world->OnStoreFailed(absl::InternalError("the disk"));
  ASSERT_TRUE(giver->Send(Owning(1).Handover({1}, "taker")).ok());
  world.Wait(absl::Seconds(1));
  EXPECT_EQ(world->Describe(1).writers.at(0).owned, 1);
}

TEST(Handovers, ReturnBetweenTicks) {
  TestWorld world({.workers = 1});
  TestWriter giver(world, {.name = "giver", .worker = true});
  TestWriter(world, {"taker", 0, kRemoving}).Pump().IgnoreError();
  ASSERT_TRUE(giver.Send(Owning(1).Handover({1}, "taker"), 1).ok());
  world.Wait(absl::Seconds(1));
  ASSERT_TRUE(giver.Commit(2).ok());
  EXPECT_THAT(giver.Listed(&Notice::gained), ElementsAre(1));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1));
}

TEST(Lapses, TakeEffectOnceStoredSoThatNoCrashUndoesThem) {
  SavedWorld world;
  ASSERT_TRUE(world.Open({"a", 0, kRemoving})->Send(Owning(1)).ok());
  world.now += absl::Seconds(1);
  ASSERT_TRUE(world.BeginSave());
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1));
  world.EndSave();
  world.Crash();
  EXPECT_THAT(world.All(), IsEmpty());
}

TEST(Lapses, WaitForAWriterThatTheServerLeft) {
  SavedWorld world;
  auto writer = world.Open({"a", 0, kRemoving});
  ASSERT_TRUE(writer->Send(Owning(1)).ok());
  world.Save();
  writer.reset();
  world.Crash();
  world.Wait(Recovery::kWait - absl::Milliseconds(1));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1));
  world.Wait(absl::Milliseconds(1));
  EXPECT_THAT(world.All(), IsEmpty());
}

}  // namespace
}  // namespace nearfield::server
