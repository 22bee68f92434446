// A game server whose players are bots. Each has a view of its surroundings, runs for the nearest
// coin in it, and shoots at whoever is in its cone of sight, unless a rock is in the way. A polygon
// zone counts its visitors. The game has no spatial index of its own.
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
using nearfield::Polygon;

constexpr uint64_t kPlayer = 1;  // Tags.
constexpr uint64_t kCoin = 2;
constexpr uint64_t kRock = 4;
constexpr nearfield::ViewId kZone = UINT64_MAX;
constexpr double kSight = 100;
constexpr double kSightDegrees = 60;
constexpr double kBulletRadius = 1;
constexpr double kStride = 5;
constexpr int kFramesPerSecond = 20;

class Game {
 public:
  Game(const nearfield::World& world, int players)
      : world_(world),
        writer_(world.OpenWriter({.frames = true})),
        views_(world.OpenViews({.columns = {.position = true, .tags = true}})),
        anywhere_(0, std::sqrt(3000.0 * players)),
        next_id_(players) {}

  // A diamond in the middle of the field.
  absl::Status MarkZone() {
    const double middle = anywhere_.max() / 2;
    const double reach = middle / 2;
    const Polygon diamond = Polygon::FromRing({{middle - reach, middle},
                                               {middle, middle - reach},
                                               {middle + reach, middle},
                                               {middle, middle + reach}});
    return views_.Put(kZone, {.range = nearfield::PolygonRange{diamond},
                              .filter = {.any_tags = kPlayer},
                              .no_moves = true,
                              .paths = true});
  }

  // A player's id is also that of its view.
  absl::Status Join() {
    const uint64_t id = players_.size();
    players_.push_back({.at = Anywhere(), .stroll_to = Anywhere()});
    absl::Status status = writer_.Put(id, players_.back().at, {.tags = kPlayer});
    status.Update(views_.Put(
        id, {.range = nearfield::CircleAround{id, kSight}, .leave_radius = 1.1 * kSight}));
    status.Update(DropCoin());
    status.Update(PlaceRock());
    return status;
  }

  // Never waits for the server.
  absl::Status RunFrame() {
    while (const nearfield::Round* round = views_.Poll()) {
      if (!round->refused.empty()) return round->refused.front().why;
      // A real game would send each event to the player that `event.view` names.
      for (const nearfield::ViewEvent& event : round->events) {
        if (event.view != kZone) {
          ++events_[event.kind];
        } else if (event.kind == nearfield::ViewEvent::kEnter) {
          ++zone_visits_;
        }
      }
      // These cut a corner of the zone between two rounds.
      zone_visits_ += round->crossed.size();
    }
    absl::Status status = views_.status();
    for (uint64_t id = 0; id < players_.size(); ++id) status.Update(Play(id));
    if (shots_.ready()) status.Update(CountHits());
    if (sights_.ready() && !shots_.valid()) status.Update(Shoot());
    // However many players grabbed a coin, it is reported as removed only once.
    for (size_t taken = writer_.TakeOutcome().removed.size(); taken > 0; --taken) {
      ++coins_taken_;
      status.Update(DropCoin());
    }
    // Every view sees all of this frame's changes, or none.
    writer_.EndBatch();
    if (!sights_.valid()) Look();
    return status;
  }

  void PrintTotals() const {
    using Event = nearfield::ViewEvent;
    std::cout << absl::StrFormat(
        "%d seen ahead, %d shots hit, %d stopped by rocks, %d zone visits; ", seen_ahead_, hits_,
        stopped_, zone_visits_);
    std::cout << absl::StrFormat("%d enters, %d moves, %d leaves, %d coins taken",
                                 events_[Event::kEnter], events_[Event::kMove],
                                 events_[Event::kLeave], coins_taken_)
              << std::endl;
  }

 private:
  struct Player {
    Point at;
    Point stroll_to;
    Point facing = {1, 0};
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
      player.facing = {(goal.x - player.at.x) / way, (goal.y - player.at.y) / way};
      player.at.x += player.facing.x * kStride;
      player.at.y += player.facing.y * kStride;
      return writer_.Move(id, player.at);
    }
    player.stroll_to = Anywhere();
    return coin ? writer_.Remove(coin->id(), {.report_removed = true}) : absl::OkStatus();
  }

  // A cone on each player where this frame has left it. The answer comes in a later frame.
  void Look() {
    std::vector<nearfield::Cone> cones;
    cones.reserve(players_.size());
    for (uint64_t id = 0; id < players_.size(); ++id) {
      cones.push_back({.toward = players_[id].facing,
                       .radius = kSight,
                       .angle_degrees = kSightDegrees,
                       .around = id});
    }
    sights_ = world_.QueryBatchAsync(cones, {.filter = {.any_tags = kPlayer},
                                             .columns = {.offset = true},
                                             .order = nearfield::Order::kDistance,
                                             .after = &writer_});
  }

  // Each player fires at the nearest one that it saw.
  absl::Status Shoot() {
    const absl::StatusOr<nearfield::Answers> sights = sights_.Take();
    if (!sights.ok()) return sights.status();
    seen_ahead_ += sights->entities.size();
    std::vector<nearfield::Segment> shots;
    for (uint64_t id = 0; id < sights->size(); ++id) {
      const nearfield::Rows seen = (*sights)[id];
      if (seen.empty()) continue;
      shots.push_back({.end = seen[0].offset(), .radius = kBulletRadius, .k = 1, .around = id});
    }
    shots_ = world_.QueryBatchAsync(
        shots, {.filter = {.any_tags = kPlayer | kRock}, .columns = {.tags = true}});
    return absl::OkStatus();
  }

  absl::Status CountHits() {
    const absl::StatusOr<nearfield::Answers> shots = shots_.Take();
    if (!shots.ok()) return shots.status();
    for (const nearfield::Row first : shots->entities) ++(first.tags() == kRock ? stopped_ : hits_);
    return absl::OkStatus();
  }

  absl::Status PlaceRock() {
    const auto [x, y] = Anywhere();
    return writer_.Put(next_id_++, Polygon::FromRing({{x, y}, {x + 15, y + 5}, {x + 5, y + 15}}),
                       {.tags = kRock});
  }

  absl::Status DropCoin() { return writer_.Put(next_id_++, Anywhere(), {.tags = kCoin}); }
  Point Anywhere() { return {anywhere_(random_), anywhere_(random_)}; }

  nearfield::World world_;
  nearfield::Writer writer_;
  nearfield::ViewStream views_;
  nearfield::Pending<nearfield::Answers> sights_;
  nearfield::Pending<nearfield::Answers> shots_;
  std::mt19937_64 random_;
  std::uniform_real_distribution<double> anywhere_;
  std::vector<Player> players_;
  uint64_t next_id_;
  uint64_t events_[3] = {};
  uint64_t coins_taken_ = 0;
  uint64_t seen_ahead_ = 0;
  uint64_t hits_ = 0;
  uint64_t stopped_ = 0;
  uint64_t zone_visits_ = 0;
};

absl::Status Play(const nearfield::World& world, int players, int seconds) {
  Game game(world, players);
  absl::Status status = game.MarkZone();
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

  CLI::App app(
      "Runs a match of bots that chase coins and shoot, each with a view of its surroundings.");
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
