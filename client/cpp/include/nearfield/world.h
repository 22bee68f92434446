// One world on a server: everything that reads or changes it.
//
//   absl::StatusOr<Answer> nearby = world.Query(earshot, {.columns = {.position = true}});
//   if (!nearby.ok()) return nearby.status();
//   for (Row row : *nearby) Draw(row.id(), row.position());
//
// A call that blocks has a twin, ending in Async, that does not; both copy their arguments.
//
// Thread-safe, and cheap to copy. It may outlive its Client.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "nearfield/answers.h"
#include "nearfield/call.h"
#include "nearfield/geometry.h"
#include "nearfield/history.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"
#include "nearfield/ticks.h"
#include "nearfield/updates.h"
#include "nearfield/view_stream.h"
#include "nearfield/writer.h"

namespace nearfield {

namespace internal {
class Connection;
}  // namespace internal

// What a world is created with. The settings never change, and the defaults suit most worlds.
struct WorldSettings {
  // Only a hint, unless the world wraps: positions outside are kept exactly.
  std::optional<Box> bounds;
  // Joins opposite edges of `bounds`, as on a torus. Entities must then be points or balls.
  bool wrap = false;
  // The side of a grid cell. 0 lets it follow the density. It changes speed, never an answer.
  double cell_size = 0;
  IdType id_type = IdType::kInt;
  // Drops the world after this long with no Writer and no request. 0 means never.
  double idle_timeout_seconds = 0;
  // Unless 0, the world is stepped, with this many workers at first.
  uint32_t workers = 0;
  // Publishes a tick this long after its first commit, without those who have not committed it. 0
  // means that it waits for ever.
  double tick_deadline_seconds = 0;
  // Only its settings are saved: after a restart it is empty, under a new incarnation.
  bool ephemeral = false;
  Space space = Space::kPlane;
  // Like `wrap`, but only for these axes, such as "x" or "xz". A world that wraps on all of its
  // axes is described with `wrap`, however it was created.
  std::string wrap_axes;
  // The names of up to 16 numbers that every entity has, which are 0 until they are set.
  std::vector<std::string> fields;
  // Remembers where things were for this long. 0 means not at all.
  double history_seconds = 0;

  bool operator==(const WorldSettings&) const = default;
};

// A writer as its world knows it.
struct WriterInfo {
  std::string name;
  // It has a stream open.
  bool connected = false;
  // It has a worker's place.
  bool worker = false;
  // How many entities it owns.
  uint64_t owned = 0;
  // Its last batch that is visible to queries.
  uint64_t applied = 0;
  double lease_seconds = 0;
};

struct WorldInfo {
  std::string name;
  WorldSettings settings;
  // Never 0, and different after every create and clear.
  uint64_t incarnation = 0;
  uint64_t entity_count = 0;
  // The side of a grid cell at present.
  double cell_size = 0;
  // Set in a stepped world.
  std::optional<Stepping> stepping;
  // How many writers it knows, and the first 1,000 in name order. Client::ListWorlds leaves out
  // `writers`, and the names in `stepping`.
  uint64_t writer_count = 0;
  std::vector<WriterInfo> writers;
  // Why its changes are not being stored at present, if they are not.
  std::string store_error;
  // In a cluster, the address of the node that holds it.
  std::string node;
  // Set in a world with history.
  std::optional<HistorySpan> history;
};

struct UpdateOptions {
  // Unless 0, the update fails with MustPutAgain() if the world has another incarnation.
  uint64_t incarnation = 0;
  // Returns once the batch is applied, without waiting for it to be stored.
  bool skip_store_wait = false;
};

class World {
 public:
  const std::string& name() const { return name_; }

  // The world as Client::CreateWorld, CopyWorld or OpenWorld found it; empty after Client::world.
  const std::optional<WorldInfo>& info() const { return info_; }

  // False only if the Client::CreateWorld or CopyWorld that returned this handle made the world.
  bool existed() const { return existed_; }

  // Describes the world as it is now.
  absl::StatusOr<WorldInfo> Show(const CallOptions& call = {}) const;
  Pending<WorldInfo> ShowAsync(const CallOptions& call = {}) const;

  // Empties the world under a new incarnation, which breaks its Writers.
  absl::StatusOr<WorldInfo> Clear(const CallOptions& call = {}) const;
  Pending<WorldInfo> ClearAsync(const CallOptions& call = {}) const;

  // Changes how many workers a stepped world has, from the open tick on. If more have joined, those
  // with no stream lose their places; if that is not enough, it fails with FAILED_PRECONDITION.
  absl::StatusOr<WorldInfo> SetWorkers(uint32_t workers, const CallOptions& call = {}) const;
  Pending<WorldInfo> SetWorkersAsync(uint32_t workers, const CallOptions& call = {}) const;

  absl::Status Drop(const CallOptions& call = {}) const;
  Pending<void> DropAsync(const CallOptions& call = {}) const;

  // Never blocks: a failure to open shows in the Writer's status. The Writer refuses what does not
  // suit the world, such as ids of the wrong type, a z in a plane or an unknown field, before that
  // can break its stream. Without info(), its first change waits up to a second for the settings.
  Writer OpenWriter(const WriterOptions& options = {}) const;

  // Applies one batch, which must fit in one request.
  absl::StatusOr<Outcome> Update(const Batch& batch, const UpdateOptions& options = {},
                                 const CallOptions& call = {}) const;
  Pending<Outcome> UpdateAsync(const Batch& batch, const UpdateOptions& options = {},
                               const CallOptions& call = {}) const;

  absl::StatusOr<Answer> Query(const Range& range, const QueryOptions& options = {},
                               const CallOptions& call = {}) const;
  Pending<Answer> QueryAsync(const Range& range, const QueryOptions& options = {},
                             const CallOptions& call = {}) const;

  // Any number of queries, far faster than one by one. Each sees one moment of the world. A batch
  // that takes several requests fails with ABORTED if the world is cleared, or publishes a tick,
  // between them.
  absl::StatusOr<Answers> QueryBatch(const Ranges& ranges, const QueryOptions& options = {},
                                     const CallOptions& call = {}) const;
  Pending<Answers> QueryBatchAsync(const Ranges& ranges, const QueryOptions& options = {},
                                   const CallOptions& call = {}) const;

  // Batches of any kinds of range in one round trip, with the answers of each in the order asked.
  absl::StatusOr<std::vector<Answers>> QueryAll(const std::vector<Queries>& batches,
                                                const QueryAllOptions& options = {},
                                                const CallOptions& call = {}) const;
  Pending<std::vector<Answers>> QueryAllAsync(const std::vector<Queries>& batches,
                                              const QueryAllOptions& options = {},
                                              const CallOptions& call = {}) const;

  // For every subject, the other entities near its middle, all at one moment.
  absl::StatusOr<Neighborhoods> Neighbors(const NeighborsOptions& options,
                                          const CallOptions& call = {}) const;
  Pending<Neighborhoods> NeighborsAsync(const NeighborsOptions& options,
                                        const CallOptions& call = {}) const;

  // Every pair of entities that touch, or come within a margin, all at one moment.
  absl::StatusOr<OverlappingPairs> Overlaps(const OverlapsOptions& options = {},
                                            const CallOptions& call = {}) const;
  Pending<OverlappingPairs> OverlapsAsync(const OverlapsOptions& options = {},
                                          const CallOptions& call = {}) const;

  // Reads any number of entities by id.
  absl::StatusOr<Found> Get(const Ids& ids, const GetOptions& options = {},
                            const CallOptions& call = {}) const;
  Pending<Found> GetAsync(const Ids& ids, const GetOptions& options = {},
                          const CallOptions& call = {}) const;

  // Reads the whole world as it is at one moment.
  absl::StatusOr<Snapshot> Scan(const ScanOptions& options = {},
                                const CallOptions& call = {}) const;
  Pending<Snapshot> ScanAsync(const ScanOptions& options = {}, const CallOptions& call = {}) const;

  // Scan in bounded memory: calls `visit` on this thread for each chunk, at least once. An error
  // from `visit` ends the scan and is returned. Since the pace is the caller's,
  // ClientOptions::timeout does not apply.
  absl::Status ScanChunks(const ScanOptions& options,
                          const std::function<absl::Status(const Snapshot&)>& visit,
                          const CallOptions& call = {}) const;

  // Standing queries, whose changes are pushed. Never blocks: a failure shows in its status.
  ViewStream OpenViews(const ViewOptions& options = {}) const;

 private:
  friend class Client;
  World(const std::shared_ptr<internal::Connection>& connection, std::string name,
        std::optional<WorldInfo> info, bool existed);

  std::shared_ptr<internal::Connection> connection_;
  std::string name_;
  std::optional<WorldInfo> info_;
  bool existed_;
};

}  // namespace nearfield
