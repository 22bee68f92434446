// A thousand worlds, each with a connection and an update stream of its own, all in use at once.

#include <string>
#include <vector>

#include "tests/client/cpp/served_world.h"
#include "tests/support/process_usage.h"

namespace nearfield::test {
namespace {

constexpr size_t kWorlds = 1000;

struct Match {
  World world;
  Writer writer;
  ModelWorld model;
  Circle circle;
  Pending<Answer> answer;
};

TEST(ManyClients, AThousandWorldsOnAThousandConnectionsAnswerRightly) {
  // Started first, since the server has to raise its own limit.
  ServerProcess server;
  ASSERT_GT(RaiseFileLimit(), kWorlds + 100) << "raise the hard limit on open files";

  std::vector<Pending<World>> creations(kWorlds);
  for (size_t i = 0; i < kWorlds; ++i) {
    const Client client(server.address(), {.own_connection = true});
    creations[i] = client.CreateWorldAsync("match-" + std::to_string(i));
  }
  std::vector<Match> matches;
  matches.reserve(kWorlds);
  for (Pending<World>& creation : creations) {
    const World world = Must(creation.Take());
    matches.push_back({world, world.OpenWriter()});
  }

  // Every world has the same ids at other places, so that a leak between two of them would show.
  Dice dice(5);
  const QueryOptions options{.columns = {.position = true}, .order = Order::kId};
  for (int round = 0; round < 3; ++round) {
    for (Match& match : matches) {
      for (int id = 0; id < 100; ++id) {
        const Point at = dice.AnyPoint();
        match.model.entities[id] = {id, {at, at}};
        ASSERT_OK(match.writer.Put(id, at));
      }
    }
    for (Match& match : matches) {
      ASSERT_OK(match.writer.Flush());
      match.circle = {dice.AnyPoint(), 30};
      match.answer = match.world.QueryAsync(match.circle, options);
    }
    for (Match& match : matches) {
      ASSERT_EQ(Records(Must(match.answer.Take())), match.model.Query(match.circle, options))
          << match.world.name();
    }
  }

  EXPECT_GT(OpenSockets(server.pid()), kWorlds);
  EXPECT_EQ(Must(Client(server.address()).ListWorlds()).size(), kWorlds);
  EXPECT_EQ(server.Terminate(), 0) << server.log();
}

}  // namespace
}  // namespace nearfield::test
