#include "server/cluster/placement.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace nearfield::server {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Names = std::vector<std::string>;

Names Worlds(size_t count) {
  Names names;
  for (size_t i = 0; i < count; ++i) names.push_back("w" + std::to_string(i));
  return names;
}

// A placement that follows some keys, which are written as etcd would write them.
class Placements : public testing::Test {
 protected:
  void Write(const std::string& key, const std::optional<std::string>& value) {
    const Entry entry = {key, value, ++revision_};
    keys_.erase(key);
    if (value) keys_[key] = entry;
    placement_.Apply(entry);
  }

  // Returns how many entries took effect.
  size_t Carry(const std::vector<Entry>& plan) {
    size_t count = 0;
    for (const Entry& entry : plan) {
      const auto found = keys_.find(entry.key);
      if (entry.revision != (found == keys_.end() ? 0 : found->second.revision)) continue;
      Write(entry.key, entry.value);
      ++count;
    }
    return count;
  }

  void List(NodeId node, const Member& member = {"host:1"}) {
    Write(Placement::KeyOf(node), Placement::ValueOf(member));
  }
  void Delist(NodeId node) { Write(Placement::KeyOf(node), std::nullopt); }

  void FinishMoves() {
    Carry(placement_.PlanHandovers(Names(placement_.moving().begin(), placement_.moving().end())));
  }

  NodeId HolderOf(const std::string& world) const { return placement_.FindPlace(world)->holder; }

  std::vector<size_t> Loads() const {
    std::vector<size_t> loads;
    for (const auto& [node, member] : placement_.members()) {
      loads.push_back(placement_.WorldsOf(node).size());
    }
    return loads;
  }

  std::map<std::string, Entry> keys_;
  int64_t revision_ = 0;
  Placement placement_;
};

TEST_F(Placements, ReadTheKeysAsTheyAreSpelledInEtcd) {
  Write("nodes/1f", "[::1]:7420");
  Write("nodes/20", "b:2 draining");
  Write("nodes/21", "c:3 ailing PostgreSQL at db: it is down");
  Write("nodes/22", "d:4 a later version's words");
  Write("nodes/nonsense", "e:5");
  Write("worlds/arena", "1f 22 more");
  Write("unknown/key", "1f");
  EXPECT_EQ(placement_.members().size(), 4);
  EXPECT_EQ(placement_.FindMember(0x1f)->address, "[::1]:7420");
  EXPECT_TRUE(placement_.IsDraining(0x20));
  EXPECT_EQ(placement_.FindMember(0x21)->ailment, "PostgreSQL at db: it is down");
  EXPECT_TRUE(placement_.TakesWorlds(0x22));
  EXPECT_EQ(HolderOf("arena"), 0x1f);
  EXPECT_EQ(placement_.FindPlace("arena")->next, 0x22);
  EXPECT_EQ(placement_.revision(), 7);
}

TEST_F(Placements, AnAddressMeansItsLatestRunWhateverTheIds) {
  List(9, {"a:1"});
  List(3, {"a:1"});
  List(5, {"b:1"});
  EXPECT_EQ(placement_.NodeAt("a:1"), 3);
  EXPECT_EQ(placement_.NodeAt("c:1"), kNoNode);
}

TEST_F(Placements, NodesThatDrainOrAilAreGivenNothing) {
  List(1, {.address = "a:1", .ailment = "PostgreSQL"});
  List(2, {.address = "b:1", .draining = true});
  EXPECT_THAT(placement_.PlanPlaces(Worlds(3), 1), IsEmpty());
  EXPECT_EQ(placement_.Coordinator(), 2);
  List(3);
  Carry(placement_.PlanPlaces(Worlds(3), 1));
  EXPECT_THAT(Loads(), ElementsAre(0, 0, 3));
  EXPECT_THAT(placement_.PlanRebalance(), IsEmpty());
}

TEST_F(Placements, NewWorldsGoToTheLeastLoadedAndATieToThePreferred) {
  for (const NodeId node : {1, 2, 3}) List(node);
  Carry(placement_.PlanPlaces(Worlds(1), 2));
  EXPECT_THAT(Loads(), ElementsAre(0, 1, 0));
  EXPECT_EQ(Carry(placement_.PlanPlaces(Worlds(6), 2)), 5);
  EXPECT_THAT(Loads(), ElementsAre(2, 2, 2));
}

TEST_F(Placements, ARescueMovesOnlyTheWorldsOfNodesThatHaveGoneAndOnlyOnce) {
  for (const NodeId node : {1, 2, 3}) List(node);
  Carry(placement_.PlanPlaces(Worlds(6), kNoNode));
  const std::string moving = *placement_.WorldsOf(1).begin();
  Carry({placement_.PlanMove(moving, 3)});
  EXPECT_THAT(placement_.PlanRescue(), IsEmpty());
  Delist(1);
  EXPECT_EQ(placement_.CountUnplaced(), 2);
  const std::vector<Entry> plan = placement_.PlanRescue();
  EXPECT_EQ(Carry(plan), 2);
  EXPECT_EQ(Carry(plan), 0);
  EXPECT_EQ(HolderOf(moving), 3);
  EXPECT_THAT(Loads(), ElementsAre(3, 3));
}

TEST_F(Placements, AWorldThatCanGoNowhereStaysWithItsHolder) {
  List(1);
  Carry(placement_.PlanPlaces(Worlds(1), kNoNode));
  List(2);
  Carry({placement_.PlanMove("w0", 2)});
  Delist(2);
  FinishMoves();
  EXPECT_EQ(HolderOf("w0"), 1);
  EXPECT_THAT(placement_.moving(), IsEmpty());
}

TEST_F(Placements, ARebalanceAsksForTheFewestMovesAndChangesNoHolder) {
  List(1);
  Carry(placement_.PlanPlaces(Worlds(10), kNoNode));
  List(2);
  List(3);
  EXPECT_EQ(Carry(placement_.PlanRebalance()), 6);
  EXPECT_THAT(Loads(), ElementsAre(10, 0, 0));
  EXPECT_THAT(placement_.PlanRebalance(), IsEmpty());
  FinishMoves();
  EXPECT_THAT(Loads(), UnorderedElementsAre(4, 3, 3));
}

TEST_F(Placements, AfterAnyChangesItAgreesWithTheKeysAndCanBeEvenedOut) {
  std::mt19937 random(1);
  for (int step = 0; step < 2000; ++step) {
    const NodeId node = 1 + random() % 6;
    const std::string world = "w" + std::to_string(random() % 40);
    const bool placed = placement_.FindPlace(world) != nullptr;
    switch (random() % 8) {
      case 0:
        Delist(node);
        break;
      case 1:
        List(node);
        break;
      case 2:
        if (placed) Carry({placement_.PlanMove(world, node)});
        break;
      case 3:
        if (placed) Carry({placement_.PlanRemoval(world)});
        break;
      case 4:
        Carry(placement_.PlanRescue());
        FinishMoves();
        Carry(placement_.PlanRebalance());
        FinishMoves();
        if (const std::vector<size_t> loads = Loads(); !loads.empty()) {
          ASSERT_EQ(placement_.CountUnplaced(), 0);
          ASSERT_LE(std::ranges::max(loads) - std::ranges::min(loads), 1);
        }
        break;
      default:
        Carry(placement_.PlanPlaces({&world, 1}, node));
    }
    Placement::Names held;
    for (const auto& [key, entry] : keys_) {
      if (key.starts_with("worlds/") && std::stoull(entry.value.value_or("")) == node) {
        held.insert(key.substr(key.find('/') + 1));
      }
    }
    ASSERT_EQ(placement_.WorldsOf(node), held);
  }
}

}  // namespace
}  // namespace nearfield::server
