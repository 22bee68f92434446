// Named writers in a live world: fencing, resuming, ownership and leases.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>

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

std::vector<Change> Row(int count, double y) {
  std::vector<Change> rows;
  rows.reserve(count);
  for (int i = 0; i < count; ++i) rows.push_back({i, At(i, y)});
  return rows;
}

TEST(Writers, AFreshOpenWaitsOutTheRunningBatchAndFencesTheOlderStream) {
  const TestWorld world;
  TestWriter older(world, {"a"});
  older.link.Offer({1, BatchBuilder().Own(Row(5000, 0)).Build()});
  older.link.Offer({2, BatchBuilder().Remove({0}).Build()});
  WorkBudget little(5000);
  older.link.Advance(world.now, little);
  ASSERT_TRUE(older.link.running());

  TestWriter newer(world, {"a"});
  EXPECT_FALSE(newer.opened || newer.link.settled());
  EXPECT_THAT(older.Failure(StatusCode::kAborted), HasSubstr("opened again"));
  EXPECT_THAT(world->TakeAwake(), testing::Contains(newer.link.id()));
  ASSERT_TRUE(newer.Pump().ok());
  EXPECT_EQ(newer.opened->owned.size(), 5000);
  EXPECT_EQ(newer.marks, Marks());
  EXPECT_THAT(TestWriter(world, {"a", older.opened->generation}).Failure(StatusCode::kAborted),
              HasSubstr("cannot resume"));
  EXPECT_TRUE(newer.Send(BatchBuilder().Remove({1})).ok());
}

TEST(Writers, AResumeSkipsWhatCameAndRepeatsWhatWasNotHeard) {
  const TestWorld world;
  world.Put(Row(3, 0));
  TestWriter first(world, {"a"});
  ASSERT_TRUE(first.Send(BatchBuilder().Remove({0})).ok());
  ASSERT_TRUE(first.Send(BatchBuilder().Remove({1})).ok());
  world.Put(Row(3, 0));

  TestWriter second(world, {"a", first.opened->generation}, /*heard=*/1);
  EXPECT_THAT(first.Failure(StatusCode::kUnavailable), HasSubstr("resumed"));
  EXPECT_EQ(second.marks, (Marks{2, 2, 2}));
  second.sequence = 1;
  ASSERT_TRUE(second.Send(BatchBuilder().Remove({1})).ok());
  ASSERT_TRUE(second.Send(BatchBuilder().Remove({2})).ok());
  EXPECT_THAT(second.Listed(&Outcome::removed), ElementsAre(1, 2));
  EXPECT_THAT(NamesOf(world.All()), ElementsAre(0, 1));
}

TEST(Writers, BadBatchesSayWhatWasExpectedAndChangeNothing) {
  const TestWorld world;
  const auto refusal = [&](const Opening& opening, uint64_t sequence, const BatchBuilder& batch,
                           uint64_t tick = 0) {
    TestWriter writer(world, opening);
    writer.link.Offer({sequence, batch.Build(), tick});
    return writer.Failure(StatusCode::kInvalidArgument);
  };
  const BatchBuilder own = BatchBuilder().Own(Row(1, 0));
  EXPECT_EQ(refusal({"a"}, 2, own), "expected batch 1, but got 2");
  EXPECT_EQ(refusal({"a"}, 0, own), "expected batch 1, but got 0");
  EXPECT_THAT(refusal({}, 1, own), HasSubstr("only a named writer"));
  EXPECT_THAT(refusal({"a"}, 1, own, 1), HasSubstr("not stepped"));
  EXPECT_THAT(refusal({.name = "a", .worker = true}, 1, own), HasSubstr("not stepped"));
  EXPECT_THAT(refusal({.name = "a", .lease = {-1}}, 1, own), HasSubstr("lease_seconds is -1"));
  EXPECT_THAT(refusal({.name = "a", .heartbeat_seconds = -1}, 1, own),
              HasSubstr("heartbeat_seconds is -1"));
  EXPECT_THAT(world.All(), IsEmpty());
}

TEST(Writers, ANameThatOwnsNothingIsForgotten) {
  TestWorld world;
  TestWriter(world, {"closes"}).Close();
  EXPECT_THAT(world->Describe(9).writers, IsEmpty());
  TestWriter(world, {"vanishes"}).Pump().IgnoreError();
  TestWriter(world, {"owns"}).Send(BatchBuilder().Own({{1, At(0, 0), {}, {}, 700}})).IgnoreError();
  world.Wait(absl::Seconds(1));
  EXPECT_EQ(world->Describe(0).writer_count, 2);
  world.Wait(Roster::kLongAway);
  EXPECT_EQ(world->Describe(9).writers.at(0).name, "owns");
  EXPECT_EQ(world->Describe(9).writer_count, 1);
  // Its entity expires, after which it goes too.
  world.Wait(absl::Seconds(100));
  world.Wait(Roster::kLongAway);
  EXPECT_EQ(world->Describe(0).writer_count, 0);
}

TEST(Writers, NoticesThatAreNeverHeardAreBounded) {
  Mailbox mailbox;
  const auto notice = std::make_shared<Notice>();
  notice->gained.integers.resize(Mailbox::kMostSentBytes / 4 / sizeof(uint64_t));
  for (int i = 0; i < 100; ++i) mailbox.Post(notice, {});
  EXPECT_EQ(mailbox.After(0)->number, 1) << "what has not been sent is kept far longer";
  EXPECT_EQ(mailbox.After(99)->number, 100);
  EXPECT_EQ(mailbox.After(100), nullptr);
  mailbox.Post(notice, {});
  EXPECT_EQ(mailbox.After(0)->number, 98) << "the newest, and the three before it that fit";
  for (int i = 0; i < 1000; ++i) mailbox.Post(notice, {});
  EXPECT_EQ(mailbox.After(0)->number, mailbox.posted() - 127);
}

TEST(Writers, AResumeCannotHaveHeardWhatWasNeverSent) {
  const TestWorld world;
  TestWriter first(world, {"a"});
  EXPECT_THAT(TestWriter(world, {"a", first.opened->generation}, /*heard=*/5)
                  .Failure(StatusCode::kInvalidArgument),
              HasSubstr("heard is 5, but the last notice was 0"));
  EXPECT_TRUE(first.Send({}).ok());
}

// Three threads pass entities round, each knowing only what it is told.
TEST(Writers, HandoversUnderWayLeaveEachEntityOneOwner) {
  constexpr int kCount = 300;
  const TestWorld world;
  std::vector<std::unique_ptr<TestWriter>> writers;
  for (const char* name : {"0", "1", "2"})
    writers.push_back(std::make_unique<TestWriter>(world, Opening{name}));
  ASSERT_TRUE(writers[0]->Send(BatchBuilder().Own(Row(kCount, 0))).ok());
  std::vector<Names> held = {NamesOf(world.All()), {}, {}};
  const auto collect = [&](int self) {
    EXPECT_TRUE(writers[self]->Pump().ok());
    EXPECT_THAT(writers[self]->Listed(&Outcome::refused), IsEmpty());
    for (const Name& id : writers[self]->Listed(&Notice::gained)) held[self].push_back(id);
    writers[self]->notices.clear();
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int self = 0; self < 3; ++self) {
      threads.emplace_back([&, self] {
        for (int round = 0; round < 500; ++round, std::this_thread::yield()) {
          collect(self);
          Names given;
          std::vector<Change> moves;
          for (; held[self].size() > given.size(); held[self].pop_back()) {
            moves.push_back({given.emplace_back(held[self].back()), At(round, self)});
          }
          const std::string next = std::to_string((self + 1) % 3);
          EXPECT_TRUE(writers[self]->Send(BatchBuilder().Put(moves).Handover(given, next)).ok());
          EXPECT_EQ(world.Ids({}).size(), kCount);
        }
      });
    }
  }
  Names all;
  for (int self = 0; self < 3; ++self) {
    collect(self);
    EXPECT_EQ(world->Describe(3).writers[self].owned, held[self].size());
    all.insert(all.end(), held[self].begin(), held[self].end());
  }
  std::ranges::sort(all);
  EXPECT_EQ(all, NamesOf(world.All()));
}

// Random writers beside a plain model of who owns what. Each writer also keeps its own account of
// what it owns, from nothing but what it sent and was told.
class OwnershipGame {
 public:
  explicit OwnershipGame(Scene& scene)
      : scene_(scene), world_({.id_type = scene.settings().id_type}) {}

  void Step() {
    const auto name = scene_.OneOf<std::string>({"a", "b", "c"});
    Player& player = players_[name];
    if (scene_.OneIn(8)) {
      PassTime();
    } else if (player.stream && !scene_.OneIn(4)) {
      Write(name, player);
    } else if (player.stream && scene_.OneIn(2)) {
      Leave(name, player);
    } else {
      Open(name, player, /*resume=*/player.generation != 0 && scene_.OneIn(2));
    }
    Check();
  }

 private:
  struct Gift {
    std::string giver;
    int givers_life;
    Names ids;
    bool told = false;
  };

  struct Player {
    std::unique_ptr<TestWriter> stream;
    uint64_t generation = 0;
    uint64_t heard = 0;
    uint64_t sent = 0;
    std::set<Name> believed;
    // The model's.
    bool known = false;
    bool resumable = false;
    bool lapsed = false;
    Lease lease;
    absl::Time away_since;
    int life = 0;  // A name that has been forgotten returns as another writer.
    std::vector<Gift> unconfirmed;
  };

  static void Confirm(Player& player) {
    std::erase_if(player.unconfirmed, [](const Gift& gift) { return gift.told; });
  }

  bool CanReceive(const std::string& name) {
    const Player& player = players_[name];
    return player.resumable || (player.known && !player.lapsed && !OwnedBy(name).empty());
  }

  void Give(const std::string& giver, const Names& ids, const std::string& to) {
    for (const Name& id : ids) owners_[id] = to;
    if (to.empty() || to == giver || players_[to].lease.seconds == 0) return;
    players_[to].unconfirmed.push_back({giver, players_[giver].life, ids});
  }

  std::set<Name> OwnedBy(const std::string& name) const {
    std::set<Name> owned;
    for (const auto& [id, owner] : owners_) {
      if (owner == name) owned.insert(id);
    }
    return owned;
  }

  void Open(const std::string& name, Player& player, bool resume) {
    const Lease lease = {scene_.OneOf({0.0, 2.5}), scene_.OneIn(2)};
    auto stream = std::make_unique<TestWriter>(
        world_, Opening{name, resume ? player.generation : 0, lease}, resume ? player.heard : 0);
    RC_ASSERT(stream->Pump().code() ==
              (!resume || player.resumable ? StatusCode::kOk : StatusCode::kAborted));
    if (!stream->opened) return;
    if (player.stream) {
      // What the older stream sends now must count for nothing.
      RC_ASSERT(player.stream->Send(BatchBuilder().Own({{scene_.AnyId(), At(9, 9)}})).code() ==
                (resume ? StatusCode::kUnavailable : StatusCode::kAborted));
    }
    if (!resume) {
      const Names owned = NamesOf(stream->opened->owned);
      player = {.generation = stream->opened->generation,
                .believed = {owned.begin(), owned.end()},
                .known = true,
                .resumable = true,
                .lease = lease,
                .life = player.life + (player.known ? 0 : 1),
                .unconfirmed = player.unconfirmed};
    } else {
      Confirm(player);
    }
    stream->confirms = true;
    RC_ASSERT(stream->marks.applied == player.sent);
    stream->sequence = player.sent;
    player.stream = std::move(stream);
  }

  void Leave(const std::string& name, Player& player) {
    if (scene_.OneIn(2)) {
      player.stream->Close();
      Confirm(player);
      player.resumable = false;
      player.known = !OwnedBy(name).empty();
    }
    player.stream.reset();
    player.away_since = world_.now;
    world_.Wait({});
  }

  void PassTime() {
    world_.Wait(absl::Seconds(1));
    std::vector<std::string> lapsed;
    for (auto& [name, player] : players_) {
      if (player.stream || !player.known || player.lapsed || player.lease.seconds == 0) continue;
      if (world_.now < player.away_since + absl::Seconds(player.lease.seconds)) continue;
      player.lapsed = true;
      player.resumable = false;
      lapsed.push_back(name);
    }
    for (const std::string& name : lapsed) Lapse(name, players_[name]);
  }

  void Lapse(const std::string& name, Player& player) {
    for (; !player.unconfirmed.empty(); player.unconfirmed.pop_back()) {
      Gift& gift = player.unconfirmed.back();
      if (players_[gift.giver].life != gift.givers_life || !CanReceive(gift.giver)) continue;
      const std::set<Name> owned = OwnedBy(name);
      std::erase_if(gift.ids, [&](const Name& id) { return !owned.contains(id); });
      Give(name, gift.ids, gift.giver);
    }
    for (const Name& id : OwnedBy(name)) {
      owners_[id] = "";
      if (player.lease.removes) owners_.erase(id);
    }
  }

  void Write(const std::string& name, Player& player) {
    Names ids = scene_.SomeIds();
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    std::vector<Change> rows;
    for (const Name& id : ids) rows.push_back({id, At(scene_.Below(500), 0)});
    const auto to = scene_.OneOf<std::string>({"a", "b", "c", ""});
    enum Action { kPut, kOwn, kRemove, kForce, kHandover };
    const Action kind = scene_.OneOf({kPut, kOwn, kOwn, kRemove, kForce, kHandover, kHandover});
    BatchBuilder batch;
    if (kind == kPut) batch.Put(rows);
    if (kind == kOwn) batch.Own(rows);
    if (kind == kRemove || kind == kForce) batch.Remove(ids, kind == kForce);
    if (kind == kHandover) batch.Handover(ids, to);

    RC_ASSERT(player.stream->Send(batch).ok());
    Confirm(player);
    ++player.sent;
    Names refused;
    Names given;
    for (const Name& id : ids) {
      if (!owners_.contains(id) && kind != kPut && kind != kOwn) continue;
      std::string& owner = owners_[id];
      if (kind == kHandover ? owner != name || (!to.empty() && !CanReceive(to))
                            : kind != kForce && !owner.empty() && owner != name) {
        refused.push_back(id);
      } else if (kind == kRemove || kind == kForce) {
        owners_.erase(id);
      } else if (kind == kOwn) {
        owner = name;
      } else if (kind == kHandover) {
        given.push_back(id);
      }
    }
    Give(name, given, to);
    const Names told = player.stream->Listed(&Outcome::refused);
    RC_ASSERT(told == refused);
    for (const Name& id : ids) {
      if (kind == kPut || std::ranges::binary_search(told, id)) continue;
      if (kind == kOwn) player.believed.insert(id);
      if (kind != kOwn && !(kind == kHandover && to == name)) player.believed.erase(id);
    }
  }

  void Check() {
    WorkBudget budget = WorkBudget::Slice();
    const auto snapshot =
        world_->Read().Freeze({.columns = {.owner = true}, .sorted = true}, budget);
    Names all;
    for (const auto& [id, owner] : owners_) all.push_back(id);
    RC_ASSERT(NamesOf(snapshot->table().ids) == all);
    for (auto& [name, player] : players_) {
      const absl::StatusOr<Owner> owner = world_->OwnerNamed(name);
      RC_ASSERT(owner.status().code() == (player.known ? StatusCode::kOk : StatusCode::kNotFound));
      std::set<Name> owned;
      for (size_t row = 0; owner.ok() && row < all.size(); ++row) {
        if (snapshot->table()[kOwner][row] == *owner) owned.insert(all[row]);
      }
      RC_ASSERT(owned == OwnedBy(name));
      if (!player.stream) continue;
      RC_ASSERT(player.stream->Pump().ok());
      for (const Notice& notice : std::exchange(player.stream->notices, {})) {
        for (const Name& id : NamesOf(notice.gained)) player.believed.insert(id);
        for (const Name& id : NamesOf(notice.lost)) player.believed.erase(id);
      }
      player.heard = player.stream->last_notice;
      for (Gift& gift : player.unconfirmed) gift.told = true;
      RC_ASSERT(player.believed == OwnedBy(name));
    }
    for (const WriterInfo& writer : world_->Describe(9).writers) {
      RC_ASSERT(writer.owned == OwnedBy(writer.name).size());
    }
  }

  Scene& scene_;
  TestWorld world_;
  std::map<Name, std::string> owners_;
  std::map<std::string, Player> players_;
};

TEST(Writers, AgreeWithAModelOfHandoversFencingAndLapses) {
  ForAllScenes([](Scene& scene) {
    OwnershipGame game(scene);
    for (int step = 0; step < 150; ++step) game.Step();
  });
}

}  // namespace
}  // namespace nearfield::server
