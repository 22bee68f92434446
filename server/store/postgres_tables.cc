#include "server/store/postgres_tables.h"

#include <utility>
#include <vector>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

constexpr size_t kMostInStatement = size_t{4} << 20;
// PostgreSQL copies an array's elements several times more than a plain value.
constexpr size_t kMostInArray = size_t{128} << 10;

// Each lasts as long as the connection's lock_timeout.
constexpr int kLockAttempts = 8;

absl::Status CreateTables(PostgresConnection& connection) {
  for (const char* sql : {
           // IF NOT EXISTS alone fails when two create a table at once. The key spells "NFLD".
           "SET LOCAL lock_timeout = 0",
           "SELECT pg_advisory_xact_lock(x'4e464c44'::bigint)",
           "CREATE TABLE IF NOT EXISTS nearfield_format (version bigint NOT NULL)",
       }) {
    NEARFIELD_TRY(connection.Run(sql));
  }
  const absl::StatusOr<int64_t> made = connection.Integer("SELECT count(*) FROM nearfield_format");
  if (!made.ok() || *made > 0) return made.status();
  for (const char* sql : {
           "CREATE SEQUENCE nearfield_epochs",
           // Room in each page lets a save update a row without touching the index.
           R"(CREATE TABLE nearfield_worlds (
                name text COLLATE "C" PRIMARY KEY, epoch bigint NOT NULL,
                pieces bigint NOT NULL DEFAULT 0, checksum bigint NOT NULL DEFAULT 0)
              WITH (fillfactor = 50))",
           R"(CREATE TABLE nearfield_pieces (
                world text COLLATE "C", number bigint, last boolean NOT NULL, bytes bytea NOT NULL,
                PRIMARY KEY (world, number)))",
           // Columns of coordinates are slow to compress, and hardly shrink.
           "ALTER TABLE nearfield_pieces ALTER bytes SET STORAGE EXTERNAL",
       }) {
    NEARFIELD_TRY(connection.Run(sql));
  }
  return connection.Run("INSERT INTO nearfield_format VALUES ($1)",
                        {Parameter::Bigint(kStoreVersion)});
}

// Rows for nearfield_pieces, on their way there.
struct PieceRows {
  void Add(std::string_view world, const Piece& piece) {
    worlds.Add(world);
    numbers.Add(piece.number);
    lasts.Add(int64_t{piece.last ? 1 : 0});
    bytes.Add(piece.bytes);
  }

  absl::Status Insert(PostgresConnection& connection) && {
    return connection.Run(
        R"(INSERT INTO nearfield_pieces SELECT unnest($1), unnest($2), unnest($3) = 1, unnest($4)
           ON CONFLICT (world, number) DO UPDATE SET last = excluded.last, bytes = excluded.bytes)",
        {std::move(worlds), std::move(numbers), std::move(lasts), std::move(bytes)});
  }

  Parameter worlds = Parameter::Array(Parameter::kText);
  Parameter numbers = Parameter::Array(Parameter::kBigint);
  Parameter lasts = Parameter::Array(Parameter::kBigint);
  Parameter bytes = Parameter::Array(Parameter::kBytea);
};

absl::Status InsertAlone(PostgresConnection& connection, std::string_view world,
                         const Piece& piece) {
  return connection.Run(R"(INSERT INTO nearfield_pieces VALUES ($1, $2, $3 = 1, $4)
         ON CONFLICT (world, number) DO UPDATE SET last = excluded.last, bytes = excluded.bytes)",
                        {Parameter::Text(world), Parameter::Bigint(piece.number),
                         Parameter::Bigint(piece.last ? 1 : 0), Parameter::Bytea(piece.bytes)});
}

absl::Status ErasePieces(PostgresConnection& connection,
                         std::span<const WorldWrite* const> writes) {
  Parameter worlds = Parameter::Array(Parameter::kText);
  Parameter firsts = Parameter::Array(Parameter::kBigint);
  Parameter ends = Parameter::Array(Parameter::kBigint);
  bool any = false;
  const std::vector<PieceRange> all = {{INT64_MIN, INT64_MAX}};
  for (const WorldWrite* write : writes) {
    for (const auto& [first, end] : write->replace ? all : write->erased) {
      worlds.Add(write->world);
      firsts.Add(first);
      ends.Add(end);
      any = true;
    }
  }
  if (!any) return absl::OkStatus();
  return connection.Run(
      R"(DELETE FROM nearfield_pieces p USING unnest($1, $2, $3) AS t (world, first, after)
         WHERE p.world = t.world AND p.number >= t.first AND p.number < t.after)",
      {worlds, firsts, ends});
}

}  // namespace

absl::Status PrepareTables(PostgresConnection& connection) {
  // Asked first, since a user who may not create tables can still use them.
  absl::Status tables = RequireTables(connection);
  if (absl::IsNotFound(tables)) {
    tables = connection.Transact([&] { return CreateTables(connection); });
  }
  NEARFIELD_TRY(tables);
  const absl::StatusOr<int64_t> version =
      connection.Integer("SELECT version FROM nearfield_format");
  return version.ok() ? CheckStoreVersion(*version) : version.status();
}

absl::Status RequireTables(PostgresConnection& connection) {
  const absl::StatusOr<int64_t> exist =
      connection.Integer("SELECT to_regclass('nearfield_format') IS NOT NULL");
  if (!exist.ok() || *exist != 0) return exist.status();
  return absl::NotFoundError("it has no Nearfield tables; check the database and the schema");
}

absl::Status UpgradeTables(PostgresConnection& connection) {
  return connection.Run("UPDATE nearfield_format SET version = $1 WHERE version < $1",
                        {Parameter::Bigint(kStoreVersion)});
}

absl::Status WritePieces(PostgresConnection& connection,
                         std::span<const WorldWrite* const> writes) {
  if (writes.empty()) return absl::OkStatus();
  NEARFIELD_TRY(ErasePieces(connection, writes));
  Parameter worlds = Parameter::Array(Parameter::kText);
  Parameter pieces = Parameter::Array(Parameter::kBigint);
  Parameter checksums = Parameter::Array(Parameter::kBigint);
  PieceRows rows;
  for (const WorldWrite* write : writes) {
    for (const Piece& piece : write->pieces) {
      if (piece.bytes.size() > kMostInArray) {
        NEARFIELD_TRY(InsertAlone(connection, write->world, piece));
        continue;
      }
      if (rows.bytes.bytes().size() >= kMostInStatement) {
        NEARFIELD_TRY(std::exchange(rows, {}).Insert(connection));
      }
      rows.Add(write->world, piece);
    }
    worlds.Add(write->world);
    pieces.Add(write->after.pieces);
    checksums.Add(static_cast<int64_t>(write->after.checksum));
  }
  NEARFIELD_TRY(std::move(rows).Insert(connection));
  return connection.Run(
      R"(UPDATE nearfield_worlds w SET pieces = t.pieces, checksum = t.checksum
         FROM unnest($1, $2, $3) AS t (name, pieces, checksum) WHERE w.name = t.name)",
      {worlds, pieces, checksums});
}

absl::Status PastStaleLocks(PostgresConnection& connection, const Parameter& worlds,
                            const Parameter& epochs, absl::FunctionRef<absl::Status()> attempt) {
  for (int i = 0; i < kLockAttempts; ++i) {
    if (absl::Status status = attempt(); !absl::IsDeadlineExceeded(status)) return status;
    // A locked row's xmax is the transaction that has locked it. The timeout on idling would not
    // do, since it spares a client that stopped in the middle of sending a statement. This is
    // refused for another user's connection, which leaves only waiting.
    connection
        .Run(R"(SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_xid IN (
                  SELECT w.xmax FROM nearfield_worlds w JOIN unnest($1, $2) AS t (name, epoch)
                  ON w.name = t.name AND w.epoch <= t.epoch))",
             {worlds, epochs})
        .IgnoreError();
  }
  return absl::UnavailableError("another of its clients keeps Nearfield's tables locked");
}

}  // namespace nearfield::server
