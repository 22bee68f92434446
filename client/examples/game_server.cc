// A game server whose players are bots. Each has a view of its surroundings, runs for the nearest
// coin in it, and learns of the world through nothing else.
//
//   nearfield-game-server --players 1000 --seconds 10

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "nearfield/client.h"

namespace {

using nearfield::Point;

constexpr uint64_t kPlayer = 1;  // Tags.
constexpr uint64_t kCoin = 2;
constexpr double kSight = 100;
constexpr double kStride = 5;
constexpr int kFramesPerSecond = 20;

class Game {
 public:
  Game(const nearfield::World& world, int players)
      : writer_(world.OpenWriter()),
        views_(world.OpenViews({.columns = {.position = true, .tags = true}})),
        anywhere_(0, std::sqrt(3000.0 * players)),
        next_coin_(players) {}

  // A player's id is also that of its view.
  absl::Status Join() {
    const uint64_t id = players_.size();
    players_.push_back({.at = Anywhere(), .stroll_to = Anywhere()});
    absl::Status status = writer_.Put(id, players_.back().at, {.tags = kPlayer});
    status.Update(views_.Put(
        id, {.range = nearfield::CircleAround{id, kSight}, .leave_radius = 1.1 * kSight}));
    status.Update(DropCoin());
    return status;
  }

  // Never waits for the server.
  absl::Status RunFrame() {
    while (const nearfield::Round* round = views_.Poll()) {
      if (!round->refused.empty()) return round->refused.front().why;
      // A real game would send each event to the player that `event.view` names.
      for (const nearfield::ViewEvent& event : round->events) ++events_[event.kind];
    }
    absl::Status status = views_.status();
    for (uint64_t id = 0; id < players_.size(); ++id) status.Update(Play(id));
    // However many players grabbed a coin, it is reported as removed only once.
    for (size_t taken = writer_.TakeOutcome().removed.size(); taken > 0; --taken) {
      ++coins_taken_;
      status.Update(DropCoin());
    }
    return status;
  }

  void PrintTotals() const {
    using Event = nearfield::ViewEvent;
    std::cout << absl::StrFormat("%d enters, %d moves, %d leaves, %d coins taken",
                                 events_[Event::kEnter], events_[Event::kMove],
                                 events_[Event::kLeave], coins_taken_)
              << std::endl;
  }

 private:
  struct Player {
    Point at;
    Point stroll_to;
  };

  absl::Status Play(uint64_t id) {
    Player& player = players_[id];
    const auto distance = [&](Point to) {
      return std::hypot(to.x - player.at.x, to.y - player.at.y);
    };
    std::optional<nearfield::Row> coin;
    for (const nearfield::Row seen : views_.contents(id)) {
      const bool nearer = !coin || distance(seen.position()) < distance(coin->position());
      if (seen.tags() == kCoin && nearer) coin = seen;
    }
    const Point goal = coin ? coin->position() : player.stroll_to;
    if (const double way = distance(goal); way > kStride) {
      player.at.x += (goal.x - player.at.x) * kStride / way;
      player.at.y += (goal.y - player.at.y) * kStride / way;
      return writer_.Move(id, player.at);
    }
    player.stroll_to = Anywhere();
    return coin ? writer_.Remove(coin->id(), {.report_removed = true}) : absl::OkStatus();
  }

  absl::Status DropCoin() { return writer_.Put(next_coin_++, Anywhere(), {.tags = kCoin}); }
  Point Anywhere() { return {anywhere_(random_), anywhere_(random_)}; }

  nearfield::Writer writer_;
  nearfield::ViewStream views_;
  std::mt19937_64 random_;
  std::uniform_real_distribution<double> anywhere_;
  std::vector<Player> players_;
  uint64_t next_coin_;
  uint64_t events_[3] = {};
  uint64_t coins_taken_ = 0;
};

absl::Status Play(const nearfield::World& world, int players, int seconds) {
  Game game(world, players);
  absl::Status status;
  for (int i = 0; i < players; ++i) status.Update(game.Join());
  const absl::Time start = absl::Now();
  for (int frame = 1; status.ok() && frame <= seconds * kFramesPerSecond; ++frame) {
    absl::SleepFor(start + absl::Seconds(frame) / kFramesPerSecond - absl::Now());
    status = game.RunFrame();
    if (frame % kFramesPerSecond == 0) game.PrintTotals();
  }
  return status;
}

absl::Status Run(const std::string& server, int players, int seconds) {
  // The idle timeout drops the world if this program is interrupted.
  const absl::StatusOr<nearfield::World> world = nearfield::Client(server).CreateWorld(
      absl::StrFormat("match-%d", getpid()), {.idle_timeout_seconds = 60});
  if (!world.ok()) return world.status();
  std::cout << "To see what player 0 sees: nearfield watch " << world->name()
            << " --around 0 --radius " << kSight << std::endl;
  const absl::Status status = Play(*world, players, seconds);
  return status.ok() ? world->Drop() : status;
}

}  // namespace

int main(int argc, char** argv) {
  std::string server(nearfield::kDefaultAddress);
  int players = 1000;
  int seconds = 10;

  CLI::App app("Runs a match of bots that chase coins, each with a view of its surroundings.");
  app.set_version_flag("--version", "nearfield-game-server " NEARFIELD_VERSION);
  app.option_defaults()->always_capture_default();
  app.add_option("--server", server, "The server's HOST:PORT")->envname("NEARFIELD_SERVER");
  app.add_option("--players", players, "How many bots play")->check(CLI::Range(1, 100'000));
  app.add_option("--seconds", seconds, "How long to play")->check(CLI::Range(1, 10'000'000));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const absl::Status status = Run(server, players, seconds);
  if (!status.ok()) std::cerr << "nearfield-game-server: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
