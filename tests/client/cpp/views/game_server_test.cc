// The example game server, run as a user would run it.

#include <string>

#include "tests/client/cpp/served_world.h"
#include "tests/support/child_process.h"

namespace nearfield::test {
namespace {

using GameServer = ServedWorld;

TEST_F(GameServer, BotsFindCoinsSeeAheadShootAndVisitTheZone) {
  const Finished run = RunProgram({{ProgramPath("nearfield-game-server"), "--server",
                                    server_.address(), "--players", "200", "--seconds", "4"}});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("[1-9][0-9]* enters, [1-9][0-9]* moves, "
                                              "[1-9][0-9]* leaves, [1-9][0-9]* coins taken\n$"));
  EXPECT_THAT(run.out,
              testing::ContainsRegex("[1-9][0-9]* seen ahead, [1-9][0-9]* shots hit, "
                                     "[1-9][0-9]* stopped by rocks, [1-9][0-9]* zone visits"));
  EXPECT_EQ(Must(client_.ListWorlds()).size(), 1) << "the match's world was left behind";
}

TEST_F(GameServer, SaysThatThereIsNoServer) {
  server_.Kill();
  const Finished run =
      RunProgram({{ProgramPath("nearfield-game-server"), "--server", server_.address()}});
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.err, testing::HasSubstr(server_.address() + " is unavailable"));
}

}  // namespace
}  // namespace nearfield::test
