#include "nlohmann/json.hpp"
#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Worlds = Cli;

TEST_F(Worlds, CreatingAgainSucceedsOnlyWithTheSameSettings) {
  EXPECT_EQ(Ok("world create w --ids string"), "created world \"w\"\n");
  EXPECT_EQ(Ok("world create w --ids string"), "world \"w\" already exists\n");
  EXPECT_THAT(Refused("world create w"), HasSubstr("exists"));
}

TEST_F(Worlds, ShowGivesEverySetting) {
  Ok("world create w --bounds -1,-2,30,40 --wrap --cell-size 2.5 --ids string --idle-timeout 900");
  Ok("put w a 1,1");
  json shown = json::parse(Ok("world show w --format json"));
  EXPECT_EQ(json::parse(Ok("world list --format json")), json({{"worlds", {shown}}}));
  EXPECT_TRUE(shown["incarnation"].is_string());
  shown.erase("incarnation");
  EXPECT_EQ(shown, json::parse(R"({"name": "w", "entities": 1, "ids": "string", "min_x": -1,
      "min_y": -2, "max_x": 30, "max_y": 40, "wrap": true, "cell_size": 2.5,
      "auto_cell_size": false, "idle_timeout": 900})"));
  EXPECT_THAT(Ok("world show w"), ContainsRegex("\nentities +1\n"));
}

TEST_F(Worlds, ClearEmptiesAndDropRemoves) {
  Ok("world create b");
  Ok("world create a");
  Ok("put a 1 2,3");
  EXPECT_THAT(Ids("world list"), ElementsAre("a", "b"));
  Ok("world clear a");
  EXPECT_THAT(Ids("export a"), IsEmpty());
  Ok("world drop a");
  EXPECT_THAT(Ids("world list"), ElementsAre("b"));
}

TEST_F(Worlds, BadSettingsCreateNothing) {
  EXPECT_THAT(Refused("world create ../w"), HasSubstr("name"));
  EXPECT_THAT(Refused("world create w --bounds 5,5,1,1"), HasSubstr("bounds"));
  EXPECT_THAT(Refused("world create w --cell-size -1"), HasSubstr("cell"));
  EXPECT_EQ(Ok("world list --format json"), "{\"worlds\": []}\n");
}

}  // namespace
}  // namespace nearfield::test
