// A thin layer over one SQLite connection.
//
//   const auto use = [&](const SqliteConnection::Row& row) { Use(row.Integer(0)); };
//   NEARFIELD_TRY(database.Run("SELECT n FROM t WHERE name = ?", {name}, use));
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace nearfield::server {

class SqliteConnection {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<int64_t, std::string_view, Blob>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    int64_t Integer(int column) const;
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  enum class Access {
    kWrite,
    kRead,  // Beside a connection that writes.
    // Nothing may be writing. These two touch no file, and so work in a read-only directory.
    kReadAlone,
    kReadWithoutLog,
  };

  // `path` is absolute, and the file must exist.
  static absl::StatusOr<SqliteConnection> Open(const std::string& path, Access access);

  // Whether the last connection to close moves the log into the database, as it does by default.
  void SetCheckpointOnClose(bool checkpoint);

  // A full disk is RESOURCE_EXHAUSTED, damage DATA_LOSS, and any other failure UNAVAILABLE.
  absl::Status Run(
      const char* sql, std::initializer_list<Value> values = {},
      absl::FunctionRef<void(const Row&)> visit = [](const Row&) {});

  // The first column of the first row, or 0.
  absl::StatusOr<int64_t> Integer(const char* sql);

  // Keeps all of what `work` does, or none.
  absl::Status Transact(absl::FunctionRef<absl::Status()> work);

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  absl::Status Failure() const;

  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace nearfield::server
