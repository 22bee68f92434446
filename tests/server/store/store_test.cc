// What every store promises, on SQLite and on a real PostgreSQL, and then what only a cluster's
// does. with_postgres.py runs it.

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/limits/checks.h"
#include "server/store/postgres_store.h"
#include "server/store/sqlite_store.h"
#include "tests/server/store/contents.h"
#include "tests/support/scratch_directory.h"

namespace nearfield::server {
namespace {

using absl::StatusCode;
using test::ScratchDirectory;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const absl::Status kOk;
constexpr absl::Duration kPatience = absl::Seconds(60);

// The URL of an empty schema.
std::string NewSchema() {
  static int count = 0;
  const char* const url = std::getenv("TEST_POSTGRES");
  if (url == nullptr) throw std::runtime_error("run this through with_postgres.py");
  const std::string create = Text("CREATE SCHEMA test", ++count);
  EXPECT_EQ(PostgresConnection(url, kPatience).Run(create.c_str()), kOk);
  return Text(url, "?options=-csearch_path%3Dtest", count);
}

class Databases : public testing::Test {
 protected:
  std::unique_ptr<PostgresStore> OpenPostgres() {
    return PostgresStore::Open(url_, kPatience).value();
  }

  const ScratchDirectory directory_;
  const std::string url_ = NewSchema();
  PostgresConnection sql_{url_, kPatience};
};

class EveryStore : public Databases, public testing::WithParamInterface<std::string> {
 protected:
  static constexpr uint64_t kEpoch = 1;
  const std::vector<std::string> names_ = {"B", "a", "a'; DROP TABLE pieces; --", "b", "{\",\\}"};

  std::unique_ptr<Store> Open() {
    if (GetParam() == "Sqlite") return SqliteStore::Open(directory_.path()).value();
    std::unique_ptr<PostgresStore> store = OpenPostgres();
    for (const std::string& name : names_) EXPECT_EQ(store->Claim(name, kEpoch), kOk);
    return store;
  }

  // Behind the store's back. Each @ stands for the start of a table's name.
  void Alter(const std::string& sql) {
    const bool sqlite = GetParam() == "Sqlite";
    const std::string own = absl::StrReplaceAll(sql, {{"@", sqlite ? "" : "nearfield_"}});
    const std::string file = directory_.path() + "/worlds.sqlite";
    ASSERT_EQ(sqlite
                  ? SqliteConnection::Open(file, SqliteConnection::Access::kWrite)->Run(own.c_str())
                  : sql_.Run(own.c_str()),
              kOk);
  }
};

INSTANTIATE_TEST_SUITE_P(, EveryStore, testing::Values("Sqlite", "Postgres"),
                         [](const auto& kind) { return kind.param; });

TEST_P(EveryStore, RandomWritesMatchAMap) {
  std::mt19937_64 random(1);
  Contents expected;
  std::unique_ptr<Store> store = Open();
  for (int round = 0; round < 60; ++round) {
    std::vector<WorldWrite> writes;
    for (const std::string& name : names_) {
      if (random() % 3 == 0) continue;
      WorldWrite write = {name, !expected.contains(name) || random() % 4 == 0, {}, kEpoch};
      if (write.replace) expected.erase(name);
      for (uint64_t sets = random() % 3; sets > 0; --sets) {
        write.change_sets.push_back(Noise(1 + random() % 20'000, round));
        expected[name].push_back(write.change_sets.back());
      }
      writes.push_back(write);
    }
    ASSERT_THAT(store->Write(writes), Each(kOk));
    if (round % 20 == 19) {
      store.reset();
      store = Open();
    }
    ASSERT_TRUE(ReadAll(*store) == expected) << round;
    ASSERT_TRUE(std::ranges::is_sorted(store->Worlds().value()));
    for (const std::string& name : names_) {
      ASSERT_EQ(absl::IsNotFound(store->Read(name).status()), !expected.contains(name));
    }
  }
}

TEST_P(EveryStore, ALargeChangeSetComesBackWhole) {
  const std::vector<std::string> sets = {Noise(9 << 20, 1), "small", Noise(4 << 20, 2)};
  ASSERT_THAT(Open()->Write({{{"a", true, sets, kEpoch}}}), Each(kOk));
  EXPECT_TRUE(Open()->Read("a").value() == sets);
}

TEST_P(EveryStore, DamageIsFoundAndSparesOtherWorlds) {
  const std::unique_ptr<Store> store = Open();
  for (const char* damage :
       {"UPDATE @pieces SET bytes = 'x' WHERE world = 'a' AND number = 1",
        "UPDATE @pieces SET number = 9 WHERE world = 'a' AND number = 1",
        "UPDATE @pieces SET last = NOT last WHERE world = 'a'",
        "DELETE FROM @pieces WHERE world = 'a' AND number = 2",
        "DELETE FROM @pieces WHERE world = 'a'", "DELETE FROM @worlds WHERE name = 'a'"}) {
    ASSERT_THAT(store->Write({{{"a", true, {"1", "2"}, kEpoch}, {"b", true, {"3"}, kEpoch}}}),
                Each(kOk));
    Alter(damage);
    EXPECT_EQ(store->Read("a").status().code(), StatusCode::kDataLoss) << damage;
    EXPECT_THAT(store->Read("b").value(), ElementsAre("3"));
  }
}

TEST_P(EveryStore, ABackupHasEveryWorld) {
  const std::unique_ptr<Store> store = Open();
  ASSERT_THAT(store->Write({{{"a", true, {"1", "2"}, kEpoch}, {"b", true, {"3"}, kEpoch}}}),
              Each(kOk));
  const ScratchDirectory copy;
  ASSERT_EQ(SqliteStore::BackUp(*store, copy.path()), kOk);
  EXPECT_EQ(ReadAll(*SqliteStore::Open(copy.path()).value()),
            (Contents{{"a", {"1", "2"}}, {"b", {"3"}}}));
}

class ClusterStore : public Databases {
 protected:
  // A store that holds worlds "a" and "b" under epoch 1.
  std::unique_ptr<PostgresStore> Holder() {
    std::unique_ptr<PostgresStore> store = OpenPostgres();
    for (const char* name : {"a", "b"}) {
      EXPECT_EQ(store->Claim(name, 1), kOk);
      EXPECT_THAT(store->Write({{{name, true, {"base"}, 1}}}), Each(kOk));
    }
    return store;
  }

  // Makes every commit of a save wait, with its rows locked, until ResumeCommits.
  void HoldCommits() {
    for (const char* sql : {
             R"(CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS
                'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END')",
             R"(CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON nearfield_pieces
                INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold())",
             "SELECT pg_advisory_lock(1)"}) {
      ASSERT_EQ(sql_.Run(sql), kOk);
    }
  }
  bool ACommitIsHeld() {
    return sql_.Integer("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
               .value() > 0;
  }
  void ResumeCommits() { ASSERT_EQ(sql_.Run("SELECT pg_advisory_unlock(1)"), kOk); }
};

void Pause() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

TEST_F(ClusterStore, AFormerHolderStoresNothingAndItsOtherWorldsAreSaved) {
  const auto former = Holder();
  const auto next = OpenPostgres();
  ASSERT_EQ(next->Claim("a", 2), kOk);
  ASSERT_EQ(next->Claim("a", 2), kOk);
  const absl::Status fenced = absl::AbortedError("world \"a\" has passed to another node");
  EXPECT_EQ(former->Claim("a", 1), fenced);
  EXPECT_THAT(former->Write({{{"a", false, {"late"}, 1}, {"b", false, {"more"}, 1}}}),
              ElementsAre(fenced, kOk));
  EXPECT_THAT(former->Write({{{"a", true, {}, 1}}}), ElementsAre(fenced));
  EXPECT_EQ(former->Write({{{"unclaimed", true, {"base"}, 1}}})[0].code(), StatusCode::kAborted);
  EXPECT_EQ(ReadAll(*next), (Contents{{"a", {"base"}}, {"b", {"base", "more"}}}));
}

TEST_F(ClusterStore, OfManyClaimsOnlyTheLateOnesFailAndOnlyStoredWorldsAreListed) {
  const auto store = Holder();
  ASSERT_EQ(store->Claim("b", 3), kOk);
  EXPECT_THAT(store->ClaimAll(std::vector<std::string>{"b", "aa", "a"}, 2),
              ElementsAre(Not(kOk), kOk, kOk));
  EXPECT_THAT(store->Worlds("B", 1).value(), ElementsAre("a"));
  EXPECT_THAT(store->Worlds("aa", 9).value(), ElementsAre("b"));
}

TEST_F(ClusterStore, WhatAClaimReadsIsExactlyWhatTheFormerHolderWasToldIsStored) {
  const auto former = Holder();
  const auto next = OpenPostgres();
  for (uint64_t epoch = 2; epoch < 40; epoch += 2) {
    ASSERT_EQ(former->Claim("a", epoch), kOk);
    const size_t before = former->Read("a")->size();
    auto stored = std::async(std::launch::async, [&] {
      size_t count = 0;
      while (former->Write({{{"a", false, {"more"}, epoch}}})[0].ok()) ++count;
      return count;
    });
    std::this_thread::sleep_for(std::chrono::microseconds(300 * epoch));
    ASSERT_EQ(next->Claim("a", epoch + 1), kOk);
    const size_t loaded = next->Read("a")->size();
    // One more may have been committed as a slow holder was disconnected.
    EXPECT_THAT(loaded - before - stored.get(), testing::AnyOf(0, 1));
    EXPECT_EQ(next->Read("a")->size(), loaded);
  }
}

TEST_F(ClusterStore, AFrozenHoldersTransactionDoesNotKeepOutTheNext) {
  const auto former = Holder();
  HoldCommits();
  auto frozen = std::async(std::launch::async, [&] {
    return former->Write({{{"a", false, {"late"}, 1}, {"b", false, {"more"}, 1}}});
  });
  while (!ACommitIsHeld()) Pause();
  const auto next = OpenPostgres();
  EXPECT_EQ(next->Claim("a", 2), kOk);
  ResumeCommits();
  EXPECT_EQ(frozen.get()[1].code(), StatusCode::kUnavailable);
  EXPECT_THAT(former->Write({{{"a", false, {"late"}, 1}, {"b", false, {"more"}, 1}}}),
              ElementsAre(Not(kOk), kOk));
  EXPECT_EQ(ReadAll(*next), (Contents{{"a", {"base"}}, {"b", {"base", "more"}}}));
}

TEST_F(ClusterStore, ACommitWhoseOutcomeIsUnknownIsSafeToRepeat) {
  const auto reader = Holder();
  absl::StatusOr<std::unique_ptr<PostgresStore>> store;
  while (!store.ok()) store = PostgresStore::Open(url_, absl::Seconds(1));
  HoldCommits();
  absl::Status unknown;
  while (!ACommitIsHeld()) unknown = (*store)->Write({{{"a", false, {"once"}, 1}}})[0];
  EXPECT_THAT(unknown.ToString(), HasSubstr("has not answered for 1s"));
  ResumeCommits();
  while (reader->Read("a")->size() < 2) Pause();
  while (!(*store)->Write({{{"a", false, {"once", "later"}, 1}}})[0].ok()) Pause();
  while (!(*store)->Write({{{"a", false, {"last"}, 1}}})[0].ok()) Pause();
  EXPECT_THAT(reader->Read("a").value(), ElementsAre("base", "once", "later", "last"));
}

TEST_F(ClusterStore, AConnectionThatWasClosedWhileIdleFailsNoCall) {
  const auto store = Holder();
  ASSERT_EQ(sql_.Run(R"(SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
                        WHERE application_name = 'nearfield' AND pid <> pg_backend_pid())"),
            kOk);
  EXPECT_THAT(store->Write({{{"a", false, {"more"}, 1}}}), Each(kOk));
  EXPECT_THAT(store->Read("a").value(), ElementsAre("base", "more"));
}

TEST_F(ClusterStore, ADroppedWorldKeepsItsClaimUntilItIsReleased) {
  const auto store = Holder();
  ASSERT_THAT(store->Write({{{"a", true, {}, 1}}}), Each(kOk));
  ASSERT_EQ(store->Release("a", 2), kOk);
  ASSERT_THAT(store->Write({{{"a", true, {}, 1}}}), Each(kOk));
  for (const char* name : {"a", "b"}) ASSERT_EQ(store->Release(name, 1), kOk);
  EXPECT_EQ(sql_.Integer("SELECT count(*) FROM nearfield_worlds").value(), 1);
  EXPECT_EQ(store->Write({{{"a", true, {"late"}, 1}}})[0].code(), StatusCode::kAborted);
  EXPECT_EQ(ReadAll(*store), (Contents{{"b", {"base"}}}));
}

TEST_F(ClusterStore, ManyNodesMakeTheTablesAtOnceAndShareNoEpoch) {
  std::vector<std::future<uint64_t>> nodes(8);
  for (auto& node : nodes) {
    node = std::async(std::launch::async, [&] {
      const auto store = OpenPostgres();
      return store->NextEpoch(store->User().value().cluster, 0).value();
    });
  }
  std::vector<uint64_t> epochs(nodes.size());
  std::ranges::transform(nodes, epochs.begin(), [](auto& node) { return node.get(); });
  EXPECT_THAT(epochs, testing::UnorderedElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
}

TEST_F(ClusterStore, ImportLeavesOutNamesInUse) {
  const auto store = Holder();
  const auto single = SqliteStore::Open(directory_.path()).value();
  ASSERT_THAT(single->Write({{{"b", true, {"other"}}, {"c", true, {"1", "2"}}}}), Each(kOk));
  EXPECT_EQ(
      store->Import(*SqliteStore::OpenSnapshot(directory_.path()).value()),
      absl::AlreadyExistsError("all the worlds were copied but these: \"b\" (its name is in use)"));
  EXPECT_EQ(store->Write({{{"c", false, {"unclaimed"}}}})[0].code(), StatusCode::kAborted);
  ASSERT_EQ(store->Claim("c", 1), kOk);
  ASSERT_THAT(store->Write({{{"c", false, {"3"}, 1}}}), Each(kOk));
  EXPECT_EQ(ReadAll(*store), (Contents{{"a", {"base"}}, {"b", {"base"}}, {"c", {"1", "2", "3"}}}));
}

TEST_F(ClusterStore, ANewerFormatIsRefused) {
  OpenPostgres();
  ASSERT_EQ(sql_.Run("UPDATE nearfield_format SET version = 3"), kOk);
  const absl::Status refusal = PostgresStore::Open(url_).status();
  EXPECT_EQ(refusal.code(), StatusCode::kFailedPrecondition);
  EXPECT_THAT(refusal.ToString(), HasSubstr("format version 3, and this server reads 1 to 2"));
}

TEST_F(ClusterStore, NoErrorShowsThePassword) {
  const std::string server = url_.substr(url_.find('@'));
  for (const auto& [password, code] : {std::pair("sesame", StatusCode::kPermissionDenied),
                                       {"sesame%zz", StatusCode::kInvalidArgument},
                                       {"open@sesame", StatusCode::kInvalidArgument},
                                       {"sesame/x", StatusCode::kInvalidArgument},
                                       {"1/sesame", StatusCode::kInvalidArgument}}) {
    const absl::Status status =
        PostgresStore::Open(Text("postgresql://nearfield:", password, server)).status();
    EXPECT_EQ(status.code(), code) << status;
    EXPECT_THAT(status.ToString(), Not(HasSubstr("sesame")));
  }
}

}  // namespace
}  // namespace nearfield::server
