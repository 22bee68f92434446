#include "server/node/pairing.h"

#include <charconv>
#include <random>
#include <string>
#include <utility>

#include "server/cluster/node_lease.h"
#include "server/limits/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr const char* kKey = "founded";

// 0 if it has none.
int64_t IdIn(const Entry& entry) {
  const std::string text = entry.value.value_or("");
  int64_t id = 0;
  std::from_chars(text.data(), text.data() + text.size(), id);
  return id;
}

int64_t NewId() {
  std::random_device device;
  return std::uniform_int_distribution<int64_t>(1, INT64_MAX)(device);
}

}  // namespace

absl::StatusOr<uint64_t> Pairing::Draw(bool claiming) {
  // After a failure it starts anew, since the other cluster may have been kept out as well.
  const std::optional<Quiet> quiet = std::exchange(quiet_, std::nullopt);
  // Before etcd is read, so that an etcd that has lost nothing is never behind.
  const absl::StatusOr<DatabaseUser> user = store_.User();
  NEARFIELD_TRY(user.status());
  const absl::StatusOr<Entry> key = Identify(*user, claiming);
  NEARFIELD_TRY(key.status());
  const int64_t cluster = IdIn(*key);
  if (user->cluster != cluster) NEARFIELD_TRY(TakeOver(*user, cluster, quiet));
  absl::StatusOr<uint64_t> epoch = store_.NextEpoch(cluster, claiming ? key->revision : 0);
  if (epoch.ok()) refusal_ = absl::OkStatus();
  return epoch;
}

absl::StatusOr<Entry> Pairing::Identify(const DatabaseUser& user, bool claiming) {
  const absl::StatusOr<Etcd::Found> found = etcd_.Get(kKey);
  NEARFIELD_TRY(found.status());
  Entry key = found->entry;
  if (IdIn(key) == 0 || (IdIn(key) == user.cluster && key.revision < user.revision)) {
    key.value = std::to_string(NewId());
  } else if (!claiming) {
    return key;
  }
  // If another node's write comes first, that serves as well.
  NEARFIELD_TRY(membership_.Carry({&key, 1}).status());
  const absl::StatusOr<Etcd::Found> written = etcd_.Get(kKey);
  NEARFIELD_TRY(written.status());
  if (written->entry.revision > key.revision) return written->entry;
  return absl::UnavailableError("etcd has lost its data");
}

absl::Status Pairing::TakeOver(const DatabaseUser& user, int64_t cluster,
                               std::optional<Quiet> quiet) {
  if (user.cluster == 0 && !user.has_claims) return store_.PassTo(cluster, user);
  const absl::Time now = NodeLease::Now();
  const bool watched = quiet && quiet->cluster == cluster;
  const bool in_use = watched && quiet->user != user;
  quiet_ = watched && !in_use ? *quiet : Quiet{cluster, user, now};
  if (now - quiet_->since >= membership_.Look()->lease_time) {
    spdlog::info("no other cluster is using {}, so this one takes it over", store_.name());
    return store_.PassTo(cluster, user);
  }
  if (in_use) {
    refusal_ = absl::UnavailableError(
        Text(store_.name(),
             ": it is in use by a cluster with another etcd or --etcd-prefix; give each cluster a "
             "database of its own"));
  } else if (refusal_.ok()) {
    refusal_ = absl::UnavailableError(
        Text(store_.name(),
             ": etcd does not know all who have used it, so their leases must first run out"));
  }
  return refusal_;
}

}  // namespace nearfield::server
