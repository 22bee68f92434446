#include "server/store/postgres_store.h"

#include <map>
#include <set>

#include "server/limits/checks.h"
#include "server/store/logs.h"
#include "server/store/postgres_tables.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

absl::Status Fenced(std::string_view world) {
  return absl::AbortedError(Text("world ", Quoted(world), " has passed to another node"));
}

Parameter Epoch(uint64_t epoch) { return Parameter::Bigint(static_cast<int64_t>(epoch)); }

// Pairs of a world and an epoch, as two arrays.
struct Claims {
  void Add(std::string_view world, uint64_t epoch) {
    worlds.Add(world);
    epochs.Add(static_cast<int64_t>(epoch));
  }

  Parameter worlds = Parameter::Array(Parameter::kText);
  Parameter epochs = Parameter::Array(Parameter::kBigint);
};

Head HeadIn(const PostgresConnection::Row& row) {
  return {row.Integer(0), static_cast<uint64_t>(row.Integer(1))};
}

// Not on opening, since a backup must change nothing.
absl::Status PrepareUserTable(PostgresConnection& connection) {
  const absl::StatusOr<int64_t> exists =
      connection.Integer("SELECT to_regclass('nearfield_cluster') IS NOT NULL");
  if (!exists.ok() || *exists != 0) return exists.status();
  // The lock keeps two nodes from making it at once.
  return connection.Run(R"(DO $$ BEGIN
      SET LOCAL lock_timeout = 0;
      LOCK nearfield_format IN EXCLUSIVE MODE;
      CREATE TABLE IF NOT EXISTS nearfield_cluster AS SELECT 0::bigint id, 0::bigint revision;
    END $$)");
}

}  // namespace

absl::StatusOr<std::unique_ptr<PostgresStore>> PostgresStore::Open(const std::string& url,
                                                                   absl::Duration patience) {
  absl::StatusOr<std::string> name = PostgresConnection::Describe(url);
  NEARFIELD_TRY(name.status());
  std::unique_ptr<PostgresStore> store(new PostgresStore(*std::move(name), url, patience));
  NEARFIELD_TRY(store->Named(PrepareTables(store->reading_)));
  return store;
}

absl::Status PostgresStore::Named(const absl::Status& status) const {
  if (status.ok()) return status;
  // To the caller, a lock that it could not get is one more way of being out of reach.
  return {absl::IsDeadlineExceeded(status) ? absl::StatusCode::kUnavailable : status.code(),
          Text(name_, ": ", status.message())};
}

absl::Status PostgresStore::Claim(std::string_view world, uint64_t epoch) {
  const std::string name(world);
  return ClaimAll({&name, 1}, epoch).front();
}

std::vector<absl::Status> PostgresStore::ClaimAll(std::span<const std::string> worlds,
                                                  uint64_t epoch) {
  Claims claims;
  for (const std::string& world : worlds) claims.Add(world, epoch);
  std::set<std::string> granted;
  const std::lock_guard lock(reading_mutex_);
  const absl::Status together = Named(PastStaleLocks(reading_, claims.worlds, claims.epochs, [&] {
    granted.clear();
    return reading_.Run(
        R"(INSERT INTO nearfield_worlds AS w (name, epoch)
           SELECT name, $2 FROM unnest($1) AS name ORDER BY name COLLATE "C"
           ON CONFLICT (name) DO UPDATE SET epoch = $2 WHERE w.epoch <= $2 RETURNING name)",
        {claims.worlds, Epoch(epoch)},
        [&](const PostgresConnection::Row& row) { granted.emplace(row.Bytes(0)); });
  }));
  std::vector<absl::Status> outcomes(worlds.size(), together);
  for (size_t i = 0; i < worlds.size(); ++i) {
    if (!granted.contains(worlds[i])) outcomes[i].Update(Fenced(worlds[i]));
  }
  return outcomes;
}

absl::Status PostgresStore::Release(std::string_view world, uint64_t epoch) {
  const std::lock_guard lock(reading_mutex_);
  return Named(
      reading_.Run("DELETE FROM nearfield_worlds WHERE name = $1 AND epoch = $2 AND pieces = 0",
                   {Parameter::Text(world), Epoch(epoch)}));
}

absl::StatusOr<DatabaseUser> PostgresStore::User() {
  DatabaseUser user;
  const std::lock_guard lock(reading_mutex_);
  NEARFIELD_TRY(Named(PrepareUserTable(reading_)));
  NEARFIELD_TRY(Named(reading_.Run(
      R"(SELECT id, revision, pg_sequence_last_value('nearfield_epochs'),
                EXISTS (SELECT FROM nearfield_worlds WHERE epoch > 0)
         FROM nearfield_cluster)",
      {}, [&](const PostgresConnection::Row& row) {
        user = {row.Integer(0), row.Integer(1), row.Integer(2), row.Integer(3) != 0};
      })));
  return user;
}

absl::Status PostgresStore::PassTo(int64_t cluster, const DatabaseUser& from) {
  const std::lock_guard lock(reading_mutex_);
  return Named(reading_.Run("UPDATE nearfield_cluster SET id = $1, revision = 0 WHERE id = $2",
                            {Parameter::Bigint(cluster), Parameter::Bigint(from.cluster)}));
}

absl::StatusOr<uint64_t> PostgresStore::NextEpoch(int64_t cluster, int64_t revision) {
  const std::lock_guard lock(reading_mutex_);
  const absl::StatusOr<int64_t> epoch = reading_.Integer(
      R"(WITH raised AS (UPDATE nearfield_cluster SET revision = $2 WHERE id = $1 AND revision < $2)
         SELECT nextval('nearfield_epochs') FROM nearfield_cluster WHERE id = $1)",
      {Parameter::Bigint(cluster), Parameter::Bigint(revision)});
  NEARFIELD_TRY(Named(epoch.status()));
  if (*epoch == 0) return Named(absl::UnavailableError("it has passed to another cluster"));
  return static_cast<uint64_t>(*epoch);
}

absl::Status PostgresStore::Probe() {
  // It changes nothing, but a primary that has turned read-only refuses it.
  constexpr const char* kWrite =
      "DELETE FROM nearfield_worlds USING nearfield_pieces, nearfield_cluster WHERE false";
  const std::lock_guard lock(reading_mutex_);
  NEARFIELD_TRY(Named(PrepareUserTable(reading_)));
  NEARFIELD_TRY(Named(reading_.Run(kWrite)));
  if (const std::unique_lock idle(writing_mutex_, std::try_to_lock); idle.owns_lock()) {
    writing_probed_ = Named(writing_.Run(kWrite));
  }
  return writing_probed_;
}

absl::Status PostgresStore::Import(Store& from) {
  const absl::StatusOr<std::vector<std::string>> worlds = from.Worlds();
  NEARFIELD_TRY(worlds.status());
  absl::Status first_refusal;
  std::string left_out;
  for (const std::string& world : *worlds) {
    const absl::StatusOr<WorldWrite> read = Logs::Copy(from, world);
    const absl::Status copied = read.ok() ? ImportOne(*read) : read.status();
    if (copied.ok()) continue;
    if (!absl::IsAlreadyExists(copied) && !absl::IsDataLoss(copied)) {
      return read.ok() ? Named(copied) : copied;
    }
    first_refusal.Update(copied);
    left_out += Text(" ", Quoted(world), " (", copied.message(), ")");
  }
  return {first_refusal.code(), Text("all the worlds were copied but these:", left_out)};
}

absl::Status PostgresStore::ImportOne(const WorldWrite& write) {
  const std::lock_guard lock(writing_mutex_);
  return writing_.Transact([&] {
    const absl::StatusOr<int64_t> is_new = writing_.Integer(
        "INSERT INTO nearfield_worlds VALUES ($1, 0) ON CONFLICT DO NOTHING RETURNING true",
        {Parameter::Text(write.world)});
    NEARFIELD_TRY(is_new.status());
    if (*is_new == 0) return absl::AlreadyExistsError("its name is in use");
    return WritePieces(writing_, {{&write}});
  });
}

absl::StatusOr<std::vector<std::string>> PostgresStore::Worlds(std::string_view from,
                                                               int64_t limit) {
  std::vector<std::string> names;
  const std::lock_guard lock(reading_mutex_);
  NEARFIELD_TRY(Named(reading_.Run(
      "SELECT name FROM nearfield_worlds WHERE name >= $1 AND pieces <> 0 ORDER BY name LIMIT $2",
      {Parameter::Text(from), Parameter::Bigint(limit)},
      [&](const PostgresConnection::Row& row) { names.emplace_back(row.Bytes(0)); })));
  return names;
}

absl::Status PostgresStore::Read(std::string_view world, PieceVisitor visit) {
  bool found = false;
  const std::lock_guard lock(reading_mutex_);
  // One statement sees one moment, even while the world's holder is saving it.
  NEARFIELD_TRY(Named(reading_.Run(
      R"(SELECT pieces, checksum, number, last, bytes
         FROM (SELECT * FROM nearfield_worlds WHERE name = $1 AND pieces <> 0) w
         FULL JOIN (SELECT * FROM nearfield_pieces WHERE world = $1) p ON name = world
         ORDER BY number)",
      {Parameter::Text(world)}, [&](const PostgresConnection::Row& row) {
        found = true;
        visit(HeadIn(row), row.Integer(2), row.Integer(3) != 0, row.Bytes(4));
      })));
  return found ? absl::OkStatus() : absl::NotFoundError("it is not stored");
}

std::vector<absl::Status> PostgresStore::Write(std::span<const WorldWrite> writes) {
  const std::lock_guard lock(writing_mutex_);
  std::vector<absl::Status> outcomes = WriteTogether(writes);
  for (size_t i = 0; i < writes.size(); ++i) {
    if (absl::IsDataLoss(outcomes[i])) outcomes[i] = WriteTogether(writes.subspan(i, 1)).front();
  }
  return outcomes;
}

std::vector<absl::Status> PostgresStore::WriteTogether(std::span<const WorldWrite> writes) {
  Claims claims;
  for (const WorldWrite& write : writes) claims.Add(write.world, write.epoch);
  std::vector<absl::Status> outcomes(writes.size());
  const auto lock_and_write = [&] {
    std::map<std::pair<std::string, uint64_t>, Head> held;
    // The lock keeps out a new claim until the commit. The order keeps two nodes from deadlock.
    NEARFIELD_TRY(writing_.Run(
        R"(SELECT pieces, checksum, w.name, w.epoch
           FROM nearfield_worlds w JOIN unnest($1, $2) AS t (name, epoch)
           ON w.name = t.name AND w.epoch = t.epoch AND w.epoch > 0
           ORDER BY w.name FOR UPDATE OF w)",
        {claims.worlds, claims.epochs}, [&](const PostgresConnection::Row& row) {
          held[{std::string(row.Bytes(2)), row.Integer(3)}] = HeadIn(row);
        }));
    std::vector<const WorldWrite*> allowed;
    for (size_t i = 0; i < writes.size(); ++i) {
      const WorldWrite& write = writes[i];
      const auto found = held.find({write.world, write.epoch});
      outcomes[i] = found != held.end() ? CheckFollows(write, found->second) : Fenced(write.world);
      if (outcomes[i].ok()) allowed.push_back(&write);
    }
    return WritePieces(writing_, allowed);
  };
  const absl::Status together = Named(PastStaleLocks(
      writing_, claims.worlds, claims.epochs, [&] { return writing_.Transact(lock_and_write); }));
  if (!together.ok()) outcomes.assign(writes.size(), together);
  return outcomes;
}

// A standby that has taken over, or a backup, may have the claim and not all the saves under it.
// More changes on top of that would make a world that has never been.
absl::Status PostgresStore::CheckFollows(const WorldWrite& write, const Head& found) const {
  // An earlier try at this write may have been committed after all.
  if (write.replace || found == write.before || found == write.after) return absl::OkStatus();
  absl::Status lost = absl::AbortedError(
      Text(name_, " has lost saves of world ", Quoted(write.world), ", which goes back to ",
           "what it has; a standby that may take over must be synchronous"));
  spdlog::error("{}", std::string(lost.message()));
  return lost;
}

}  // namespace nearfield::server
