// The saved worlds of one data directory, in SQLite.
//
//   absl::StatusOr<std::unique_ptr<SqliteStore>> store = SqliteStore::Open("nearfield-data");
//
// Not thread-safe.

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/pieces.h"
#include "server/store/sqlite_connection.h"
#include "server/store/store.h"

namespace nearfield::server {

class SqliteStore final : public Store {
 public:
  // Makes the directory if need be. Fails if another store has it open, or its format is newer.
  static absl::StatusOr<std::unique_ptr<SqliteStore>> Open(const std::string& directory);

  // The store in `directory`, which may be in use, as it is at one moment. It is only for reading.
  static absl::StatusOr<std::unique_ptr<SqliteStore>> OpenSnapshot(const std::string& directory);

  // Copies every world to the new directory `copy`. With DATA_LOSS, the copy lacks the damaged
  // worlds that it names.
  static absl::Status BackUp(Store& from, const std::string& copy);
  static absl::Status BackUp(const std::string& directory, const std::string& copy);

  ~SqliteStore() override;

  absl::StatusOr<std::vector<std::string>> Worlds() override;
  absl::StatusOr<std::vector<std::string>> Read(std::string_view world) override;
  std::vector<absl::Status> Write(std::span<const WorldWrite> writes) override;

 private:
  SqliteStore(int lock, SqliteConnection database) : lock_(lock), database_(std::move(database)) {}

  static absl::Status Copy(Store& from, const std::string& file, std::string& damaged);

  absl::StatusOr<Head> HeadOf(std::string_view world);
  absl::Status WriteTogether(std::span<const WorldWrite> writes);
  absl::Status WriteOne(const WorldWrite& write);

  const int lock_;
  std::optional<SqliteConnection> database_;
};

}  // namespace nearfield::server
