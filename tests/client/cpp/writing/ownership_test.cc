// Named writers: what they own, how it passes on, and what happens to it when they go.

#include <algorithm>
#include <numeric>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using testing::ElementsAre;

class Ownership : public ServedWorld {
 protected:
  // A writer that is open and owns `ids`.
  Writer Owner(const WriterOptions& options, const Ids& ids = {}) {
    Writer writer = world_.OpenWriter(options);
    for (const Id& id : ids) EXPECT_OK(writer.Put(id, {0, 0}, {.own = true}));
    EXPECT_OK(writer.Flush());
    return writer;
  }

  Ids OwnedBy(const std::string& name) const {
    Ids ids;
    const Neighborhoods all =
        Must(world_.Neighbors({.radius = 1, .order = Order::kId, .owner = name}));
    for (const Neighborhood around : all) ids.push_back(around.subject().id());
    return ids;
  }
};

TEST_F(Ownership, OthersChangesAreRefusedUnlessForced) {
  Writer ann = Owner({.name = "ann"}, {1, 2, 3});
  Writer bob = Owner({.name = "bob"});
  ASSERT_OK(bob.Put(1, {5, 5}, {.own = true}));
  ASSERT_OK(bob.Remove(2));
  ASSERT_OK(bob.HandOver({2, 9}, "bob"));
  ASSERT_OK(bob.Remove(3, {.report_removed = true, .force = true}));
  ASSERT_OK(bob.Flush());

  const Outcome outcome = bob.TakeOutcome();
  EXPECT_EQ(outcome.refused, (Ids{1, 2, 2}));
  EXPECT_EQ(outcome.absent, Ids{9});
  EXPECT_EQ(outcome.removed, Ids{3});
  EXPECT_THAT(Must(world_.Scan()).x, ElementsAre(0, 0));
  EXPECT_TRUE(Eventually([&] { return ann.TakeOutcome().lost == Ids{3}; }));
}

TEST_F(Ownership, PassesOnAndIsGivenUp) {
  Writer ann = Owner({.name = "ann"}, {1, 2, 3, 4});
  Writer bob = Owner({.name = "bob"});
  Writer unnamed = Owner({});
  ASSERT_OK(ann.HandOver({1}, "bob"));
  ASSERT_OK(ann.HandOver({2}, unnamed.name()));
  ASSERT_OK(ann.Release({3}));
  ASSERT_OK(ann.Flush());
  EXPECT_TRUE(Eventually([&] { return bob.TakeOutcome().gained == Ids{1}; }));
  EXPECT_EQ(OwnedBy("ann"), Ids{4});
  EXPECT_EQ(OwnedBy(unnamed.name()), Ids{2});

  ASSERT_OK(bob.RemoveAll({1, 2, 3, 4}));
  ASSERT_OK(bob.Flush());
  EXPECT_EQ(IdsIn(world_), (Ids{2, 4}));
}

TEST_F(Ownership, AFreshOpenLearnsWhatTheNameOwnsAndFencesTheOlderWriter) {
  // More than one message of an ack holds.
  std::vector<uint64_t> ids(200'000);
  std::iota(ids.begin(), ids.end(), 0);
  const std::vector<double> x(ids.begin(), ids.end());
  Writer older = world_.OpenWriter({.name = "ann"});
  ASSERT_OK(older.Put({.ids = ids, .x = x, .y = x, .own = true}));
  ASSERT_OK(older.Flush());
  EXPECT_EQ(Must(older.AwaitOpen()), Ids{});

  Writer newer = world_.OpenWriter({.name = "ann"});
  Ids owned = Must(newer.AwaitOpen());
  std::ranges::sort(owned.integers);
  EXPECT_TRUE(owned.integers == ids);
  EXPECT_TRUE(Eventually([&] { return !older.status().ok(); }));
  EXPECT_THAT(older.Put(1, {0, 0}), Fails(Code::kAborted, "ann"));
  EXPECT_OK(newer.Close());
}

TEST_F(Ownership, ALapsedLeaseReleasesOrRemoves) {
  // The lease comes with a second open, since one so short could lapse before the put is applied.
  const auto leave = [&](const WriterOptions& options, const Ids& ids) {
    Owner({.name = options.name}, ids).Cancel();
    Writer leased = world_.OpenWriter(options);
    EXPECT_TRUE(Eventually([&] { return leased.progress().connected || !leased.status().ok(); }));
    leased.Cancel();
  };
  leave({.name = "ann", .lease_seconds = 0.05}, {1});
  leave({.name = "bob", .lease_seconds = 0.05, .on_lapse = LapseAction::kRemove}, {2});
  Owner({.name = "cy", .on_lapse = LapseAction::kRemove}, {3}).Cancel();
  EXPECT_TRUE(Eventually([&] { return IdsIn(world_) == Ids{1, 3} && OwnedBy("ann").empty(); }));
  EXPECT_EQ(OwnedBy("cy"), Ids{3});
}

TEST_F(Ownership, TheWorldListsItsWritersUntilTheyCloseOwningNothing) {
  Writer ann = Owner({.name = "ann", .lease_seconds = 900}, {1, 2});
  Writer unnamed = Owner({});
  EXPECT_EQ(Must(world_.Show()).writer_count, 2);
  ASSERT_OK(ann.Close());
  ASSERT_OK(unnamed.Close());
  ASSERT_TRUE(Eventually([&] { return Must(world_.Show()).writer_count == 1; }));
  const WriterInfo info = Must(world_.Show()).writers.at(0);
  EXPECT_EQ(info.name, "ann");
  EXPECT_FALSE(info.connected);
  EXPECT_EQ(info.owned, 2);
  EXPECT_EQ(info.lease_seconds, 900);
}

TEST_F(Ownership, MistakesSayWhatWasExpectedAndChangeNothing) {
  Writer ann = Owner({.name = "ann"}, {1});
  for (const char* name : {"", ".x", "a b", "\xff"}) {
    EXPECT_THAT(ann.HandOver({1}, name), Fails(Code::kInvalidArgument, "a writer's name"));
  }
  EXPECT_THAT(ann.Remove(1, {.priority = 1}), Fails(Code::kInvalidArgument, "not stepped"));
  EXPECT_THAT(ann.Commit(), Fails(Code::kFailedPrecondition, "only a worker"));
  ASSERT_OK(ann.HandOver({1}, "nobody"));
  ASSERT_OK(ann.Flush());
  EXPECT_EQ(ann.TakeOutcome().refused, Ids{1});
  EXPECT_EQ(OwnedBy("ann"), Ids{1});

  EXPECT_THAT(world_.OpenWriter({.name = "\xff"}).AwaitOpen(),
              Fails(Code::kInvalidArgument, "name"));
  EXPECT_THAT(world_.OpenWriter({.worker = true}).AwaitTick(),
              Fails(Code::kInvalidArgument, "not stepped"));
}

}  // namespace
}  // namespace nearfield::test
