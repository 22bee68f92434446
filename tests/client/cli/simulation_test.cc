// Stepped worlds, owners and the demo.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "absl/strings/str_format.h"
#include "nearfield/client.h"
#include "nlohmann/json.hpp"
#include "tests/client/cli/cli_fixture.h"
#include "tests/client/cpp/expectations.h"

namespace nearfield::test {
namespace {

using ::nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Simulation : public Cli {
 protected:
  Writer Join(const std::string& name) {
    Writer worker =
        Client(server().address()).world("w").OpenWriter({.name = name, .worker = true});
    Must(worker.AwaitTick());
    return worker;
  }

  json Shown() const { return json::parse(Ok("world show w --format json")); }
};

TEST_F(Simulation, ShowSaysHowFarAWorldIsAndWhoIsMissing) {
  Ok("world create w --stepped 2 --tick-deadline 900");
  Writer west = Join("west");
  EXPECT_EQ(Shown()["vacancies"], 1);
  Writer east = Join("east");
  ASSERT_OK(west.Put(1, {0, 0}, {.own = true}));
  ASSERT_OK(west.EndTick());
  const uint64_t checksum = Must(east.Commit()).tick.checksum;
  Must(west.AwaitTick());
  ASSERT_OK(west.EndTick());
  ASSERT_TRUE(Eventually([&] { return Shown()["waiting_for"] == json::array({"east"}); }));

  json shown = Shown();
  EXPECT_EQ(shown["workers"], 2);
  EXPECT_EQ(shown["tick_deadline"], 900);
  EXPECT_EQ(shown["tick"], 1);
  EXPECT_EQ(shown["checksum"], absl::StrFormat("%016x", checksum));
  EXPECT_EQ(shown["writers"][1]["name"], "west");
  EXPECT_EQ(shown["writers"][1]["owned"], 1);
  EXPECT_THAT(Ok("world show w"),
              ContainsRegex("\nwaiting_for +east\n.*\nwriter +connected.*\nwest +true +true +1"));
  EXPECT_THAT(Ok("world show w --format csv"), HasSubstr(",east,,east west\n"));
  west.Cancel();
}

TEST_F(Simulation, TheNumberOfWorkersCanChange) {
  Ok("world create w --stepped 2");
  EXPECT_EQ(Ok("world workers w 3"), "world \"w\" now has 3 workers\n");
  EXPECT_EQ(Shown()["workers"], 3);
  Ok("world create live");
  EXPECT_THAT(Refused("world workers live 3"), HasSubstr("stepped"));
  EXPECT_THAT(Misused("world workers w 0"), HasSubstr("from 1"));
  EXPECT_THAT(Misused("world create x --tick-deadline 1"), HasSubstr("--stepped"));
}

TEST_F(Simulation, WritesApplyAtOnceUntilAWorkerJoinsAndThenWithATick) {
  Ok("world create w --stepped 1");
  Ok("put w 1 0,0");
  Ok("import w -", "id,x,y\n2,0,0\n");
  EXPECT_THAT(Ids("export w"), ElementsAre("1", "2"));

  Writer worker = Join("only");
  // The timeout also covers the call that opens the world, and has other words if it passes there.
  std::string refusal;
  Eventually([&] {
    refusal = Refused("put w 1 1,1 --timeout 1");
    return refusal.find("allow longer with --timeout") == std::string::npos;
  });
  EXPECT_THAT(refusal, HasSubstr("waiting for"));
  ChildProcess put(CommandFor("put w 3 0,0"));
  ChildProcess import(CommandFor("import w -", "id,x,y\n4,0,0\n"));
  EXPECT_TRUE(Eventually([&] { return worker.Commit().ok() && Ids("export w").size() == 4; }));
  EXPECT_EQ(put.Wait().exit_code, 0);
  EXPECT_EQ(import.Wait().exit_code, 0);
}

TEST_F(Simulation, ReadsWaitForTheirTickAndRefuseOneThatHasPassed) {
  Ok("world create w --stepped 1");
  Writer worker = Join("only");
  ChildProcess early(CommandFor("query w --circle 0,0,1 --tick 1 --count"));
  ASSERT_OK(worker.Put(1, {0, 0}));
  Must(worker.Commit());
  EXPECT_EQ(early.Wait().out, "1\n");
  for (const std::string read :
       {"get w 1", "query w --box 0,0,1,1", "neighbors w --k 1", "export w"}) {
    Ok(read + " --tick 1");
    EXPECT_THAT(Refused(read + " --tick 0"), HasSubstr("tick"));
  }
}

TEST_F(Simulation, WhatAWriterOwnsIsOnlyRemovedByForce) {
  Ok("world create w");
  Ok("put w 2 1,1");
  Writer owner = Client(server().address()).world("w").OpenWriter({.name = "west"});
  ASSERT_OK(owner.Put(1, {0, 0}, {.own = true}));
  ASSERT_OK(owner.Flush());
  EXPECT_EQ(Ok("neighbors w --radius 5 --owner west --format json"),
            "{\"neighbors\": {\"1\": [\"2\"]}}\n");

  EXPECT_THAT(Refused("put w 1 5,5"), HasSubstr("owns: \"1\""));
  EXPECT_THAT(Refused("import w -", "id,x,y\n1,5,5\n"), HasSubstr("owns: \"1\""));
  const Finished removal = Run("remove w 1 2");
  EXPECT_EQ(removal.exit_code, 1);
  EXPECT_EQ(removal.out, "removed 1 entity\n");
  EXPECT_THAT(removal.err, HasSubstr("--force"));
  EXPECT_EQ(Ok("remove w 1 --force"), "removed 1 entity\n");
}

TEST_F(Simulation, AReplayGivesUpOnAServerThatIsGone) {
  std::string frames = "frame,id,x,y\n";
  for (int frame = 0; frame < 10'000; ++frame) absl::StrAppendFormat(&frames, "%d,1,0,0\n", frame);
  Ok("world create w");
  ChildProcess replay(CommandFor("replay w - --rate 20 --timeout 1000", frames));
  ASSERT_TRUE(Eventually([&] { return !Ids("export w").empty(); }));
  server().Kill();
  const Finished end = replay.Wait();
  EXPECT_EQ(end.exit_code, 1);
  EXPECT_THAT(end.err, HasSubstr("start nearfield-server"));
}

TEST(Demo, RunsTheProgramBesideItWithOnlyTheFlagsThatWereGiven) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(testing::TempDir()) / absl::StrFormat("demo-%d", getpid());
  fs::create_directories(folder);
  const std::string nearfield = folder / "nearfield";
  fs::copy_file(ProgramPath("nearfield"), nearfield, fs::copy_options::overwrite_existing);
  EXPECT_THAT(RunProgram({{nearfield, "demo"}}).err, HasSubstr("install it beside"));

  std::ofstream(folder / "nearfield-bugs") << "#!/bin/sh\necho \"$*\"\nexit 3\n";
  fs::permissions(folder / "nearfield-bugs", fs::perms::owner_all);
  const Finished run = RunProgram({{nearfield, "demo", "--seed", "0", "--bugs", "9"}});
  EXPECT_EQ(run.out, "--bugs 9 --seed 0\n");
  EXPECT_EQ(run.exit_code, 3);
  const ServerProcess server;
  const std::string with_server = "--server " + server.address() + "\n";
  EXPECT_EQ(RunProgram({{nearfield, "demo", "--server", server.address()}}).out, with_server);
  EXPECT_EQ(RunProgram({.argv = {nearfield, "demo"},
                        .environment = {{"NEARFIELD_SERVER", server.address()}}})
                .out,
            with_server);
  EXPECT_EQ(RunProgram({{nearfield, "demo", "--ticks", "many"}}).exit_code, 2);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace nearfield::test
