#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/limits/checks.h"
#include "tests/server/store/saved_world.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Each as "sender>id:data".
std::vector<std::string> MessagesOf(TestWriter& writer) {
  writer.Pump().IgnoreError();
  std::vector<std::string> all;
  for (const Notice& notice : writer.notices) {
    const Messages& messages = notice.messages;
    for (size_t row = 0; row < messages.size(); ++row)
      all.push_back(
          Text(messages.senders[row], ">", messages.ids[row].integer, ":", messages.data[row]));
  }
  return all;
}

TEST(Messages, GoToWhoeverOwnsTheEntityOrElseTheSenderIsTold) {
  const TestWorld world;
  TestWriter a(world, {"a"});
  TestWriter b(world, {"b"});
  TestWriter gun(world, {"gun"});
  world.Put({{2, At(0, 0)}});
  EXPECT_TRUE(a.Send(Owning(1)).ok());
  EXPECT_TRUE(gun.Send(BatchBuilder().Send({1, 2, 3}, "one")).ok());
  EXPECT_TRUE(a.Send(BatchBuilder().Handover({1}, "b")).ok());
  EXPECT_TRUE(gun.Send(BatchBuilder().Send({1}, "two").Send({1}, "three")).ok());
  EXPECT_THAT(MessagesOf(a), ElementsAre("gun>1:one"));
  EXPECT_THAT(MessagesOf(b), ElementsAre("gun>1:two", "gun>1:three"));
  EXPECT_THAT(NamesOf(b.notices.at(0).gained), ElementsAre(1));
  // One crosses its close, and one comes after.
  b.confirms = true;
  EXPECT_TRUE(gun.Send(BatchBuilder().Send({1}, "four")).ok());
  b.Close();
  EXPECT_TRUE(gun.Send(BatchBuilder().Send({1}, "five")).ok());
  EXPECT_THAT(gun.Listed(&Outcome::undelivered), ElementsAre(2, 3, 1, 1));
}

TEST(Messages, ThatALapsedWriterNeverHeardGoToItsHeirOrBack) {
  for (const std::string heir : {"heir", "unknown"}) {
    TestWorld world;
    TestWriter gun(world, {"gun"});
    TestWriter next(world, {"heir"});
    {
      TestWriter owner(world, {"owner", 0, {1, false, heir}});
      owner.confirms = true;
      EXPECT_TRUE(owner.Send(Owning(1)).ok());
      EXPECT_TRUE(gun.Send(BatchBuilder().Send({1}, "heard")).ok());
      EXPECT_THAT(MessagesOf(owner), ElementsAre("gun>1:heard"));
      EXPECT_TRUE(owner.Beat().ok());
    }
    EXPECT_TRUE(gun.Send(BatchBuilder().Send({1}, "late")).ok());
    world.Wait(absl::Seconds(2));
    EXPECT_TRUE(gun.Pump().ok());
    if (heir == "heir") {
      EXPECT_THAT(MessagesOf(next), ElementsAre("gun>1:late"));
      EXPECT_THAT(next.Listed(&Notice::gained), ElementsAre(1));
    }
    EXPECT_EQ(gun.Listed(&Outcome::undelivered), heir == "heir" ? Names() : Names{1});
    EXPECT_THAT(NamesOf(world.All()), ElementsAre(1));
  }
}

TEST(Messages, AFullMailboxRefusesNewOnesAndDropsNone) {
  const TestWorld world;
  TestWriter(world, {"owner"}).Send(Owning(1)).IgnoreError();
  TestWriter gun(world, {"gun"});
  const size_t count = 2 * Mailbox::kMostMessageBytes / kMaxDataBytes;
  EXPECT_TRUE(gun.Send(BatchBuilder().Send(Names(count, 1), std::string(kMaxDataBytes, 'x'))).ok());
  const size_t refused = gun.Listed(&Outcome::undelivered).size();
  EXPECT_NEAR(refused, count / 2.0, count / 20.0);
  TestWriter owner(world, {"owner"});
  EXPECT_EQ(MessagesOf(owner).size(), count - refused);
}

TEST(Messages, ArriveOnceStoredAndOutliveACrashWithTheHeir) {
  SavedWorld world;
  auto owner = world.Open({"owner", 0, {1, false, "heir"}});
  auto gun = world.Open({"gun"});
  EXPECT_TRUE(owner->Send(Owning(1)).ok());
  EXPECT_TRUE(gun->Send(BatchBuilder().Send({1}, "hit")).ok());
  EXPECT_THAT(MessagesOf(*owner), IsEmpty());
  world.Wait({});
  EXPECT_THAT(MessagesOf(*owner), ElementsAre("gun>1:hit"));
  owner.reset();
  gun.reset();
  world.Crash();
  const auto heir = world.Open({"heir"});
  world.Wait(absl::Seconds(10));
  EXPECT_THAT(MessagesOf(*heir), ElementsAre("gun>1:hit"));
  EXPECT_THAT(heir->Listed(&Notice::gained), ElementsAre(1));
}

TEST(Messages, ThatWereConfirmedStayDeliveredThroughACrash) {
  SavedWorld world;
  auto owner = world.Open({"owner"});
  owner->confirms = true;
  BatchBuilder many = Owning(1);
  for (int group = 0; group < 20'000; ++group) many.Send({1}, "x");
  EXPECT_TRUE(owner->Send(many).ok());
  world.Wait({});
  EXPECT_EQ(MessagesOf(*owner).size(), 20'000);
  EXPECT_TRUE(owner->Beat().ok());
  world.Wait(kInterval);
  owner.reset();
  world.Crash();
  EXPECT_THAT(MessagesOf(*world.Open({"owner"})), IsEmpty());
}

TEST(Messages, ComeWithTheirTickInAnOrderOfTheirOwn) {
  const TestWorld world({.workers = 2});
  TestWriter a(world, {.name = "a", .worker = true});
  TestWriter b(world, {.name = "b", .worker = true});
  EXPECT_TRUE(b.Send(BatchBuilder().Send({2, 1}, "y", 5).Send({1}, "z", 4).Send({7}, ""), 1).ok());
  EXPECT_THAT(MessagesOf(a), IsEmpty());
  EXPECT_TRUE(a.Send(Owning(1).Own({{2, At(0, 0)}}).Send({1}, "x", 5), 1).ok());
  EXPECT_THAT(MessagesOf(a), ElementsAre("b>1:z", "a>1:x", "b>1:y", "b>2:y"));
  EXPECT_TRUE(a.notices.back().published);
  EXPECT_TRUE(b.Pump().ok());
  EXPECT_THAT(b.Listed(&Outcome::undelivered), ElementsAre(7));
}

}  // namespace
}  // namespace nearfield::server
