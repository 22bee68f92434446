// query and neighbors, on the inputs that grids tend to get wrong.

#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Queries : public Cli {
 protected:
  // Makes world w, 100 by 100 with cells of 10, from rows of id,x,y,tags.
  void Scene(const std::string& rows, const std::string& flags = "") {
    Ok("world create w --bounds 0,0,100,100 --cell-size 10 --ids string " + flags);
    Ok("import w -", "id,x,y,tags\n" + rows);
  }
};

TEST_F(Queries, EdgesCount) {
  Ok("world create w --bounds 0,0,50,50 --cell-size 10 --ids string");
  Ok("import w -", "id,x,y\nA,10,9\nB,20,15\nC,20,20\nD,30,50\n");
  EXPECT_THAT(Ids("query w --box 10,10,20,20"), ElementsAre("B", "C"));
}

TEST_F(Queries, ACirclesEdgeCountsAndNothingBeyondIt) {
  Scene("A,3,4,\nB,3,4.001,\n");
  EXPECT_THAT(Ids("query w --circle 0,0,5"), ElementsAre("A"));
}

TEST_F(Queries, ABoxOneCellThickFindsAnEntityOnce) {
  Scene("A,15,15,\n");
  EXPECT_THAT(Ids("query w --box 12,12,28,18"), ElementsAre("A"));
  Ok("put w A 15,25");
  EXPECT_THAT(Ids("query w --box 12,12,18,38"), ElementsAre("A"));
}

TEST_F(Queries, TheFirstCellAndIdZeroAreLikeAnyOther) {
  for (const std::string id : {"A", "0"}) {
    Ok("world create w --bounds 0,0,100,100 --cell-size 10 --ids " +
       std::string(id == "0" ? "int" : "string"));
    Ok({"put", "w", id, "1,1"});
    Ok({"put", "w", id, "55,55"});
    EXPECT_THAT(Ids("query w --box 0,0,100,100"), ElementsAre(id));
    Ok({"remove", "w", id});
    EXPECT_THAT(Ids("query w --box 0,0,100,100"), IsEmpty());
    Ok("world drop w");
  }
}

TEST_F(Queries, InteriorCellsAreEachReadOnce) {
  std::string rows;
  std::vector<std::string> ids;
  for (int i = 0; i < 100; ++i) {
    ids.push_back(absl::StrFormat("e%02d", i));
    absl::StrAppendFormat(&rows, "%s,%d,%d,\n", ids.back(), i % 10 * 10 + 5, i / 10 * 10 + 5);
  }
  Scene(rows);
  EXPECT_EQ(Ids("query w --box 1,1,99,99"), ids);
  EXPECT_EQ(Ok("query w --box 1,1,99,99 --count --format json"), "100\n");
}

TEST_F(Queries, AHugeRadiusIsLegal) {
  Scene("A,1,1,\nB,99,99,\n");
  EXPECT_THAT(Ids("query w --circle 1,1,2"), ElementsAre("A"));
  EXPECT_THAT(Ids("query w --circle 1,1,1e6"), ElementsAre("A", "B"));
  EXPECT_THAT(Ids("query w --circle 1,1,1e300"), ElementsAre("A", "B"));
}

TEST_F(Queries, ARadiusWiderThanATorusFindsEachOnce) {
  Scene("A,10,10,\nB,60,60,\nC,99,1,\n", "--wrap");
  EXPECT_THAT(Ids("query w --around A --radius 100"), ElementsAre("B", "C"));
}

TEST_F(Queries, APositionThatRoundsToTheSeamStaysInside) {
  Scene("", "--wrap");
  Ok("put w A -1e-17,50");
  const std::string json = Ok("query w --circle 0,50,1 --format json");
  const std::string before_x = R"({"entities": [{"id": "A", "x": )";
  ASSERT_THAT(json, ::testing::StartsWith(before_x));
  EXPECT_THAT(std::stod(json.substr(before_x.size())), AllOf(::testing::Ge(0), ::testing::Lt(100)));
}

TEST_F(Queries, AroundLeavesOutTheCenterButNotOthersOnItsSpot) {
  Scene("A,5,5,\nB,5,5,\nC,5,5,\n");
  EXPECT_THAT(Ids("query w --around A --radius 0"), ElementsAre("B", "C"));
  EXPECT_THAT(Ids("query w --around B --k 1"), ElementsAre("A"));
}

TEST_F(Queries, TheFilterAppliesBeforeK) {
  std::string rows = "Z,90,90,2\n";
  for (int i = 0; i < 20; ++i) absl::StrAppendFormat(&rows, "e%d,50.%d,50,1\n", i, i);
  Scene(rows);
  EXPECT_THAT(Ids("query w --nearest 50,50 --k 1 --any-tags 2"), ElementsAre("Z"));
}

TEST_F(Queries, EachTagFlagFiltersInItsOwnWay) {
  Scene("A,1,1,1\nB,1,1,2\nC,1,1,3\nD,1,1,\n");
  EXPECT_THAT(Ids("query w --circle 1,1,0 --any-tags 3"), ElementsAre("A", "B", "C"));
  EXPECT_THAT(Ids("query w --circle 1,1,0 --all-tags 0x3"), ElementsAre("C"));
  EXPECT_THAT(Ids("query w --circle 1,1,0 --no-tags 0b10"), ElementsAre("A", "D"));
}

TEST_F(Queries, ABoxEntityMatchesOnlyWhileItTouches) {
  Scene("");
  for (const char* box : {"30,30,45,45", "30,30,35,35", "30,30,45,45"}) {
    Ok({"put", "w", "A", box});
    EXPECT_EQ(Ok("query w --box 40,40,60,60 --count"),
              std::string(box) == "30,30,45,45" ? "1\n" : "0\n");
  }
}

TEST_F(Queries, AnswersAreInIdOrderButTheNearestByDistance) {
  Ok("import w -", "id,x,y\n10,3,4\n9,6,8\n100,0,1\n");
  EXPECT_THAT(Ids("query w --circle 0,0,10"), ElementsAre("9", "10", "100"));
  EXPECT_THAT(Ids("query w --nearest 0,0 --k 5"), ElementsAre("100", "10", "9"));
  EXPECT_EQ(Ok("query w --nearest 0,0 --k 5 --max-distance 5 --with-distance"),
            "id   x  y  distance\n"
            "100  0  1  1\n"
            "10   3  4  5\n");
  EXPECT_EQ(Ok("query w --circle 50,50,1 --format json"), "{\"entities\": []}\n");
}

TEST_F(Queries, BadRangesAreRefused) {
  Scene("A,1,1,\n");
  EXPECT_THAT(Refused("query w --circle 0,0,-1"), HasSubstr("radius"));
  EXPECT_THAT(Refused("query w --box 5,5,1,9"), HasSubstr("max_x"));
  EXPECT_THAT(Refused("query w --nearest nan,0 --k 1"), HasSubstr("NaN"));
  EXPECT_THAT(Refused("query w --around B --radius 1 --count"), HasSubstr("no entity \"B\""));
  EXPECT_THAT(Refused("neighbors w --radius -1"), HasSubstr("radius"));
}

TEST_F(Queries, NeighborsPrintInEveryFormat) {
  Ok("import w -", "id,x,y\n7,0,0\n8,2,0\n9,-1,0\n10,50,50\n");
  EXPECT_EQ(Ok("neighbors w --radius 2 --format json"),
            R"({"neighbors": {"7": ["8", "9"], "8": ["7"], "9": ["7"], "10": []}})"
            "\n");
  EXPECT_EQ(Ok("neighbors w --radius 2 --k 1 --format csv"), "id,neighbor\n7,9\n8,7\n9,7\n");
  EXPECT_THAT(Ids("neighbors w --radius 2"), ElementsAre("7", "8", "9"));
  EXPECT_EQ(Ok("neighbors w --radius 2 --k 2"),
            "id  count  neighbors\n"
            "7   2      9 8\n"
            "8   1      7\n"
            "9   1      7\n"
            "10  0\n");
}

}  // namespace
}  // namespace nearfield::test
