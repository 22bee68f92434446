// The store on a real disk, with SQLite's writes made to fail and its file damaged.

#include "server/store/sqlite_store.h"

#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <future>
#include <iterator>
#include <random>
#include <thread>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/host/clock.h"
#include "server/host/host.h"
#include "tests/server/store/contents.h"
#include "tests/server/world/test_writer.h"
#include "tests/support/scratch_directory.h"

namespace nearfield::server {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using test::ScratchDirectory;
using testing::ElementsAre;
using testing::HasSubstr;

// While one of these lives, SQLite's writes fail with `error` once `writes_left` have succeeded,
// or past `most_in_file` bytes.
class FailingDisk {
 public:
  FailingDisk() { Install(reinterpret_cast<sqlite3_syscall_ptr>(&Write)); }
  ~FailingDisk() { Install(nullptr); }

  static constexpr int kMany = 1 << 30;
  static inline std::atomic<int> writes_left = kMany;
  static inline std::atomic<int> most_in_file = kMany;
  static inline std::atomic<int> error = ENOSPC;

 private:
  static void Install(sqlite3_syscall_ptr write) {
    writes_left = most_in_file = kMany;
    sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
    for (const char* name : {"pwrite", "pwrite64"}) files->xSetSystemCall(files, name, write);
  }

  static ssize_t Write(int file, const void* bytes, size_t size, off_t offset) {
    if (--writes_left >= 0 && offset < most_in_file) return pwrite(file, bytes, size, offset);
    errno = error;
    return -1;
  }
};

std::string FileOf(const std::string& directory) { return directory + "/worlds.sqlite"; }

// Behind the store's back.
SqliteConnection Connect(const std::string& directory) {
  return SqliteConnection::Open(FileOf(directory), SqliteConnection::Access::kWrite).value();
}

std::string BytesOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::unique_ptr<Host> Load(const std::string& directory) {
  auto host = std::make_unique<Host>(HostOptions(), SqliteStore::Open(directory).value());
  EXPECT_EQ(host->Find("a").status().code(), StatusCode::kUnavailable);
  EXPECT_TRUE(host->Load().ok());
  return host;
}

TEST(SqliteStore, AWriteThatFailsAnywhereHappensWhollyOrNotAtAll) {
  const Contents before = {{"a", {Noise(20'000, 1)}}, {"b", {Noise(50'000, 2)}}, {"c", {"c"}}};
  const Contents after = {{"a", {Noise(20'000, 1), Noise(30'000, 3)}}, {"b", {Noise(70'000, 4)}}};
  const FailingDisk disk;
  int failures = 0;
  for (bool failed = true; failed; failures += failed ? 1 : 0) {
    const ScratchDirectory directory;
    const ScratchDirectory crashed;
    const auto store = SqliteStore::Open(directory.path()).value();
    for (const auto& [world, sets] : before)
      ASSERT_TRUE(store->Write({{Replacing(world, sets)}})[0].ok());
    const std::vector<WorldWrite> writes = {Appending(*store, "a", {after.at("a")[1]}),
                                            Replacing("b", after.at("b")), Replacing("c", {})};
    FailingDisk::error = failures % 2 == 0 ? ENOSPC : EIO;
    FailingDisk::writes_left = failures;
    const absl::Status status = store->Write(writes)[0];
    FailingDisk::writes_left = FailingDisk::kMany;
    failed = !status.ok();
    if (failed && failures % 2 == 0) {
      EXPECT_EQ(status, absl::ResourceExhaustedError("the disk is full"));
    }

    fs::copy(directory.path(), crashed.path());
    EXPECT_TRUE(ReadAll(*SqliteStore::Open(crashed.path()).value()) == (failed ? before : after))
        << failures;
    ASSERT_TRUE(!failed || store->Write(writes)[0].ok());
    EXPECT_TRUE(ReadAll(*store) == after) << failures;
  }
  EXPECT_GT(failures, 10);
}

TEST(SqliteStore, AWriteThatFailsOnlyAtTheMarkIsSafeToRepeat) {
  const ScratchDirectory directory;
  ASSERT_TRUE(
      SqliteStore::Open(directory.path()).value()->Write({{Replacing("a", {"1"})}})[0].ok());
  const auto store = SqliteStore::Open(directory.path()).value();
  const std::string mark = directory.path() + "/acknowledged";
  ASSERT_TRUE(fs::remove(mark) && fs::create_directory(mark));
  const WorldWrite write = Appending(*store, "a", {"2"});
  for (int i = 0; i < 2; ++i) EXPECT_FALSE(store->Write({&write, 1})[0].ok());
  fs::remove(mark);
  ASSERT_TRUE(store->Write({&write, 1})[0].ok());
  ASSERT_TRUE(store->Write({{Appending(*store, "a", {"3"})}})[0].ok());
  EXPECT_THAT(ReadRecords(*store, "a").value(), ElementsAre("1", "2", "3"));
}

TEST(SqliteStore, AWriteThatDoesNotFitFailsNoSmallerOne) {
  const FailingDisk disk;
  const ScratchDirectory directory;
  const auto store = SqliteStore::Open(directory.path()).value();
  ASSERT_TRUE(store->Write({{Replacing("dropped", {"1"})}})[0].ok());
  FailingDisk::error = ENOSPC;
  FailingDisk::most_in_file = 1 << 20;
  EXPECT_THAT(store->Write({{Replacing("large", {Noise(2 << 20, 1)}), Replacing("dropped", {}),
                             Replacing("new", {"2"})}}),
              ElementsAre(absl::ResourceExhaustedError("the disk is full"), absl::OkStatus(),
                          absl::OkStatus()));
  EXPECT_EQ(ReadAll(*store), (Contents{{"new", {"2"}}}));
}

TEST(SqliteStore, AWorldThatHasVanishedIsALoss) {
  const ScratchDirectory directory;
  for (const WorldWrite& write :
       std::vector<WorldWrite>{Replacing("a", {"1"}), Replacing("b", {"2"}), Replacing("a", {"3"}),
                               Replacing("c", {}), Replacing("d", {"4"}), Replacing("d", {})}) {
    ASSERT_TRUE(SqliteStore::Open(directory.path()).value()->Write({&write, 1})[0].ok());
  }
  ASSERT_TRUE(Connect(directory.path()).Run("DELETE FROM worlds WHERE name = 'a'").ok());
  EXPECT_EQ(ReadRecords(*SqliteStore::Open(directory.path()).value(), "a").status().code(),
            StatusCode::kDataLoss);
  ASSERT_TRUE(Connect(directory.path()).Run("DELETE FROM pieces WHERE world = 'a'").ok());
  const absl::Status refusal = SqliteStore::Open(directory.path()).status();
  EXPECT_EQ(refusal.code(), StatusCode::kDataLoss);
  EXPECT_THAT(refusal.ToString(), HasSubstr("it has 1 of its 2 worlds"));
}

TEST(SqliteStore, Version1IsRaisedWhollyOrNotAtAllAndOnlyToWrite) {
  const FailingDisk disk;
  int failures = 0;
  for (bool failed = true; failed; ++failures) {
    const ScratchDirectory directory;
    fs::copy(NEARFIELD_FIXTURES "/version-1", directory.path());
    const Contents contents = ReadAll(*SqliteStore::OpenSnapshot(directory.path()).value());
    ASSERT_EQ(contents.size(), 3);
    ASSERT_TRUE(BytesOf(FileOf(directory.path())) ==
                BytesOf(FileOf(NEARFIELD_FIXTURES "/version-1")));

    FailingDisk::writes_left = failures;
    failed = !SqliteStore::Open(directory.path()).ok();
    FailingDisk::writes_left = FailingDisk::kMany;
    EXPECT_EQ(Connect(directory.path()).Integer("PRAGMA user_version").value(), failed ? 1 : 2);
    EXPECT_TRUE(ReadAll(*SqliteStore::Open(directory.path()).value()) == contents);
  }
  EXPECT_GT(failures, 3);
}

TEST(SqliteStore, AServerWaitsForABackupOfItsDirectory) {
  const ScratchDirectory directory;
  ASSERT_TRUE(SqliteStore::Open(directory.path()).ok());
  auto snapshot = SqliteStore::OpenSnapshot(directory.path()).value();
  auto opened = std::async(std::launch::async, [&] { return SqliteStore::Open(directory.path()); });
  EXPECT_EQ(opened.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  snapshot.reset();
  EXPECT_TRUE(opened.get().ok());
}

TEST(SqliteStore, TheFileShrinksWithItsWorlds) {
  const ScratchDirectory directory;
  const auto store = SqliteStore::Open(directory.path()).value();
  ASSERT_TRUE(store->Write({{Replacing("a", {Noise(9 << 20, 1)}), Replacing("b", {"2"})}})[0].ok());
  EXPECT_GT(fs::file_size(FileOf(directory.path())), 9 << 20);
  ASSERT_TRUE(store->Write({{Replacing("a", {})}})[0].ok());
  EXPECT_LT(Connect(directory.path()).Integer("PRAGMA page_count").value(), 64);
  EXPECT_EQ(ReadAll(*store), (Contents{{"b", {"2"}}}));
}

TEST(SqliteStore, DamageGivesAnErrorAndNeverWrongData) {
  const Contents contents = {{"first", {Noise(40'000, 1), Noise(100, 2)}},
                             {"second", {Noise(40'000, 3)}}};
  const ScratchDirectory original;
  for (const auto& [world, sets] : contents) {
    ASSERT_TRUE(
        SqliteStore::Open(original.path()).value()->Write({{Replacing(world, sets)}})[0].ok());
  }
  const std::string whole = BytesOf(FileOf(original.path()));
  std::mt19937_64 random(1);
  int only_one_lost = 0;
  for (int round = 0; round < 300; ++round) {
    std::string damaged = whole;
    // Pages keep their structure at both ends.
    const size_t page = random() % (whole.size() / 16384) * 16384;
    const size_t at = page + (round % 3 == 0   ? random() % 16384
                              : round % 3 == 1 ? random() % 16
                                               : 16383 - random() % 64);
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << random() % 8);
    if (round % 10 == 0) damaged.resize(at + 1);
    const ScratchDirectory directory;
    std::ofstream(FileOf(directory.path()), std::ios::binary) << damaged;

    const auto store = SqliteStore::Open(directory.path());
    if (!store.ok() || !(*store)->Worlds().ok()) continue;
    int lost = 0;
    for (const auto& [world, sets] : contents) {
      EXPECT_THAT((*store)->Worlds().value(), testing::Contains(world)) << at;
      const auto read = ReadRecords(**store, world);
      EXPECT_TRUE(!read.ok() || *read == sets) << at;
      lost += read.ok() ? 0 : 1;
    }
    only_one_lost += lost == 1 ? 1 : 0;
  }
  EXPECT_GT(only_one_lost, 50);
}

TEST(SqliteStore, RefusesASecondUserANewerFormatAndAStrangersFile) {
  const ScratchDirectory directory;
  const auto refusal = [&] {
    return std::string(SqliteStore::Open(directory.path()).status().message());
  };
  {
    const auto first = SqliteStore::Open(directory.path());
    EXPECT_THAT(refusal(), HasSubstr("another server has it open"));
  }
  ASSERT_TRUE(Connect(directory.path()).Run("PRAGMA user_version = 3").ok());
  // The mark says that this server wrote it.
  EXPECT_THAT(refusal(), HasSubstr("has lost data: its header is damaged"));
  fs::remove(directory.path() + "/acknowledged");
  const std::string newer = BytesOf(FileOf(directory.path()));
  EXPECT_THAT(refusal(), HasSubstr("format version 3, and this server reads 1 to 2"));
  EXPECT_TRUE(BytesOf(FileOf(directory.path())) == newer);
  ASSERT_TRUE(Connect(directory.path()).Run("PRAGMA application_id = 7").ok());
  EXPECT_THAT(refusal(), HasSubstr("not a Nearfield store"));
}

TEST(StoredHost, ADamagedWorldIsNamedAndLeftAloneWhileOthersOpen) {
  const ScratchDirectory directory;
  {
    const auto host = Load(directory.path());
    ASSERT_TRUE(host->Create("a", {}).ok() && host->Create("b", {}).ok() && host->SaveAll().ok());
  }
  const char* const damaged_rows = "SELECT count(*) FROM pieces WHERE bytes = x'00'";
  ASSERT_TRUE(
      Connect(directory.path()).Run("UPDATE pieces SET bytes = x'00' WHERE world = 'a'").ok());
  for (const bool drop : {false, true}) {
    auto host = Load(directory.path());
    EXPECT_TRUE(host->Clear("b").ok());
    EXPECT_THAT(std::string(host->Find("a").status().message()),
                HasSubstr("world \"a\" is damaged"));
    EXPECT_EQ(host->Create("a", {}).status().code(), StatusCode::kDataLoss);
    EXPECT_EQ(host->Clear("a").status().code(), StatusCode::kDataLoss);
    ASSERT_TRUE((!drop || host->Drop("a").ok()) && host->SaveAll().ok());
    host.reset();
    EXPECT_EQ(Connect(directory.path()).Integer(damaged_rows).value(), drop ? 0 : 1);
  }
}

TEST(StoredHost, DamageThatCannotBeDroppedDoesNotStopOthersBeingSaved) {
  const ScratchDirectory directory;
  const std::string marker(kMaxDataBytes, '!');
  {
    const auto host = Load(directory.path());
    for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
      const TestWorld world(host->Create(name, {})->world);
      world.Put({{1, At(0, 0), 0, *name == 'a' ? marker : Noise(kMaxDataBytes, 1)}});
      ASSERT_TRUE(host->SaveAll().ok());
    }
  }
  std::string bytes = BytesOf(FileOf(directory.path()));
  bytes.replace(bytes.rfind(marker) / 16384 * 16384, 8, 8, '\0');
  std::ofstream(FileOf(directory.path()), std::ios::binary) << bytes;
  {
    const auto host = Load(directory.path());
    ASSERT_EQ(host->Find("a").status().code(), StatusCode::kDataLoss);
    ASSERT_TRUE(host->Drop("a").ok());
    TestWorld(*host->Find("h")).Put({{2, At(0, 0)}});
    EXPECT_TRUE(host->SaveAll().ok());
  }
  const ScratchDirectory copy;
  EXPECT_THAT(std::string(SqliteStore::BackUp(directory.path(), copy.path()).message()),
              HasSubstr("damaged: \"a\""));
  const auto host = Load(copy.path());
  EXPECT_EQ(host->Find("a").status().code(), StatusCode::kNotFound);
  EXPECT_THAT(TestWorld(*host->Find("h")).Ids({}), ElementsAre(1, 2));
}

TEST(StoredHost, AFullDiskGivesClearErrorsAndSavingResumes) {
  const FailingDisk disk;
  const ScratchDirectory directory;
  auto host = Load(directory.path());
  ASSERT_TRUE(host->Create("a", {}).ok() && host->SaveAll().ok());
  {
    const TestWorld world(*host->Find("a"));
    FailingDisk::error = ENOSPC;
    FailingDisk::writes_left = 0;
    world.Put({{1, At(0, 0)}});
    while (host->SaveAll().ok() || world->Describe(0).store_trouble.ok()) std::this_thread::yield();
    EXPECT_EQ(world->Describe(0).store_trouble.code(), StatusCode::kResourceExhausted);
    EXPECT_THAT(TestWriter(world, {"w"}).Failure(StatusCode::kResourceExhausted),
                HasSubstr("the disk is full"));
    world.Put({{2, At(0, 0)}});
    EXPECT_THAT(world.Ids({}), ElementsAre(1, 2));
    EXPECT_GT(host->SaveLag(), absl::ZeroDuration());
  }
  FailingDisk::writes_left = FailingDisk::kMany;
  while (!host->SaveAll().ok()) std::this_thread::yield();
  EXPECT_EQ(host->SaveLag(), absl::ZeroDuration());
  host.reset();
  EXPECT_THAT(TestWorld(*Load(directory.path())->Find("a")).Ids({}), ElementsAre(1, 2));
}

// The store was written by the first release. It must open, whole, for ever: never write it anew.
TEST(StoredHost, FormatVersion1Opens) {
  const ScratchDirectory directory;
  fs::copy(NEARFIELD_FIXTURES "/version-1", directory.path());
  const auto host = Load(directory.path());
  ASSERT_EQ(host->List("", 9).size(), 3);

  const TestWorld live(*host->Find("live"));
  EXPECT_EQ(live->settings(), (WorldSettings{Box{{-5, -6}, {7, 8}}, false, 2.5, IdType::kString}));
  const Entities all = live.All();
  ASSERT_EQ(all.size(), 102);
  EXPECT_EQ(all[0], (Entity{"box", Box{{1, 2}, {3, 4}}, 5, "more than fifteen bytes", 1e9}));
  EXPECT_EQ(all[1], (Entity{"crowd-000", At(-1, -1)}));
  EXPECT_EQ(all[2], (Entity{"crowd-002", At(2, 0)}));
  EXPECT_EQ(all[101], (Entity{"é", At(0.1, -1e15), 0, "short"}));
  const WriterInfo keeper = live->Describe(9).writers.at(0);
  EXPECT_EQ(std::tuple(keeper.name, keeper.owned, keeper.applied, keeper.lease_seconds),
            std::tuple("keeper", 2, 2, 1e6));

  const TestWorld stepped(*host->Find("stepped"));
  EXPECT_EQ(stepped->settings(),
            (WorldSettings{Box{{0, 0}, {10, 10}}, true, 0, IdType::kInt, 1e8, 1, 30}));
  EXPECT_THAT(stepped.All(), ElementsAre(Entity{UINT64_MAX, At(9, 1)}));
  EXPECT_EQ(stepped->Read().tick(), 2);
  EXPECT_THAT(stepped->Describe(0).stepping->waiting_for, ElementsAre("worker"));
  EXPECT_TRUE((*host->Find("ephemeral"))->settings().ephemeral);
}

}  // namespace
}  // namespace nearfield::server
