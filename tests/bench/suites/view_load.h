// A swarm that moves at a game's pace on a real server, with players who follow it by views or by
// polling. The players and the swarm's writer share this process.
//
//   ViewLoad load(server, world, swarm);
//   absl::StatusOr<LoadFigures> figures = load.Run(Players::kViews, swarm.start.ids.size(),
//   length);
//
// Not thread-safe. Run one at a time, on an idle machine.

#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "nearfield/client.h"
#include "tests/bench/workload.h"
#include "tests/support/server_process.h"

namespace nearfield::bench {

// One entity in so many is a player, and so many players share a connection.
inline constexpr size_t kEntitiesPerPlayer = 20;
inline constexpr size_t kPlayersPerConnection = 100;

enum class Players { kAbsent, kViews, kPolling };

// Rates are per second.
struct LoadFigures {
  double frames = 0;
  // Rounds, or answered polls, on each connection.
  double rounds = 0;
  // Events, or rows of answers.
  double rows = 0;
  // Both ways, with the updates.
  double bytes = 0;
  double server_cores = 0;
  double client_cores = 0;
  // From handing a frame to the writer until a player has a move from it. Only for views.
  double delay_p50_ms = 0;
  double delay_p99_ms = 0;
};

class ViewLoad {
 public:
  // `world` holds the swarm's start, and `server` outlives this.
  ViewLoad(const test::ServerProcess& server, const World& world, const Workload& swarm);

  // The first `movers` entities move on every frame. Fails if a view ends up unlike its query.
  absl::StatusOr<LoadFigures> Run(Players players, size_t movers, absl::Duration length);

 private:
  static constexpr size_t kStamps = 256;

  // Those of one connection.
  struct Group {
    World world;
    std::vector<CircleAround> sights;
  };

  struct Tally {
    size_t rounds = 0;
    size_t rows = 0;
    // How many moves took each number of tenths of a millisecond.
    std::vector<size_t> delays = std::vector<size_t>(100'000);
  };

  absl::Status MoveSwarm(size_t movers, const std::stop_token& stop);
  absl::Status TakeRounds(std::vector<ViewStream>& streams, absl::Time end, Tally& tally) const;
  absl::Status Poll(absl::Time end, Tally& tally) const;
  absl::Status CompareWithQueries(std::vector<ViewStream>& streams) const;

  const pid_t server_;
  Writer writer_;
  std::vector<Group> groups_;
  // The swarm walks forward and back through these, so that making frames costs nothing.
  std::vector<Frame> path_;
  std::atomic<size_t> frames_ = 0;
  // The low bits of each x name its frame, which was sent at this time.
  std::array<std::atomic<int64_t>, kStamps> sent_ns_ = {};
};

}  // namespace nearfield::bench
