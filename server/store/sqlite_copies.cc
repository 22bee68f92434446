// The parts of SqliteStore that make a new database from the worlds of a store: as a backup, or to
// take the place of one that has lost data.

#include <filesystem>
#include <system_error>

#include "server/limits/checks.h"
#include "server/store/format.h"
#include "server/store/logs.h"
#include "server/store/sqlite_store.h"

namespace nearfield::server {
namespace {

namespace fs = std::filesystem;
using Access = SqliteConnection::Access;

}  // namespace

absl::Status SqliteStore::BackUp(const std::string& directory, const std::string& copy) {
  const absl::StatusOr<std::unique_ptr<SqliteStore>> from = OpenSnapshot(directory);
  return from.ok() ? BackUp(**from, copy) : from.status();
}

absl::Status SqliteStore::BackUp(Store& from, const std::string& copy) {
  std::error_code error;
  if (fs::exists(copy, error) && !fs::is_empty(copy, error)) {
    return absl::AlreadyExistsError(Text(copy, " is not empty"));
  }
  const absl::StatusOr<std::vector<std::string>> worlds = from.Worlds();
  NEARFIELD_TRY(worlds.status());
  absl::StatusOr<DataDirectory> to = DataDirectory::OpenToWrite(copy);
  NEARFIELD_TRY(to.status());
  const auto read = [&](const std::string& world) { return Logs::Copy(from, world); };
  std::string damaged;
  // The mark comes first, so that a backup with no database is never taken for a new store.
  absl::Status copied = to->WriteMark(1);
  if (copied.ok()) copied = Copy(*worlds, read, *to, damaged);
  if (!copied.ok()) {
    to->Abandon();
    return {copied.code(), Text("copying the worlds to ", copy, ": ", copied.message())};
  }
  if (damaged.empty()) return absl::OkStatus();
  return absl::DataLossError(
      Text(copy, " has all the worlds but these, which are damaged:", damaged));
}

absl::StatusOr<std::string> SqliteStore::AcceptLoss(const std::string& directory,
                                                    absl::FunctionRef<uint64_t()> new_incarnation) {
  absl::StatusOr<DataDirectory> files = DataDirectory::OpenToWrite(directory);
  NEARFIELD_TRY(files.status());
  const absl::StatusOr<std::string> kept = files->KeepDamaged();
  NEARFIELD_TRY(kept.status());
  const absl::StatusOr<std::unique_ptr<SqliteStore>> remains = OpenRemains(*files);
  NEARFIELD_TRY(remains.status());
  const absl::StatusOr<std::vector<std::string>> worlds =
      *remains ? (*remains)->Worlds() : std::vector<std::string>();
  NEARFIELD_TRY(worlds.status());
  const auto read = [&](const std::string& world) {
    const uint64_t incarnation = new_incarnation();
    return Logs::Copy(**remains, world,
                      [&](std::string& bytes) { SetIncarnation(bytes, incarnation); });
  };
  std::string damaged;
  NEARFIELD_TRY(Copy(*worlds, read, *files, damaged));
  return Text("every world that is left has a new incarnation, and the old files are in ", *kept,
              damaged.empty() ? "" : "; these worlds are damaged, and were left out:", damaged);
}

// Null if not even the names of its worlds are left.
absl::StatusOr<std::unique_ptr<SqliteStore>> SqliteStore::OpenRemains(
    const DataDirectory& directory) {
  std::unique_ptr<SqliteStore> latest;
  if (!directory.HasDatabase()) return latest;
  // A log stays after a checkpoint, and what is left of it then hides later pages of the database.
  for (const Access access : {Access::kReadAlone, Access::kReadWithoutLog}) {
    if (access == Access::kReadAlone && !directory.HasLog()) continue;
    absl::StatusOr<SqliteConnection> database =
        SqliteConnection::Open(directory.database(), access);
    if (absl::IsDataLoss(database.status())) continue;
    NEARFIELD_TRY(database.status());
    std::unique_ptr<SqliteStore> store(new SqliteStore(*std::move(database)));
    const absl::Status listed = store->Worlds().status();
    if (absl::IsDataLoss(listed)) continue;
    NEARFIELD_TRY(listed);
    store->commits_ = store->database_.Integer("SELECT commits FROM totals").value_or(0);
    if (!latest || store->commits_ > latest->commits_) latest = std::move(store);
  }
  return latest;
}

// World by world, so that the copy is checked, and free of any damage to the original.
absl::Status SqliteStore::Copy(
    std::span<const std::string> worlds,
    absl::FunctionRef<absl::StatusOr<WorldWrite>(const std::string&)> read, DataDirectory& to,
    std::string& damaged) {
  NEARFIELD_TRY(to.BeginPartial());
  absl::StatusOr<SqliteConnection> database = SqliteConnection::Open(to.partial(), Access::kWrite);
  NEARFIELD_TRY(database.status());
  SqliteStore copy(*std::move(database));
  NEARFIELD_TRY(copy.PrepareToWrite(/*acknowledged=*/0));
  for (const std::string& world : worlds) {
    const absl::StatusOr<WorldWrite> write = read(world);
    // A cluster may have dropped it meanwhile.
    if (absl::IsNotFound(write.status())) continue;
    if (absl::IsDataLoss(write.status())) {
      damaged += Text(" ", Quoted(world));
      continue;
    }
    NEARFIELD_TRY(write.status());
    NEARFIELD_TRY(copy.WriteTogether({&*write, 1}));
  }
  return to.AdoptPartial();
}

}  // namespace nearfield::server
