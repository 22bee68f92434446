// Flags, variables, exit codes and errors, whatever the command.

#include <string>
#include <utility>
#include <vector>

#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using Usage = Cli;

TEST_F(Usage, PrintsTheVersion) {
  EXPECT_THAT(Ok("--version"), MatchesRegex("nearfield [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(Usage, HelpIsForTheCommandNamed) {
  EXPECT_THAT(Ok("--help"), AllOf(HasSubstr("neighbors"), HasSubstr("NEARFIELD_SERVER")));
  EXPECT_THAT(Ok("world create -h"),
              AllOf(HasSubstr("Usage: nearfield world create [OPTIONS] NAME"),
                    HasSubstr("--bounds X0,Y0,X1,Y1")));
}

TEST_F(Usage, WrongUsageExitsWith2AndNamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "a command is required; see `nearfield --help`"},
      {"qurey w", "unknown command \"qurey\""},
      {"world", "a command is required; see `nearfield world --help`"},
      {"world make w", "unknown command \"make\""},
      {"world create", "NAME is required"},
      {"world create w --wrap", "--wrap needs --bounds"},
      {"world create w --ids text", "expected int or string, got \"text\""},
      {"world drop a b", "unexpected argument \"b\""},
      {"health health", "unexpected argument \"health\""},
      {"put w 1", "POSITION is required"},
      {"world create w --wrap-axes x", "--wrap-axes needs --bounds"},
      {"world create w --bounds 0,0,1,1 --wrap-axes x,y", "some of x, y and z"},
      {"world create w --bounds 0,0,1,1 --wrap-axes x --wrap", "--wrap or --wrap-axes, not both"},
      {"world create w --3d --earth", "--3d or --earth, not both"},
      {"neighbors w --k 1 --sum m,m", "--sum has \"m\" twice"},
      {"query w --circle 0,0,1 --with-touch", "only with --segment"},
      {"world create w --earth --wrap", "--earth is round"},
      {"put w 1 2,3,4,5,6", "got \"2,3,4,5,6\""},
      {"put w 1 2,3 --set hp", "--set: expected a field and a number"},
      {"put w 1 2,3 --set hp=1 --set =2", "got \"=2\""},
      {"put w 1 2,3 --set hp=1 mana=2", "unexpected argument \"mana=2\""},
      {"put w 1 2,3 --set", "--set needs a value"},
      {"query w --box 0,0,0,1,1", "in a volume X0,Y0,Z0,X1,Y1,Z1"},
      {"query w --circle 0,0,0,0,1", "in a volume X,Y,Z,R"},
      {"query w --circle 0,0,1 --where hp=1", "NAME=LOW,HIGH"},
      {"put w 1 2,", "got \"2,\""},
      {"put w 1 2,3 --tags -1", "--tags: expected up to 64 bits"},
      {"put w 1 2,3 --tags 0x10000000000000000", "--tags: expected up to 64 bits"},
      {"put w 1 2,3 --ttl", "--ttl needs a value"},
      {"put w 1 2,3 --ttl 1 --ttl 2", "--ttl is given more than once"},
      {"get w", "ID is required"},
      {"get w 1 --format xml", "table, json, csv or ids"},
      {"query w",
       "give one of --box, --circle, --nearest, --segment, --cone, --polygon and --around"},
      {"query w --cone 0,0,1 --angle 9", "--cone needs --toward and --angle"},
      {"query w --circle 0,0,1 --angle 9", "go only with --cone"},
      {"query w --circle 0,0,1 --z 0,1", "--z goes only with --polygon"},
      {"query w --circle 0,0,1 --around 1", "give one of"},
      {"query w --polygon POLYGON((", "the WKT needs a number at its end"},
      {"put w 1 POLYGON(1)", "the WKT needs a ( at character 9"},
      {"query w --box 0,0,1,1 --circle 0,0,1", "give one of"},
      {"query w --bx 0,0,1,1", "unknown flag \"--bx\"; see `nearfield query --help`"},
      {"query w --box 0,0,1", "four numbers"},
      {"query w --nearest 0,0", "--nearest needs --k"},
      {"query w --nearest 0,0 --k 0", "from 1"},
      {"query w --around 1", "--radius"},
      {"query w --circle 0,0,1 --k 3", "--k goes only with"},
      {"query w --circle 0,0,1 --radius 3", "--radius goes only with"},
      {"query w --circle 0,0,1 --max-distance 3", "--max-distance goes only with"},
      {"query w --box 0,0,1,1 --with-distance", "does not go with --box"},
      {"neighbors w", "give --radius"},
      {"replay w - --rate 0", "above 0"},
      {"--server 127.0.0.1 health", "expected HOST:PORT"},
  };
  for (const auto& [line, cause] : cases) EXPECT_THAT(Misused(line), HasSubstr(cause));
  EXPECT_EQ(Ok("world list"), "");
}

TEST_F(Usage, NegativeNumbersNeedNoQuoting) {
  Ok("world create w --bounds -10,-10,10,10");
  Ok("put w 1 -3,-4");
  Ok("put w 2 -.5,-1e-3");
  EXPECT_THAT(Ids("query w --box -inf,-inf,-1,-1"), ElementsAre("1"));
  EXPECT_THAT(Ids("query w --nearest -.4,0 --k 1"), ElementsAre("2"));
}

TEST_F(Usage, ArgumentsMayLookLikeCommandsListsOrFlags) {
  Ok("world create list --ids string");
  const std::vector<std::string> ids = {"++", "--count", "-h", "-x", "[a,b]", "a", "get"};
  for (const std::string& id : ids) Ok({"put", "list", "--", id, "1,2"});
  EXPECT_EQ(Ids("export list"), ids);
  EXPECT_EQ(Ok("remove list [a,b] ++ get -x -- --count -h"), "removed 6 entities\n");
  EXPECT_THAT(Ids("export list"), ElementsAre("a"));
}

TEST_F(Usage, AFlagBeatsItsVariableWhereverItStands) {
  const ServerProcess other;
  Ok({"--server", other.address(), "world", "create", "there"});
  EXPECT_EQ(Ok("world list"), "");
  EXPECT_THAT(Ids({"world", "list", "--server", other.address()}), ElementsAre("there"));
}

TEST_F(Usage, TheFormatVariableAppliesToAllButExport) {
  Ok("import w -", "x,y\n3,4\n");
  const std::string script = R"(NEARFIELD_FORMAT=ids "$@")";
  EXPECT_EQ(RunProgram(InShell(script, "get w 1")).out, "1\n");
  EXPECT_EQ(RunProgram(InShell(script, "export w")).out, Ok("export w --format csv"));
}

TEST_F(Usage, HealthFollowsTheServer) {
  EXPECT_EQ(Ok("health"), "ok\n");
  server().Pause();
  EXPECT_THAT(Refused("health --timeout 0.2"), HasSubstr("--timeout"));
  server().Kill();
  EXPECT_THAT(Refused("health"), AllOf(HasSubstr(server().address()), HasSubstr("--server")));
}

TEST_F(Usage, AnUnknownWorldIsNamed) {
  for (const char* line :
       {"world show nowhere", "world clear nowhere", "world drop nowhere", "put nowhere 1 2,3",
        "get nowhere 1", "remove nowhere 1", "query nowhere --box 0,0,1,1 --format json",
        "query nowhere --around 1 --radius 1", "neighbors nowhere --radius 1", "export nowhere"}) {
    EXPECT_THAT(Refused(line), HasSubstr("\"nowhere\""));
  }
}

TEST_F(Usage, AFullDiskIsAFailure) {
  Ok("import w -", "x,y\n3,4\n");
  const Finished run = RunProgram(InShell(R"("$@" > /dev/full)", "export w"));
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_THAT(run.err, HasSubstr("No space left"));
}

TEST_F(Usage, AReaderThatLeavesEarlyIsNoFailure) {
  std::string file = "x,y\n";
  for (int i = 0; i < 50'000; ++i) file += std::to_string(i) + ",0\n";
  Ok("import w -", file);
  const Finished run = RunProgram(InShell(R"("$@" | head -n 1)", "export w --format ids"));
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(run.out, "1\n");
  EXPECT_EQ(run.err, "");
}

}  // namespace
}  // namespace nearfield::test
