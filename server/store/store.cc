#include "server/store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include "server/world/checks.h"

namespace nearfield::server {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kApplicationId = 0x4e464c44;  // "NFLD"
constexpr int64_t kVersion = 1;
constexpr int kNoLock = -1;

// SQLite's limit on a blob is 1 GB, and it copies each as it writes it.
constexpr size_t kMostInPiece = size_t{4} << 20;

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
  if (fs::create_directories(directory, error)) return Sync(directory / "..");
  return error ? SystemError(directory.native(), error.value()) : absl::OkStatus();
}

// Returns whether the file is new. It writes nothing, so a file that is refused stays as it is.
absl::StatusOr<bool> CheckFormat(Database& database) {
  const absl::StatusOr<int64_t> id = database.Integer("PRAGMA application_id");
  const absl::StatusOr<int64_t> version = database.Integer("PRAGMA user_version");
  const absl::StatusOr<int64_t> tables = database.Integer("SELECT count(*) FROM sqlite_master");
  for (const auto* read : {&id, &version, &tables}) NEARFIELD_TRY(read->status());
  if (*id == 0 && *tables == 0) return true;
  if (*id != kApplicationId) return absl::FailedPreconditionError("it is not a Nearfield store");
  if (*version == kVersion) return false;
  return absl::FailedPreconditionError(Text("it has format version ", *version,
                                            ", and this server reads ", kVersion,
                                            "; use a newer server"));
}

absl::Status CreateTables(Database& database) {
  NEARFIELD_TRY(database.Run(Text("PRAGMA application_id = ", kApplicationId).c_str()));
  NEARFIELD_TRY(database.Run(Text("PRAGMA user_version = ", kVersion).c_str()));
  NEARFIELD_TRY(
      database.Run("CREATE TABLE worlds (name TEXT PRIMARY KEY, pieces INTEGER NOT NULL, checksum "
                   "INTEGER NOT NULL)"));
  return database.Run(
      "CREATE TABLE pieces (world TEXT NOT NULL, number INTEGER NOT NULL, last INTEGER NOT NULL, "
      "bytes BLOB NOT NULL, PRIMARY KEY (world, number))");
}

absl::StatusOr<Database> OpenDatabase(const std::string& file) {
  absl::StatusOr<Database> database = Database::Open(file, /*create=*/true);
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

// A world's pieces so far. The checksum is chained, so it covers their order and whose they are.
struct Store::Head {
  static Head Of(std::string_view world) { return {0, XXH3_64bits(world.data(), world.size())}; }

  void Add(std::string_view piece, bool last) {
    ++pieces;
    checksum = XXH3_64bits_withSeed(piece.data(), piece.size(), checksum + (last ? 1 : 0));
  }

  friend bool operator==(const Head&, const Head&) = default;

  int64_t pieces;
  uint64_t checksum;
};

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& directory) {
  NEARFIELD_TRY(MakeDirectory(directory));
  const fs::path lock_file = fs::path(directory) / "lock";
  const int lock = open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) return SystemError(lock_file.native(), errno);
  absl::StatusOr<Database> database =
      flock(lock, LOCK_EX | LOCK_NB) == 0
          ? OpenDatabase(FileIn(directory))
          : absl::FailedPreconditionError(
                "another server has it open; give each its own --data-dir");
  if (database.ok()) return std::unique_ptr<Store>(new Store(lock, *std::move(database)));
  close(lock);
  return About(FileIn(directory), database.status());
}

absl::Status Store::BackUp(const std::string& directory, const std::string& copy) {
  absl::StatusOr<Database> database = Database::Open(FileIn(directory), /*create=*/false);
  const absl::Status readable = database.ok() ? CheckFormat(*database).status() : database.status();
  if (!readable.ok()) return About(FileIn(directory), readable);
  NEARFIELD_TRY(MakeDirectory(copy));
  std::error_code error;
  if (!fs::is_empty(copy, error)) return absl::AlreadyExistsError(Text(copy, " is not empty"));
  // Under another name until it is whole, so that half a copy is never taken for a store.
  const std::string partial = FileIn(copy) + ".partial";
  std::string damaged;
  if (const absl::Status copied = Store(kNoLock, *std::move(database)).CopyTo(partial, damaged);
      !copied.ok()) {
    fs::remove(partial, error);
    return About(Text("copying ", directory, " to ", copy), copied);
  }
  NEARFIELD_TRY(Sync(partial));
  fs::rename(partial, FileIn(copy), error);
  NEARFIELD_TRY(error ? SystemError(partial, error.value()) : Sync(copy));
  if (damaged.empty()) return absl::OkStatus();
  return absl::DataLossError(
      Text(copy, " has all the worlds but these, which are damaged:", damaged));
}

// World by world, so that the copy is checked, and free of any damage to this file.
absl::Status Store::CopyTo(const std::string& file, std::string& damaged) {
  absl::StatusOr<Database> database = OpenDatabase(file);
  NEARFIELD_TRY(database.status());
  // With no log, the file alone is the whole copy.
  NEARFIELD_TRY(database->Run("PRAGMA journal_mode = OFF"));
  NEARFIELD_TRY(database->Run("PRAGMA synchronous = OFF"));
  Store copy(kNoLock, *std::move(database));
  NEARFIELD_TRY(database_->Run("BEGIN"));
  const absl::StatusOr<std::vector<std::string>> worlds = Worlds();
  NEARFIELD_TRY(worlds.status());
  for (const std::string& world : *worlds) {
    absl::StatusOr<std::vector<std::string>> change_sets = Read(world);
    if (absl::IsDataLoss(change_sets.status())) {
      damaged += Text(" ", Quoted(world));
      continue;
    }
    NEARFIELD_TRY(change_sets.status());
    const WorldWrite write = {world, /*replace=*/true, *std::move(change_sets)};
    NEARFIELD_TRY(copy.Write({&write, 1}));
  }
  return absl::OkStatus();
}

Store::~Store() {
  database_.reset();
  if (lock_ != kNoLock) close(lock_);
}

absl::StatusOr<std::vector<std::string>> Store::Worlds() {
  // From both tables, so that damage to either cannot make a world vanish unnoticed.
  std::set<std::string> names;
  const auto add = [&](const Database::Row& row) { names.emplace(row.Bytes(0)); };
  const absl::Status heads = database_->Run("SELECT name FROM worlds", {}, add);
  const absl::Status pieces = database_->Run("SELECT DISTINCT world FROM pieces", {}, add);
  if (!heads.ok() && !pieces.ok()) return heads;
  return std::vector(names.begin(), names.end());
}

absl::StatusOr<Store::Head> Store::HeadOf(std::string_view world) {
  std::optional<Head> head;
  NEARFIELD_TRY(database_->Run("SELECT pieces, checksum FROM worlds WHERE name = ?", {world},
                               [&](const Database::Row& row) {
                                 head = {row.Integer(0), static_cast<uint64_t>(row.Integer(1))};
                               }));
  if (!head) return absl::DataLossError("its checksum is missing");
  return *head;
}

absl::StatusOr<std::vector<std::string>> Store::Read(std::string_view world) {
  const absl::StatusOr<Head> expected = HeadOf(world);
  NEARFIELD_TRY(expected.status());
  Head head = Head::Of(world);
  std::vector<std::string> change_sets;
  bool continues = false;
  NEARFIELD_TRY(database_->Run("SELECT bytes, last FROM pieces WHERE world = ? ORDER BY number",
                               {world}, [&](const Database::Row& row) {
                                 if (!continues) change_sets.emplace_back();
                                 change_sets.back() += row.Bytes(0);
                                 continues = row.Integer(1) == 0;
                                 head.Add(row.Bytes(0), !continues);
                               }));
  if (head != *expected) return absl::DataLossError("its checksum does not match");
  return change_sets;
}

absl::Status Store::Write(std::span<const WorldWrite> writes) {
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

absl::Status Store::WriteOne(const WorldWrite& write) {
  if (write.change_sets.empty()) return absl::OkStatus();
  absl::StatusOr<Head> head = write.replace ? Head::Of(write.world) : HeadOf(write.world);
  NEARFIELD_TRY(head.status());
  for (std::string_view rest : write.change_sets) {
    while (!rest.empty()) {
      const std::string_view piece = rest.substr(0, kMostInPiece);
      rest.remove_prefix(piece.size());
      head->Add(piece, rest.empty());
      NEARFIELD_TRY(
          database_->Run("INSERT INTO pieces VALUES (?, ?, ?, ?)",
                         {write.world, head->pieces, rest.empty() ? 1 : 0, Database::Blob{piece}}));
    }
  }
  return database_->Run("INSERT OR REPLACE INTO worlds VALUES (?, ?, ?)",
                        {write.world, head->pieces, static_cast<int64_t>(head->checksum)});
}

}  // namespace nearfield::server
