// Streams a moving swarm into a server as fast as it will go, and asks about it on every tick. Once
// a second it prints the rates and the latest answers.
//
//   nearfield-swarm [--server HOST:PORT] [--entities N] [--seconds S]

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "nearfield/client.h"

namespace {

// Each entity has a 10 by 10 square to itself on average, so about 12 others are within sight.
constexpr double kSpacing = 10;
constexpr double kSight = 20;
constexpr size_t kMaxLookouts = 10'000;

// Entities that fly straight, one unit a tick, in a square whose opposite edges are joined.
class Swarm {
 public:
  explicit Swarm(size_t size) : side_(kSpacing * std::sqrt(size)) {
    std::mt19937_64 random;
    std::uniform_real_distribution<double> place(0, side_);
    std::uniform_real_distribution<double> turn(0, 2 * std::numbers::pi);
    for (uint64_t id = 0; id < size; ++id) {
      const double heading = turn(random);
      ids_.push_back(id);
      x_.push_back(place(random));
      y_.push_back(place(random));
      dx_.push_back(std::cos(heading));
      dy_.push_back(std::sin(heading));
    }
  }

  double side() const { return side_; }
  nearfield::EntityColumns columns() const { return {.ids = ids_, .x = x_, .y = y_}; }

  void Step() {
    for (size_t i = 0; i < ids_.size(); ++i) {
      x_[i] = Wrap(x_[i] + dx_[i]);
      y_[i] = Wrap(y_[i] + dy_[i]);
    }
  }

 private:
  double Wrap(double at) const { return at < 0 ? at + side_ : at >= side_ ? at - side_ : at; }

  double side_;
  std::vector<uint64_t> ids_;
  std::vector<double> x_, y_, dx_, dy_;
};

// What was done since the last line was printed.
struct Tally {
  absl::Time start = absl::Now();
  size_t ticks = 0;
  size_t moves = 0;
  size_t queries = 0;
  size_t matches = 0;
  absl::Duration moving;
  absl::Duration querying;
};

absl::Status Tick(const nearfield::World& world, nearfield::Writer& writer, Swarm& swarm,
                  const std::vector<nearfield::CircleAround>& lookouts, Tally& tally) {
  swarm.Step();
  const absl::Time start = absl::Now();
  absl::Status status = writer.Move(swarm.columns());
  status.Update(writer.Flush());
  if (!status.ok()) return status;

  const absl::Time moved = absl::Now();
  const absl::StatusOr<nearfield::Answers> seen = world.QueryBatch(lookouts);
  if (!seen.ok()) return seen.status();

  ++tally.ticks;
  tally.moves += swarm.columns().ids.size();
  tally.queries += seen->size();
  tally.matches += seen->entities.size();
  tally.moving += moved - start;
  tally.querying += absl::Now() - moved;
  return absl::OkStatus();
}

absl::Status PrintLine(const nearfield::World& world, const Tally& tally) {
  const auto rate = [](size_t count, absl::Duration time) {
    return count / absl::ToDoubleSeconds(time);
  };
  std::string line =
      absl::StrFormat("%9.1f %11.0f %11.0f %9.1f  ", rate(tally.ticks, absl::Now() - tally.start),
                      rate(tally.moves, tally.moving), rate(tally.queries, tally.querying),
                      static_cast<double>(tally.matches) / tally.queries);

  const absl::StatusOr<nearfield::Answer> nearest =
      world.Query(nearfield::NearestAround{.id = 0, .k = 3}, {.columns = {.distance = true}});
  if (!nearest.ok()) return nearest.status();
  for (nearfield::Row row : *nearest) {
    absl::StrAppendFormat(&line, " %d at %.1f", row.id().integer(), row.distance());
  }
  std::cout << line << std::endl;
  return absl::OkStatus();
}

absl::Status Run(const std::string& server, size_t entities, absl::Duration length) {
  Swarm swarm(entities);
  // The idle timeout drops the world if this program is interrupted.
  const absl::StatusOr<nearfield::World> world = nearfield::Client(server).CreateWorld(
      absl::StrFormat("swarm-%d", getpid()),
      {.bounds = nearfield::Box({0, 0}, {swarm.side(), swarm.side()}),
       .wrap = true,
       .idle_timeout_seconds = 60});
  if (!world.ok()) return world.status();

  std::vector<nearfield::CircleAround> lookouts(std::min(entities, kMaxLookouts));
  for (size_t id = 0; id < lookouts.size(); ++id) lookouts[id] = {id, kSight};
  std::cout << absl::StrFormat(
      "World \"%s\" on %s: %d entities move on every tick, and %d ask who is within %g.\n"
      "Moves and queries are each timed from the client's call to the server's reply.\n\n"
      "  ticks/s     moves/s   queries/s  in sight   nearest to entity 0\n",
      world->name(), server, entities, lookouts.size(), kSight);

  nearfield::Writer writer = world->OpenWriter();
  absl::Status status = writer.Put(swarm.columns());
  const absl::Time end = absl::Now() + length;
  do {
    Tally tally;
    const absl::Time next_line = std::min(end, tally.start + absl::Seconds(1));
    do {
      status.Update(Tick(*world, writer, swarm, lookouts, tally));
    } while (status.ok() && absl::Now() < next_line);
    if (status.ok()) status = PrintLine(*world, tally);
  } while (status.ok() && absl::Now() < end);

  status.Update(writer.Close());
  return status.ok() ? world->Drop() : status;
}

}  // namespace

int main(int argc, char** argv) {
  std::string server(nearfield::kDefaultAddress);
  int entities = 100'000;
  double seconds = 10;

  CLI::App app("Streams a moving swarm into a Nearfield server, and prints queries and rates.");
  app.option_defaults()->always_capture_default();
  app.add_option("--server", server, "The server's HOST:PORT")->envname("NEARFIELD_SERVER");
  app.add_option("--entities", entities, "The swarm's size")->check(CLI::Range(1, 100'000'000));
  app.add_option("--seconds", seconds, "How long to run")->check(CLI::Range(0.0, 1e9));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const absl::Status status = Run(server, entities, absl::Seconds(seconds));
  if (!status.ok()) std::cerr << "nearfield-swarm: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
