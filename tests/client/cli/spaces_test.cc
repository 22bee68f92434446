// Volumes, wrapping by axis, the Earth, balls, fields, owners and lifetimes on the command line.

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "nearfield/client.h"
#include "tests/client/cli/cli_fixture.h"
#include "tests/client/cpp/expectations.h"

namespace nearfield::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Spaces : public Cli {
 protected:
  // Makes world w, and puts each of `entities`, which are the words of `put` after the world.
  void Build(const std::string& flags, const std::vector<std::string>& entities) {
    Ok("world create w --ids string " + flags);
    for (const std::string& entity : entities) Ok("put w " + entity);
  }

  nlohmann::json Printed(const std::string& line) {
    return nlohmann::json::parse(Ok(line + " --format json"))["entities"];
  }
};

TEST_F(Spaces, AReportedDistanceAsARadiusFindsTheEntity) {
  for (const auto& [flags, entity, center] : {std::tuple("--cell-size 1", "A 2,3", "0,0"),
                                              {"--3d", "A 2,3,7 --radius 0.1", "0,0,0"},
                                              {"--earth", "A 2,3", "0,0"}}) {
    Build(flags, {entity});
    const std::string at = center;
    const nlohmann::json distance =
        Printed("query w --k 1 --with-distance --nearest " + at)[0]["distance"];
    EXPECT_THAT(Ids("query w --circle " + at + "," + distance.dump()), ElementsAre("A")) << flags;
    const nlohmann::json less = std::nextafter(distance.get<double>(), 0);
    EXPECT_THAT(Ids("query w --circle " + at + "," + less.dump()), IsEmpty()) << flags;
    Ok("world drop w");
  }
}

TEST_F(Spaces, TheAntimeridianIsAnOrdinaryPlace) {
  Build("--earth", {"A -179.8,50", "B 178,50"});
  const nlohmann::json nearest = Printed("query w --nearest 179.9,50 --k 2 --with-distance");
  EXPECT_EQ(nearest[0]["id"], "A");
  EXPECT_NEAR(nearest[0]["distance"].get<double>(), 21'442, 0.5);
  EXPECT_NEAR(nearest[1]["distance"].get<double>(), 135'799, 0.5);
  EXPECT_THAT(Ids("query w --circle 179.9,50,50000"), ElementsAre("A"));

  Ok("put w C 170,0,-170,10");
  EXPECT_THAT(Ids("query w --box 179,0,-179,60"), ElementsAre("A", "C"));
  EXPECT_THAT(Ids("query w --box -160,0,160,60"), IsEmpty());
}

TEST_F(Spaces, ACircleReachesOverThePole) {
  Build("--earth", {"A -170,89.5", "B 10,87"});
  const nlohmann::json found = Printed("query w --circle 10,89.5,200000 --with-distance");
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0]["id"], "A");
  EXPECT_NEAR(found[0]["distance"].get<double>(), 111'195, 0.5);
}

TEST_F(Spaces, OnlyTheNamedAxisWraps) {
  Build("--bounds 0,0,10,10 --wrap-axes x", {"A 0.5,0.5", "B 9.5,0.5", "C 0.5,9.5"});
  EXPECT_THAT(Ids("query w --around A --radius 1.5"), ElementsAre("B"));
}

TEST_F(Spaces, TheFloorsOfABuildingAreApart) {
  Build("--3d", {"A 0,0,0", "B 0,0,30", "C 3,4,0"});
  EXPECT_THAT(Ids("query w --around A --radius 5"), ElementsAre("C"));
  EXPECT_THAT(Ids("query w --box -inf,-inf,1,inf,inf,inf"), ElementsAre("B"));
  EXPECT_EQ(Ok("neighbors w --radius 5 --format csv"), "id,neighbor\nA,C\nC,A\n");
}

TEST_F(Spaces, EveryFormatPrintsZRadiusAndFields) {
  Build(R"(--3d --fields hp,a"b)",
        {"ball 1,2,3 --radius 0.5 --set hp=3 --set a\"b=-1 --lifetime 900", "box 0,0,0,0,0,2"});
  EXPECT_EQ(Ok("get w ball box --format json"),
            R"({"entities": [{"id": "ball", "x": 1, "y": 2, "z": 3, "radius": 0.5, )"
            R"("lifetime": 900, "fields": {"hp": 3, "a\"b": -1}}, )"
            R"({"id": "box", "min_x": 0, "min_y": 0, "min_z": 0, "max_x": 0, "max_y": 0, )"
            R"("max_z": 2, "fields": {"hp": 0, "a\"b": 0}}]})"
            "\n");
  EXPECT_EQ(Ok("get w ball --format csv"),
            "id,x,y,z,min_x,min_y,min_z,max_x,max_y,max_z,tags,data,ttl,radius,lifetime,hp,"
            "\"a\"\"b\"\nball,1,2,3,,,,,,,,,,0.5,900,3,-1\n");
  EXPECT_EQ(Ok("get w ball"),
            "id    x  y  z  radius  lifetime  hp  a\"b\n"
            "ball  1  2  3  0.5     900       3   -1\n");
}

TEST_F(Spaces, AMoveKeepsARadiusAndABoxClearsIt) {
  Build("--fields hp", {"A 0,0 --radius 2 --set hp=1", "A 10,0"});
  EXPECT_EQ(Ok("query w --circle 0,0,8 --with-distance --format csv"),
            "id,x,y,min_x,min_y,max_x,max_y,tags,data,ttl,radius,hp,distance\n"
            "A,10,0,,,,,,,,2,1,8\n");
  Ok("put w A 0,0,1,1");
  Ok("put w A 10,0");
  EXPECT_EQ(Ok("get w A --format csv"),
            "id,x,y,min_x,min_y,max_x,max_y,tags,data,ttl,hp\nA,10,0,,,,,,,,1\n");
}

TEST_F(Spaces, WhereAndExceptApplyBeforeK) {
  Build("--fields hp,team", {"A 1,0 --set hp=5", "B 2,0 --set hp=5 --set team=1", "C 3,0",
                             "-D 4,0 --set hp=9", "E 5,0 --set hp=6"});
  EXPECT_THAT(Ids("query w --nearest 0,0 --k 2 --where hp=5,inf --where team=0,0"),
              ElementsAre("A", "-D"));
  EXPECT_THAT(Ids("query w --nearest 0,0 --k 2 --except A --where hp=1,9 --except -D --except Z"),
              ElementsAre("B", "E"));
  EXPECT_EQ(Ok("neighbors w --k 1 --where hp=6,9 --format csv"), "id,neighbor\n'-D,E\nE,'-D\n");
  EXPECT_EQ(Ok("neighbors w --k 1 --subject-where team=1,1 --neighbor-where hp=6,6 --format csv"),
            "id,neighbor\nB,E\n");
  EXPECT_EQ(Ok("export w --where hp=5,6 --where team=0,0 --format ids"), "A\nE\n");
}

TEST_F(Spaces, TheOwnerIsPrintedOnRequest) {
  Build("--cell-size 1", {"free 0,0"});
  Writer writer = Client(server().address()).world("w").OpenWriter({.name = "north"});
  ASSERT_OK(writer.Put("held", {1, 0}, {.own = true}));
  ASSERT_OK(writer.Flush());
  const std::string table = "id    x  y  owner\nfree  0  0\nheld  1  0  north\n";
  EXPECT_EQ(Ok("get w free held --with-owner"), table);
  EXPECT_EQ(Ok("query w --circle 0,0,1 --with-owner"), table);
  EXPECT_FALSE(Printed("get w held")[0].contains("owner"));
  EXPECT_EQ(Ok("export w --owner north --format ids"), "held\n");
}

TEST_F(Spaces, MovesDoNotRestartALifetime) {
  Build("--cell-size 1", {"A 0,0 --lifetime 0.3"});
  // A put that comes after the end makes a new entity, which has no lifetime.
  EXPECT_TRUE(Eventually([&] {
    Ok("put w A 1,1");
    const nlohmann::json found = Printed("query w --circle 0,0,9");
    return found.empty() || !found[0].contains("lifetime");
  }));
}

TEST_F(Spaces, AWorldIsShownAsItWasCreated) {
  Ok("world create w --3d --bounds 0,0,-1,4,5,6 --wrap-axes zx --fields hp,mana");
  const nlohmann::json world = nlohmann::json::parse(Ok("world show w --format json"));
  EXPECT_EQ(world["space"], "volume");
  EXPECT_EQ(world["min_z"], -1);
  EXPECT_EQ(world["max_z"], 6);
  EXPECT_EQ(world["wrap_axes"], "xz");
  EXPECT_EQ(world["fields"], nlohmann::json::array({"hp", "mana"}));
}

TEST_F(Spaces, BadInputIsNamedAndChangesNothing) {
  Ok("world create plane --fields hp");
  Ok("world create volume --3d");
  Ok("world create earth --earth");
  Ok("world create drum --bounds 0,0,9,9 --wrap-axes y");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"put plane 1 2,3,4", "is a plane, but got z"},
      {"put plane 1 2,3,0", "is a plane, but got z"},
      {"put plane 1 5,0,1,1", "inverted"},
      {"put plane 1 2,3 --radius -1", "radius is -1"},
      {"put plane 1 0,0,1,1 --radius 1", "a box cannot have one"},
      {"put plane 1 2,3 --lifetime -1", "lifetime_seconds is -1"},
      {"put plane 1 2,3 --set mana=1", "no field \"mana\""},
      {"put plane 1 2,3 --set hp=nan", "field \"hp\" is NaN"},
      {"put plane 1 2,3 --set hp=1 --set hp=2", "given twice"},
      {"put volume 1 2,3", "is a volume, but got no z"},
      {"put volume 1 0,0,1,1", "is a volume, but got no z"},
      {"put volume 1 2,3,nan", "z is NaN"},
      {"put earth 1 0,91", "swapped"},
      {"put earth 1 0,0,100", "on the Earth, but got z"},
      {"put drum 1 0,0,1,1", "wrapping"},
      {"query plane --circle 0,0,0,1", "is a plane"},
      {"query volume --circle 0,0,1", "is a volume"},
      {"query volume --box 0,0,1,1", "is a volume"},
      {"query plane --circle 0,0,1 --where mana=0,1", "no field \"mana\""},
      {"query plane --circle 0,0,1 --where hp=nan,1", "NaN"},
      {"query plane --circle 0,0,1 --except bob", "integer ids"},
      {"watch volume --circle 0,0,1", "is a volume"},
      {"watch plane --circle 0,0,1 --where mana=0,1", "no field \"mana\""},
      {"world create new --3d --bounds 0,0,1,1", "min_z"},
      {"world create new --bounds 0,0,1,1 --wrap-axes z", "--3d"},
      {"world create new --fields hp,hp", "twice"},
      {"world create new --fields \xff", "not UTF-8"},
  };
  for (const auto& [line, cause] : cases) EXPECT_THAT(Refused(line), HasSubstr(cause)) << line;
  EXPECT_THAT(Ids("world list"), ElementsAre("drum", "earth", "plane", "volume"));
  for (const std::string& world : Ids("world list")) EXPECT_THAT(Ids("export " + world), IsEmpty());
}

}  // namespace
}  // namespace nearfield::test
