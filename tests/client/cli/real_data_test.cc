// Answers found by brute force in public files, which are read from NEARFIELD_REAL_DATA.

#include <algorithm>
#include <cstdlib>
#include <string>

#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class RealData : public Cli {
 protected:
  void SetUp() override {
    const char* folder = std::getenv("NEARFIELD_REAL_DATA");
    if (folder == nullptr || *folder == '\0') GTEST_SKIP() << "NEARFIELD_REAL_DATA is not set";
    folder_ = folder;
  }

  void ReplayCampusUntil(const std::string& frame) const {
    Ok({"replay", "campus", folder_ + "/ucy_students003.txt", "--columns", "frame,id,x,y",
        "--until", frame});
  }

  std::string ImportTowns() const {
    return Ok({"import", "towns", folder_ + "/world_cities_5000.csv", "--x", "lng", "--y", "lat"});
  }

 private:
  std::string folder_;
};

TEST_F(RealData, PedestriansAreWhereFrame1000HasThem) {
  ReplayCampusUntil("1000");
  EXPECT_EQ(Ids("export campus").size(), 50);
  EXPECT_THAT(Ids("query campus --box 5,5,10,10"),
              ElementsAre("45", "46", "47", "89", "90", "221", "227", "300", "318"));
}

TEST_F(RealData, PedestriansInFrame2520Make248PairsWithinTwoMeters) {
  ReplayCampusUntil("2520");
  const std::string pairs = Ok("neighbors campus --radius 2 --format csv");
  EXPECT_EQ(std::count(pairs.begin(), pairs.end(), '\n') - 1, 248);
}

TEST_F(RealData, TownsAreFoundByBoxCircleAndNearest) {
  EXPECT_THAT(ImportTowns(), HasSubstr("imported 68729 entities"));
  EXPECT_EQ(Ok("query towns --box -10,35,30,60 --count"), "18512\n");
  EXPECT_EQ(Ids("query towns --box -10,35,30,60").size(), 18512);
  EXPECT_EQ(Ok("query towns --circle 139.7,35.7,1 --count"), "475\n");
  EXPECT_THAT(Ids("query towns --nearest -74,40.7 --k 4"),
              ElementsAre("64000", "66874", "66875", "64249"));
}

TEST_F(RealData, TownsSurviveExportAndImport) {
  ImportTowns();
  const std::string exported = Ok("export towns");
  EXPECT_THAT(Ok("import copy -", exported), HasSubstr("imported 68729 entities"));
  EXPECT_TRUE(Ok("export copy") == exported);
}

}  // namespace
}  // namespace nearfield::test
