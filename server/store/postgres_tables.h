// The tables of a cluster's store, and the statements that change them. Each function takes a few
// round trips, however many worlds it is given.

#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/store/postgres_connection.h"
#include "server/store/store.h"

namespace nearfield::server {

// Makes the tables unless they are there, which many nodes may do at once, and checks their format.
absl::Status PrepareTables(PostgresConnection& connection);

// Changes nothing, and fails unless the database has the tables.
absl::Status RequireTables(PostgresConnection& connection);

// Before anything is written. It raises an older format to the present one, so that an older
// server refuses the store rather than take its worlds for damaged.
absl::Status UpgradeTables(PostgresConnection& connection);

// In a transaction that has locked the worlds' rows.
absl::Status WritePieces(PostgresConnection& connection, std::span<const WorldWrite* const> writes);

// Runs `attempt`, which locks the rows of `worlds`. Whoever keeps it waiting for one, with no later
// claim than the same element of `epochs`, is frozen or cut off, and is disconnected.
absl::Status PastStaleLocks(PostgresConnection& connection, const Parameter& worlds,
                            const Parameter& epochs, absl::FunctionRef<absl::Status()> attempt);

}  // namespace nearfield::server
