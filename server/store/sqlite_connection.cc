#include "server/store/sqlite_connection.h"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/str_replace.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

// A backup's reading can hold up a checkpoint, and nothing else shares the file.
constexpr int kBusyMilliseconds = 10'000;

std::string_view ParametersFor(SqliteConnection::Access access) {
  switch (access) {
    case SqliteConnection::Access::kWrite:
      return "mode=rw";
    case SqliteConnection::Access::kRead:
      return "mode=ro";
    case SqliteConnection::Access::kReadAlone:
      return "mode=ro&vfs=unix-none";  // A file that is open only for reading cannot be locked.
    case SqliteConnection::Access::kReadWithoutLog:
      return "mode=ro&immutable=1";
  }
  return "";
}

int Bind(sqlite3_stmt* statement, int index, const SqliteConnection::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *integer);
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  const std::string_view bytes = std::get<SqliteConnection::Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
}

}  // namespace

int64_t SqliteConnection::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view SqliteConnection::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void SqliteConnection::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

absl::StatusOr<SqliteConnection> SqliteConnection::Open(const std::string& path, Access access) {
  const std::string uri =
      Text("file://", absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3f"}, {"#", "%23"}}), "?",
           ParametersFor(access));
  sqlite3* connection = nullptr;
  const int opened =
      sqlite3_open_v2(uri.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI, nullptr);
  SqliteConnection database;
  database.connection_.reset(connection);
  if (opened != SQLITE_OK) return database.Failure();
  sqlite3_busy_timeout(connection, kBusyMilliseconds);
  database.SetCheckpointOnClose(access == Access::kWrite);
  // This keeps the log's index in memory, rather than in a file beside it.
  if (access == Access::kReadAlone) NEARFIELD_TRY(database.Run("PRAGMA locking_mode = EXCLUSIVE"));
  return database;
}

void SqliteConnection::SetCheckpointOnClose(bool checkpoint) {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, checkpoint ? 0 : 1,
                    nullptr);
}

absl::Status SqliteConnection::Run(const char* sql, std::initializer_list<Value> values,
                                   absl::FunctionRef<void(const Row&)> visit) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK)
    return Failure();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  int index = 0;
  for (const Value& value : values) {
    if (Bind(prepared, ++index, value) != SQLITE_OK) return Failure();
  }
  int step = sqlite3_step(prepared);
  for (; step == SQLITE_ROW; step = sqlite3_step(prepared)) visit(Row(prepared));
  return step == SQLITE_DONE ? absl::OkStatus() : Failure();
}

absl::StatusOr<int64_t> SqliteConnection::Integer(const char* sql) {
  int64_t value = 0;
  NEARFIELD_TRY(Run(sql, {}, [&](const Row& row) { value = row.Integer(0); }));
  return value;
}

absl::Status SqliteConnection::Transact(absl::FunctionRef<absl::Status()> work) {
  absl::Status status = Run("BEGIN IMMEDIATE");
  if (status.ok()) status = work();
  if (status.ok()) status = Run("COMMIT");
  // After some failures SQLite has rolled back by itself.
  if (sqlite3_get_autocommit(connection_.get()) == 0) Run("ROLLBACK").IgnoreError();
  return status;
}

absl::Status SqliteConnection::Failure() const {
  const int code = sqlite3_errcode(connection_.get());
  std::string message = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_FULL) return absl::ResourceExhaustedError("the disk is full");
  // The store's statements are fixed, so only damage can make one wrong, or break a constraint.
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ||
      code == SQLITE_CONSTRAINT) {
    return absl::DataLossError(message);
  }
  const int cause = sqlite3_system_errno(connection_.get());
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause != 0) {
    message += Text(" (", std::generic_category().message(cause), ")");
  }
  return absl::UnavailableError(message);
}

}  // namespace nearfield::server
