#include "server/store/sqlite_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include "server/world/checks.h"

namespace nearfield::server {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kApplicationId = 0x4e464c44;  // "NFLD"
constexpr int kNoLock = -1;

std::string FileIn(const fs::path& directory) {
  // Absolute, so that SQLite cannot take it for a URI.
  std::error_code ignored;
  return fs::absolute(directory / "worlds.sqlite", ignored);
}

absl::Status About(std::string_view thing, const absl::Status& status) {
  return {status.code(), Text(thing, ": ", status.message())};
}

absl::Status SystemError(std::string_view thing, int error) {
  return absl::UnavailableError(Text(thing, ": ", std::generic_category().message(error)));
}

// Makes what was done to a file, or to a directory's list of files, survive a loss of power.
absl::Status Sync(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = file >= 0 && fsync(file) == 0 ? 0 : errno;
  if (file >= 0) close(file);
  return error == 0 ? absl::OkStatus() : SystemError(path.native(), error);
}

absl::Status MakeDirectory(const fs::path& directory) {
  std::error_code error;
  if (fs::create_directories(directory, error)) {
    // Otherwise the machine's other users could read every world, with no token.
    fs::permissions(directory, fs::perms::others_all, fs::perm_options::remove, error);
    return Sync(directory / "..");
  }
  return error ? SystemError(directory.native(), error.value()) : absl::OkStatus();
}

// Returns whether the file is new. It writes nothing, so a file that is refused stays as it is.
absl::StatusOr<bool> CheckFormat(SqliteConnection& database) {
  const absl::StatusOr<int64_t> id = database.Integer("PRAGMA application_id");
  const absl::StatusOr<int64_t> version = database.Integer("PRAGMA user_version");
  const absl::StatusOr<int64_t> tables = database.Integer("SELECT count(*) FROM sqlite_master");
  for (const auto* read : {&id, &version, &tables}) NEARFIELD_TRY(read->status());
  if (*id == 0 && *tables == 0) return true;
  if (*id != kApplicationId) return absl::FailedPreconditionError("it is not a Nearfield store");
  NEARFIELD_TRY(CheckStoreVersion(*version));
  return false;
}

absl::Status CreateTables(SqliteConnection& database) {
  NEARFIELD_TRY(database.Run(Text("PRAGMA application_id = ", kApplicationId).c_str()));
  NEARFIELD_TRY(database.Run(Text("PRAGMA user_version = ", kStoreVersion).c_str()));
  NEARFIELD_TRY(
      database.Run("CREATE TABLE worlds (name TEXT PRIMARY KEY, pieces INTEGER NOT NULL, checksum "
                   "INTEGER NOT NULL)"));
  return database.Run(
      "CREATE TABLE pieces (world TEXT NOT NULL, number INTEGER NOT NULL, last INTEGER NOT NULL, "
      "bytes BLOB NOT NULL, PRIMARY KEY (world, number))");
}

absl::StatusOr<SqliteConnection> OpenDatabase(const std::string& file) {
  absl::StatusOr<SqliteConnection> database = SqliteConnection::Open(file, /*create=*/true);
  NEARFIELD_TRY(database.status());
  const absl::StatusOr<bool> is_new = CheckFormat(*database);
  NEARFIELD_TRY(is_new.status());
  if (*is_new) {
    NEARFIELD_TRY(database->Run("PRAGMA page_size = 16384"));
    NEARFIELD_TRY(database->Run("PRAGMA auto_vacuum = FULL"));
  }
  for (const char* setting :
       {"PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA wal_autocheckpoint = 64",
        "PRAGMA journal_size_limit = 4194304", "PRAGMA secure_delete = OFF",
        "PRAGMA cell_size_check = ON"}) {
    NEARFIELD_TRY(database->Run(setting));
  }
  if (*is_new) NEARFIELD_TRY(database->Transact([&] { return CreateTables(*database); }));
  return database;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SqliteStore>> SqliteStore::Open(const std::string& directory) {
  NEARFIELD_TRY(MakeDirectory(directory));
  const fs::path lock_file = fs::path(directory) / "lock";
  const int lock = open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) return SystemError(lock_file.native(), errno);
  absl::StatusOr<SqliteConnection> database =
      flock(lock, LOCK_EX | LOCK_NB) == 0
          ? OpenDatabase(FileIn(directory))
          : absl::FailedPreconditionError(
                "another server has it open; give each its own --data-dir");
  if (database.ok())
    return std::unique_ptr<SqliteStore>(new SqliteStore(lock, *std::move(database)));
  close(lock);
  return About(FileIn(directory), database.status());
}

absl::StatusOr<std::unique_ptr<SqliteStore>> SqliteStore::OpenSnapshot(
    const std::string& directory) {
  absl::StatusOr<SqliteConnection> database =
      SqliteConnection::Open(FileIn(directory), /*create=*/false);
  absl::Status readable = database.ok() ? database->Run("BEGIN") : database.status();
  if (readable.ok()) readable = CheckFormat(*database).status();
  if (!readable.ok()) return About(FileIn(directory), readable);
  return std::unique_ptr<SqliteStore>(new SqliteStore(kNoLock, *std::move(database)));
}

absl::Status SqliteStore::BackUp(const std::string& directory, const std::string& copy) {
  const absl::StatusOr<std::unique_ptr<SqliteStore>> from = OpenSnapshot(directory);
  return from.ok() ? BackUp(**from, copy) : from.status();
}

absl::Status SqliteStore::BackUp(Store& from, const std::string& copy) {
  NEARFIELD_TRY(MakeDirectory(copy));
  std::error_code error;
  if (!fs::is_empty(copy, error)) return absl::AlreadyExistsError(Text(copy, " is not empty"));
  // Under another name until it is whole, so that half a copy is never taken for a store.
  const std::string partial = FileIn(copy) + ".partial";
  std::string damaged;
  if (const absl::Status copied = Copy(from, partial, damaged); !copied.ok()) {
    fs::remove(partial, error);
    return About(Text("copying the worlds to ", copy), copied);
  }
  NEARFIELD_TRY(Sync(partial));
  fs::rename(partial, FileIn(copy), error);
  NEARFIELD_TRY(error ? SystemError(partial, error.value()) : Sync(copy));
  if (damaged.empty()) return absl::OkStatus();
  return absl::DataLossError(
      Text(copy, " has all the worlds but these, which are damaged:", damaged));
}

// World by world, so that the copy is checked, and free of any damage to the original.
absl::Status SqliteStore::Copy(Store& from, const std::string& file, std::string& damaged) {
  absl::StatusOr<SqliteConnection> database = OpenDatabase(file);
  NEARFIELD_TRY(database.status());
  // With no log, the file alone is the whole copy.
  NEARFIELD_TRY(database->Run("PRAGMA journal_mode = OFF"));
  NEARFIELD_TRY(database->Run("PRAGMA synchronous = OFF"));
  SqliteStore copy(kNoLock, *std::move(database));
  const absl::StatusOr<std::vector<std::string>> worlds = from.Worlds();
  NEARFIELD_TRY(worlds.status());
  for (const std::string& world : *worlds) {
    absl::StatusOr<std::vector<std::string>> change_sets = from.Read(world);
    // A cluster may have dropped it meanwhile.
    if (absl::IsNotFound(change_sets.status())) continue;
    if (absl::IsDataLoss(change_sets.status())) {
      damaged += Text(" ", Quoted(world));
      continue;
    }
    NEARFIELD_TRY(change_sets.status());
    const WorldWrite write = {world, /*replace=*/true, *std::move(change_sets)};
    NEARFIELD_TRY(copy.WriteTogether({&write, 1}));
  }
  return absl::OkStatus();
}

SqliteStore::~SqliteStore() {
  database_.reset();
  if (lock_ != kNoLock) close(lock_);
}

absl::StatusOr<std::vector<std::string>> SqliteStore::Worlds() {
  // From both tables, so that damage to either cannot make a world vanish unnoticed.
  std::set<std::string> names;
  const auto add = [&](const SqliteConnection::Row& row) { names.emplace(row.Bytes(0)); };
  const absl::Status heads = database_->Run("SELECT name FROM worlds", {}, add);
  const absl::Status pieces = database_->Run("SELECT DISTINCT world FROM pieces", {}, add);
  if (!heads.ok() && !pieces.ok()) return heads;
  return std::vector(names.begin(), names.end());
}

absl::StatusOr<Head> SqliteStore::HeadOf(std::string_view world) {
  std::optional<Head> head;
  NEARFIELD_TRY(database_->Run("SELECT pieces, checksum FROM worlds WHERE name = ?", {world},
                               [&](const SqliteConnection::Row& row) {
                                 head = {row.Integer(0), static_cast<uint64_t>(row.Integer(1))};
                               }));
  if (!head) return absl::DataLossError("its checksum is missing");
  return *head;
}

absl::StatusOr<std::vector<std::string>> SqliteStore::Read(std::string_view world) {
  const absl::StatusOr<Head> expected = HeadOf(world);
  if (absl::IsDataLoss(expected.status())) {
    // By a scan, since damage to an index can hide a world from a search.
    const absl::StatusOr<std::vector<std::string>> worlds = Worlds();
    if (worlds.ok() && !std::ranges::binary_search(*worlds, world)) {
      return absl::NotFoundError("it is not stored");
    }
  }
  NEARFIELD_TRY(expected.status());
  PieceJoiner joiner(world);
  NEARFIELD_TRY(database_->Run(
      "SELECT bytes, last FROM pieces WHERE world = ? ORDER BY number", {world},
      [&](const SqliteConnection::Row& row) { joiner.Add(row.Bytes(0), row.Integer(1) != 0); }));
  return std::move(joiner).Finish(*expected);
}

std::vector<absl::Status> SqliteStore::Write(std::span<const WorldWrite> writes) {
  const absl::Status together = WriteTogether(writes);
  std::vector<absl::Status> outcomes;
  for (const WorldWrite& write : writes) {
    outcomes.push_back(absl::IsDataLoss(together) ? WriteTogether({&write, 1}) : together);
  }
  return outcomes;
}

absl::Status SqliteStore::WriteTogether(std::span<const WorldWrite> writes) {
  return database_->Transact([&] {
    // First, so that the room they leave is there for the rest.
    for (const WorldWrite& write : writes) {
      if (!write.replace) continue;
      NEARFIELD_TRY(database_->Run("DELETE FROM pieces WHERE world = ?", {write.world}));
      NEARFIELD_TRY(database_->Run("DELETE FROM worlds WHERE name = ?", {write.world}));
    }
    for (const WorldWrite& write : writes) NEARFIELD_TRY(WriteOne(write));
    return absl::OkStatus();
  });
}

absl::Status SqliteStore::WriteOne(const WorldWrite& write) {
  if (write.change_sets.empty()) return absl::OkStatus();
  absl::StatusOr<Head> head = write.replace ? Head::Of(write.world) : HeadOf(write.world);
  NEARFIELD_TRY(head.status());
  for (const Piece& piece : Cut(write.change_sets, *head)) {
    NEARFIELD_TRY(database_->Run(
        "INSERT INTO pieces VALUES (?, ?, ?, ?)",
        {write.world, piece.number, piece.last ? 1 : 0, SqliteConnection::Blob{piece.bytes}}));
  }
  return database_->Run("INSERT OR REPLACE INTO worlds VALUES (?, ?, ?)",
                        {write.world, head->pieces, static_cast<int64_t>(head->checksum)});
}

}  // namespace nearfield::server
