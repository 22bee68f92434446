// put, get and remove, and the formats in which entities are printed.

#include <string>

#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Entities : public Cli {
 protected:
  Entities() { Ok("world create w"); }
};

TEST_F(Entities, PrintInEveryFormat) {
  EXPECT_EQ(Ok("put w 7 1.5,2"), "");
  Ok("put w 8 0,1,10,11 --tags 0b101 --data hi --ttl 900");
  EXPECT_EQ(Ok("get w 7 --format json"), R"({"entities": [{"id": "7", "x": 1.5, "y": 2}]})"
                                         "\n");
  EXPECT_EQ(Ok("get w 8 --format json"),
            R"({"entities": [{"id": "8", "min_x": 0, "min_y": 1, "max_x": 10, "max_y": 11, )"
            R"("tags": "5", "data": "hi", "ttl": 900}]})"
            "\n");
  EXPECT_EQ(Ok("get w 7 8 --format csv"),
            "id,x,y,min_x,min_y,max_x,max_y,tags,data,ttl\n"
            "7,1.5,2,,,,,,,\n"
            "8,,,0,1,10,11,5,hi,900\n");
  EXPECT_EQ(Ok("get w 8 7 --format ids"), "8\n7\n");
  EXPECT_EQ(Ok("get w 7"),
            "id  x    y\n"
            "7   1.5  2\n");
}

TEST_F(Entities, NumbersKeepEveryBit) {
  Ok("put w 18446744073709551615 0.30000000000000004,-0 --tags 0xffffffffffffffff");
  EXPECT_THAT(Ok("get w 18446744073709551615 --format json"),
              HasSubstr(R"({"id": "18446744073709551615", "x": 0.30000000000000004, "y": -0.0, )"
                        R"("tags": "18446744073709551615"})"));
}

TEST_F(Entities, AFlagLeftOutKeepsItsValueAndAnEmptyOneClearsIt) {
  Ok("put w 1 0,0 --tags 3 --data hi");
  Ok("put w 1 5,6");
  EXPECT_THAT(Ok("get w 1 --format csv"), HasSubstr("\n1,5,6,,,,,3,hi,\n"));
  Ok("put w 1 --data= 7,8");
  EXPECT_THAT(Ok("get w 1 --format csv"), HasSubstr("\n1,7,8,,,,,3,,\n"));
}

TEST_F(Entities, AnAbsentIdIsReportedButIsNoFailure) {
  Ok("put w 1 0,0");
  const Finished run = Run("get w 2 1 --format ids");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_EQ(run.out, "1\n");
  EXPECT_EQ(run.err, "nearfield: not in world \"w\": \"2\"\n");
  EXPECT_EQ(Ok("remove w 1 2"), "removed 1 entity\n");
  EXPECT_EQ(Ok("remove w 1"), "removed 0 entities\n");
}

TEST_F(Entities, AnIdOfTheWrongTypeChangesNothing) {
  Ok("put w 1 0,0");
  for (const std::string id : {"bob", "-1", "007", "1.5", "18446744073709551616"}) {
    EXPECT_THAT(Refused({"put", "w", id, "0,0"}), AllOf(HasSubstr(id), HasSubstr("--ids string")));
  }
  EXPECT_THAT(Refused("remove w 1 bob"), HasSubstr("integer ids"));
  EXPECT_THAT(Ids("export w"), ElementsAre("1"));
}

TEST_F(Entities, BadValuesAreNamedAndChangeNothing) {
  EXPECT_THAT(Refused("put w 1 nan,0"), HasSubstr("nearfield: x is NaN"));
  EXPECT_THAT(Refused("put w 1 0,-inf"), HasSubstr("y is"));
  EXPECT_THAT(Refused("put w 1 5,5,1,9"), HasSubstr("max_x"));
  EXPECT_THAT(Refused("put w 1 0,0 --ttl -1"), HasSubstr("ttl"));
  EXPECT_THAT(Refused("put w 1 0,0 --data " + std::string(4097, 'a')), HasSubstr("data"));
  EXPECT_THAT(Ids("export w"), IsEmpty());
}

}  // namespace
}  // namespace nearfield::test
