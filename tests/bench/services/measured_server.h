// A server that saves, and how many bytes that has made the machine write.
//
//   const MeasuredServer server(Database::kSqlite);
//   const size_t before = server.BytesWritten();
//
// Failures throw std::runtime_error. Not thread-safe.

#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>

#include "tests/support/child_process.h"
#include "tests/support/scratch_directory.h"
#include "tests/support/server_process.h"

namespace nearfield::bench {

enum class Database { kSqlite, kPostgres };

class MeasuredServer {
 public:
  // For PostgreSQL, it is a cluster of one node.
  explicit MeasuredServer(Database database);
  ~MeasuredServer();

  const std::string& address() const { return address_; }

  // By the server, or by all of PostgreSQL once that has made a checkpoint.
  size_t BytesWritten() const;

 private:
  test::ScratchDirectory data_;
  std::optional<test::ServerProcess> server_;
  std::optional<test::ChildProcess> cluster_;
  std::string address_;
};

}  // namespace nearfield::bench
