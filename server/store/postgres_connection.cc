#include "server/store/postgres_connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <cerrno>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

constexpr int kBinary = 1;
constexpr std::string_view kReadOnly = "25006";

// Whatever the database's defaults are, a commit must be durable, and a statement must see what was
// committed while it waited for a lock. A large world may take any time to read or to write.
// The timeout on idling frees the locks of a frozen node.
// Planning for the values given would copy them, megabytes and all, several times over.
constexpr const char* kSettings = R"(
    SELECT set_config('default_transaction_isolation', 'read committed', false),
           set_config('statement_timeout', '0', false),
           set_config('lock_timeout', '250ms', false),
           set_config('idle_in_transaction_session_timeout', '10s', false),
           set_config('plan_cache_mode', 'force_generic_plan', false),
           set_config('jit', 'off', false),
           CASE current_setting('synchronous_commit')
             WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END)";

std::string OneLine(std::string text) {
  absl::RemoveExtraAsciiWhitespace(&text);
  for (char& letter : text) {
    if (absl::ascii_isspace(letter)) letter = ' ';
  }
  return text;
}

std::string_view StateOf(const PGresult* result) {
  const char* const state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  return state != nullptr ? state : "";
}

absl::Status FailureOf(const PGresult* result) {
  const char* const primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string message = OneLine(primary != nullptr ? primary : PQresultErrorMessage(result));
  const std::string_view code = StateOf(result);
  if (code == "55P03") return absl::DeadlineExceededError(message);
  if (code == "53100") return absl::ResourceExhaustedError("the disk is full");
  if (code == "XX001" || code == "XX002") return absl::DataLossError(message);
  if (code == "42501") return absl::PermissionDeniedError(message);
  return absl::UnavailableError(message);
}

}  // namespace

int64_t PostgresConnection::Row::Integer(int column) const {
  uint64_t value = 0;
  for (const char byte : Bytes(column)) value = value << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(value);
}

std::string_view PostgresConnection::Row::Bytes(int column) const {
  return {PQgetvalue(result_, 0, column), static_cast<size_t>(PQgetlength(result_, 0, column))};
}

void PostgresConnection::Close::operator()(pg_conn* connection) const { PQfinish(connection); }

absl::StatusOr<std::string> PostgresConnection::Describe(const std::string& url) {
  // libpq's own complaints quote the URL, password and all.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  std::map<std::string, std::string> given;
  for (const auto* option = options.get(); option && option->keyword; ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  const std::string& host = given["host"];
  const std::string& port = given["port"];
  // An unescaped @ or / in a password spills the rest of it into these, and so into errors.
  if (!options || Text(host, given["dbname"]).find('@') != std::string::npos ||
      port.find_first_not_of("0123456789,") != std::string::npos) {
    return Invalid(
        "the URL of PostgreSQL cannot be read; write it as "
        "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any punctuation in the password "
        "percent-encoded");
  }
  if (host.empty()) return "PostgreSQL";
  return Text("PostgreSQL at ", host, port.empty() ? "" : ":", port);
}

absl::Status PostgresConnection::Run(const char* sql, std::initializer_list<Parameter> parameters,
                                     Visitor visit) {
  if (!in_transaction_) {
    // A server that closed an idle connection said why first, so the end shows on the second read.
    for (int read = 0; read < 2 && connection_; ++read) {
      if (PQconsumeInput(connection_.get()) == 0) connection_.reset();
    }
    if (!connection_) NEARFIELD_TRY(Connect());
  }
  if (!connection_) return absl::UnavailableError("the connection was lost");
  return Exchange(sql, parameters, visit);
}

absl::StatusOr<int64_t> PostgresConnection::Integer(const char* sql,
                                                    std::initializer_list<Parameter> parameters) {
  int64_t value = 0;
  NEARFIELD_TRY(Run(sql, parameters, [&](const Row& row) { value = row.Integer(0); }));
  return value;
}

absl::Status PostgresConnection::Transact(absl::FunctionRef<absl::Status()> work) {
  NEARFIELD_TRY(Run("BEGIN"));
  in_transaction_ = true;
  absl::Status status = work();
  status.Update(Run(status.ok() ? "COMMIT" : "ROLLBACK"));
  in_transaction_ = false;
  return status;
}

absl::Status PostgresConnection::Connect() {
  // The URL comes last, so that it overrides the others.
  const char* const keys[] = {"connect_timeout", "target_session_attrs",
                              "fallback_application_name", "dbname", nullptr};
  const char* const values[] = {"5", "read-write", "nearfield", url_.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(keys, values, /*expand_dbname=*/1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    const std::string message = OneLine(PQerrorMessage(connection_.get()));
    // A failure to connect has no SQLSTATE.
    const bool refused = PQconnectionNeedsPassword(connection_.get()) != 0 ||
                         message.find("authentication failed") != std::string::npos;
    connection_.reset();
    return refused ? absl::PermissionDeniedError(message) : absl::UnavailableError(message);
  }
  PQsetnonblocking(connection_.get(), 1);
  // Notices would otherwise go to standard error, past the log.
  PQsetNoticeProcessor(
      connection_.get(), [](void*, const char*) {}, nullptr);
  absl::Status settled = Exchange(kSettings, {}, [](const Row&) {});
  if (!settled.ok()) connection_.reset();
  return settled;
}

absl::Status PostgresConnection::Exchange(const char* sql,
                                          std::initializer_list<Parameter> parameters,
                                          Visitor visit) {
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const Parameter& parameter : parameters) {
    types.push_back(parameter.type());
    values.push_back(parameter.bytes().data());
    lengths.push_back(static_cast<int>(parameter.bytes().size()));
  }
  const std::vector<int> formats(parameters.size(), kBinary);
  if (PQsendQueryParams(connection_.get(), sql, static_cast<int>(parameters.size()), types.data(),
                        values.data(), lengths.data(), formats.data(), kBinary) == 0) {
    return Disconnect(PQerrorMessage(connection_.get()));
  }
  // Or libpq would hold a second copy of a whole world.
  PQsetSingleRowMode(connection_.get());
  absl::Status status;
  while (true) {
    status.Update(AwaitResult());
    if (!connection_) return status;
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQgetResult(connection_.get()),
                                                                PQclear);
    if (!result) return status;
    const ExecStatusType kind = PQresultStatus(result.get());
    if (kind == PGRES_SINGLE_TUPLE) {
      visit(Row(result.get()));
    } else if (StateOf(result.get()) == kReadOnly) {
      // libpq looks for the host that takes writes only when it connects.
      return Disconnect(std::string(FailureOf(result.get()).message()));
    } else if (kind != PGRES_TUPLES_OK && kind != PGRES_COMMAND_OK) {
      status.Update(FailureOf(result.get()));
    }
  }
}

absl::Status PostgresConnection::AwaitResult() {
  PGconn* const connection = connection_.get();
  while (true) {
    const int unsent = PQflush(connection);
    if (unsent < 0) return Disconnect(PQerrorMessage(connection));
    if (PQisBusy(connection) == 0) return absl::OkStatus();
    pollfd socket = {PQsocket(connection), POLLIN};
    if (unsent > 0) socket.events |= POLLOUT;
    const int ready = poll(&socket, 1, static_cast<int>(absl::ToInt64Milliseconds(patience_)));
    if (ready < 0 && errno == EINTR) continue;
    if (ready <= 0) return Disconnect(Text("it has not answered for ", patience_));
    if (PQconsumeInput(connection) == 0) return Disconnect(PQerrorMessage(connection));
  }
}

absl::Status PostgresConnection::Disconnect(std::string_view why) {
  absl::Status status = absl::UnavailableError(OneLine(std::string(why)));
  connection_.reset();
  return status;
}

}  // namespace nearfield::server
