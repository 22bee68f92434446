// A thin layer over one connection to PostgreSQL, which it makes when it has none. No call waits
// for ever on a server that has gone silent.
//
//   const auto use = [&](const PostgresConnection::Row& row) { Use(row.Integer(0)); };
//   NEARFIELD_TRY(connection.Run("SELECT n FROM t WHERE name = $1", {Parameter::Text(name)}, use));
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/store/postgres_parameter.h"

struct pg_conn;
struct pg_result;

namespace nearfield::server {

class PostgresConnection {
 public:
  class Row {
   public:
    explicit Row(const pg_result* result) : result_(result) {}

    // Of a bigint or a boolean. Null is 0.
    int64_t Integer(int column) const;
    std::string_view Bytes(int column) const;

   private:
    const pg_result* result_;
  };
  using Visitor = absl::FunctionRef<void(const Row&)>;

  // Where `url` leads, without its secrets, or INVALID_ARGUMENT.
  static absl::StatusOr<std::string> Describe(const std::string& url);

  // It gives up on a server that neither takes nor sends a byte for `patience`.
  PostgresConnection(std::string url, absl::Duration patience)
      : url_(std::move(url)), patience_(patience) {}

  // A row that another keeps locked is DEADLINE_EXCEEDED, a full disk RESOURCE_EXHAUSTED, damage
  // DATA_LOSS, a refusal of the user PERMISSION_DENIED, and any other failure UNAVAILABLE.
  absl::Status Run(
      const char* sql, std::initializer_list<Parameter> parameters = {},
      Visitor visit = [](const Row&) {});

  // The first column of the last row, or 0.
  absl::StatusOr<int64_t> Integer(const char* sql,
                                  std::initializer_list<Parameter> parameters = {});

  // Keeps all of what `work` does, or none. If it fails after `work` has succeeded, which of the
  // two is unknown.
  absl::Status Transact(absl::FunctionRef<absl::Status()> work);

 private:
  struct Close {
    void operator()(pg_conn* connection) const;
  };

  absl::Status Connect();
  absl::Status Exchange(const char* sql, std::initializer_list<Parameter> parameters,
                        Visitor visit);
  absl::Status AwaitResult();
  absl::Status Disconnect(std::string_view why);

  const std::string url_;
  const absl::Duration patience_;
  std::unique_ptr<pg_conn, Close> connection_;
  bool in_transaction_ = false;
};

}  // namespace nearfield::server
