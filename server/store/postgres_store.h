// The saved worlds of a cluster, in PostgreSQL. A node claims a world under an epoch before it
// reads it, and from then on nothing is written under an earlier one.
//
//   NEARFIELD_TRY(store->Claim("arena", epoch));
//   absl::StatusOr<Logs> logs = Logs::Read(*store, "arena", on_state, on_record);
//
// Thread-safe. It has one connection for Write and one for the rest, and makes each again when it
// breaks. Errors name the server, and never the password.

#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/store/postgres_connection.h"
#include "server/store/store.h"

namespace nearfield::server {

// The cluster that may claim a database's worlds. host/pairing.h gives the rules.
struct DatabaseUser {
  int64_t cluster = 0;   // 0 until there has been one.
  int64_t revision = 0;  // Of its key in etcd, at the latest claim.
  int64_t last_epoch = 0;
  bool has_claims = false;

  friend bool operator==(const DatabaseUser&, const DatabaseUser&) = default;
};

class PostgresStore final : public Store {
 public:
  // `url` is in either of libpq's forms. It makes the tables if need be. Only UNAVAILABLE is worth
  // another try. Calls fail once the server has been silent for `patience`.
  static absl::StatusOr<std::unique_ptr<PostgresStore>> Open(
      const std::string& url, absl::Duration patience = absl::Seconds(10));

  // Such as "PostgreSQL at db:5432".
  const std::string& name() const { return name_; }

  // Fences every earlier epoch, whether or not the world is stored, and ends any transaction that
  // a former holder keeps open on it. ABORTED if it has a later claim. It may be repeated.
  absl::Status Claim(std::string_view world, uint64_t epoch);
  // Different worlds in one transaction, with an outcome for each.
  std::vector<absl::Status> ClaimAll(std::span<const std::string> worlds, uint64_t epoch);

  // Forgets the claim to a world that is not stored. Otherwise it does nothing.
  absl::Status Release(std::string_view world, uint64_t epoch);

  absl::StatusOr<DatabaseUser> User();

  // Does nothing if the database has changed hands since `from` was read.
  absl::Status PassTo(int64_t cluster, const DatabaseUser& from);

  // Greater than any before, on any node. It raises the user's revision to `revision`, and fails
  // unless `cluster` is the user.
  absl::StatusOr<uint64_t> NextEpoch(int64_t cluster, int64_t revision);

  // Tries whether both connections can write, but does not wait for a write that is under way.
  absl::Status Probe();

  // Copies in every world of `from`, with no claim. ALREADY_EXISTS and DATA_LOSS name those that it
  // left out, because the name is in use or the world is damaged.
  absl::Status Import(Store& from);

  // The first `limit` worlds whose names are not before `from`.
  absl::StatusOr<std::vector<std::string>> Worlds(std::string_view from, int64_t limit);

  absl::StatusOr<std::vector<std::string>> Worlds() override { return Worlds("", INT64_MAX); }
  absl::Status Read(std::string_view world, PieceVisitor visit) override;
  // ABORTED also for a write that would follow one that the database has lost.
  std::vector<absl::Status> Write(std::span<const WorldWrite> writes) override;

 private:
  PostgresStore(std::string name, const std::string& url, absl::Duration patience)
      : name_(std::move(name)), reading_(url, patience), writing_(url, patience) {}

  absl::Status Named(const absl::Status& status) const;
  absl::Status ImportOne(const WorldWrite& write);
  std::vector<absl::Status> WriteTogether(std::span<const WorldWrite> writes);
  absl::Status CheckFollows(const WorldWrite& write, const Head& found) const;

  const std::string name_;

  std::mutex reading_mutex_;
  PostgresConnection reading_;
  absl::Status writing_probed_;  // When Probe last found that connection free.

  std::mutex writing_mutex_;
  PostgresConnection writing_;
};

}  // namespace nearfield::server
