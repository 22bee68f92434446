// No round and no save has a part of a batch.

#include <optional>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/server/store/saved_world.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

absl::Status SendPiece(TestWriter& writer, const BatchBuilder& batch) {
  writer.link.Offer({.sequence = ++writer.sequence, .batch = batch.Build(), .continues = true});
  return writer.Pump();
}

TEST(Turns, ARoundWaitsForTheBatchThatRunsAndTheNextBatchForTheRound) {
  const TestWorld world;
  std::vector<Change> rows;
  rows.reserve(2000);
  for (int id = 0; id < 2000; ++id) rows.push_back({id, At(id, 0)});
  TestWriter slow(world, {"slow"});
  TestWriter next(world, {"next"});
  slow.link.Offer({++slow.sequence, BatchBuilder().Put(rows).Build()});
  WorkBudget budget(2000);
  slow.link.Advance(world.now, budget);
  ASSERT_TRUE(slow.link.running());

  const LinkId viewer = world->NewLink();
  std::optional<Turn> round(std::in_place, world->turns(), Turns::kRound, viewer);
  EXPECT_FALSE(round->granted());
  EXPECT_TRUE(next.Send(Putting(5000, 0)).ok());
  EXPECT_TRUE(slow.Pump().ok());
  EXPECT_TRUE(next.Pump().ok());
  EXPECT_TRUE(round->granted());
  EXPECT_THAT(world->TakeAwake(), Contains(viewer));
  EXPECT_EQ(world->size(), 2000);

  const Turn later_round(world->turns(), Turns::kRound);
  EXPECT_FALSE(later_round.granted());
  round.reset();
  EXPECT_THAT(world->TakeAwake(), Contains(next.link.id()));
  EXPECT_TRUE(next.Pump().ok());
  EXPECT_EQ(world->size(), 2001);
  EXPECT_TRUE(later_round.granted());
}

TEST(Turns, NothingExpiresOrLapsesDuringARound) {
  TestWorld world;
  world.Put({{1, At(0, 0), {}, {}, 1}});
  TestWriter(world, {"a", 0, {1, true}}).Send(BatchBuilder().Own({{2, At(0, 0)}})).IgnoreError();
  {
    const Turn round(world->turns(), Turns::kRound);
    world.now += absl::Seconds(5);
    WorkBudget budget = WorkBudget::Unlimited();
    world->Maintain(world.now, budget);
    world->Settle(world.now);
    EXPECT_EQ(world->size(), 2);
  }
  world.Wait({});
  EXPECT_EQ(world->size(), 0);
  EXPECT_TRUE(Turn(world->turns(), Turns::kRound).granted());
}

TEST(Pieces, NoneIsAppliedUntilTheLastHasComeAndTheyHoldNobodyUp) {
  const TestWorld world;
  TestWriter writer(world, {"a"});
  EXPECT_TRUE(SendPiece(writer, Putting(1, 0)).ok());
  EXPECT_TRUE(SendPiece(writer, BatchBuilder().Put({{9, At(0, 0)}}, true)).ok());
  EXPECT_TRUE(writer.Beat().ok());
  EXPECT_EQ(writer.marks, Marks());
  EXPECT_THAT(world.All(), IsEmpty());
  EXPECT_TRUE(Turn(world->turns(), Turns::kRound).granted());
  const BatchName third = {"a", writer.opened->generation, 3};
  EXPECT_EQ(world->Shows(third).value(), false);

  EXPECT_TRUE(writer.Send(Putting(2, 0)).ok());
  EXPECT_EQ(writer.marks.applied, 3);
  EXPECT_EQ(world->Shows(third).value(), true);
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1, 2));
  EXPECT_THAT(writer.Listed(&Outcome::absent), ElementsAre(9));

  EXPECT_TRUE(SendPiece(writer, Putting(3, 0)).ok());
  writer.Close();
  EXPECT_THAT(writer.Failure(absl::StatusCode::kInvalidArgument), HasSubstr("which continues"));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(1, 2));
}

TEST(Pieces, KeepTheirPlaceAmongOtherWritersBatchesThroughACrash) {
  SavedWorld world;
  auto first = world.Open({"first"});
  auto second = world.Open({"second"});
  const auto send_first = [&] {
    EXPECT_TRUE(SendPiece(*first, Putting(1, 1)).ok());
    EXPECT_TRUE(first->Send(Putting(2, 1)).ok());
  };
  send_first();
  EXPECT_TRUE(second->Send(Putting(2, 2)).ok());
  const Opening first_again = {.name = "first",
                               .generation = first->opened->generation,
                               .orders = {first->orders.at(1), first->orders.at(2)}};
  const Opening second_again = {
      .name = "second", .generation = second->opened->generation, .orders = {second->orders.at(1)}};
  first.reset();
  second.reset();
  world.Crash();
  second = world.Open(second_again);
  first = world.Open(first_again);
  EXPECT_TRUE(second->Send(Putting(2, 2)).ok());
  send_first();
  EXPECT_TRUE(second->Pump().ok());
  EXPECT_EQ(second->marks.applied, 1);
  EXPECT_EQ(world.All().at(1).position.min.x, 2);
}

}  // namespace
}  // namespace nearfield::server
