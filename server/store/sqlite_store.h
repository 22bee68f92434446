// The saved worlds of one data directory, in SQLite.
//
//   absl::StatusOr<std::unique_ptr<SqliteStore>> store = SqliteStore::Open("nearfield-data");
//
// Opening one fails with DATA_LOSS, and leaves its database and log as they are, if it has less
// than it was acknowledged to have.
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/data_directory.h"
#include "server/store/sqlite_connection.h"
#include "server/store/store.h"

namespace nearfield::server {

class SqliteStore final : public Store {
 public:
  // Makes the directory if need be, and raises an older format to the present one. Fails if another
  // store has it open, or its format is newer.
  static absl::StatusOr<std::unique_ptr<SqliteStore>> Open(const std::string& directory);

  // The store in `directory`, which may be in use or read-only, as it is at one moment. It is only
  // for reading.
  static absl::StatusOr<std::unique_ptr<SqliteStore>> OpenSnapshot(const std::string& directory);

  // Copies every world to the new directory `copy`. A world that is damaged is left out, and named
  // with DATA_LOSS.
  static absl::Status BackUp(Store& from, const std::string& copy);
  static absl::Status BackUp(const std::string& directory, const std::string& copy);

  // For a directory that fails to open with DATA_LOSS. In one step, it makes a sound store of the
  // worlds that can still be read, each under a new incarnation. It returns what it did, in words.
  static absl::StatusOr<std::string> AcceptLoss(const std::string& directory,
                                                absl::FunctionRef<uint64_t()> new_incarnation);

  absl::StatusOr<std::vector<std::string>> Worlds() override;
  absl::Status Read(std::string_view world, PieceVisitor visit) override;
  std::vector<absl::Status> Write(std::span<const WorldWrite> writes) override;
  void Tidy() override;

 private:
  explicit SqliteStore(SqliteConnection database) : database_(std::move(database)) {}

  // In sqlite_copies.cc.
  static absl::Status Copy(std::span<const std::string> worlds,
                           absl::FunctionRef<absl::StatusOr<WorldWrite>(const std::string&)> read,
                           DataDirectory& to, std::string& damaged);
  static absl::StatusOr<std::unique_ptr<SqliteStore>> OpenRemains(const DataDirectory& directory);

  static absl::StatusOr<std::unique_ptr<SqliteStore>> OpenChecked(DataDirectory directory,
                                                                  bool to_write);

  // Reads `version_` and `commits_`.
  absl::Status Check(int64_t acknowledged);
  absl::Status PrepareToWrite(int64_t acknowledged);
  absl::Status UpgradeTables();

  absl::StatusOr<Head> HeadOf(std::string_view world);
  absl::Status Commit(absl::FunctionRef<absl::Status()> work);
  absl::Status WriteTogether(std::span<const WorldWrite> writes);
  absl::Status Erase(const WorldWrite& write);
  absl::Status Insert(const WorldWrite& write);
  absl::Status GiveBackRoom();

  // None for a database that is being made. Its lock must outlast the connection.
  std::optional<DataDirectory> directory_;
  SqliteConnection database_;
  int64_t version_ = 0;  // 0 until it has tables.
  int64_t commits_ = 0;
  size_t logged_bytes_ = 0;  // Roughly, since the last checkpoint.
};

}  // namespace nearfield::server
