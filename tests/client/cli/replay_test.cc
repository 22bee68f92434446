#include <chrono>
#include <string>
#include <thread>

#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Replay = Cli;

// Out of order, and with numbers that sort otherwise as text. Entity 1 leaves and comes back.
constexpr const char* kFrames =
    "frame,id,x,y\n"
    "10,2,5,5\n"
    "100,1,9,9\n"
    "9,1,0,0\n"
    "10,3,6,6\n"
    "9,2,1,1\n";

TEST_F(Replay, PlaysFramesInNumericOrderAndRemovesTheAbsent) {
  EXPECT_THAT(Ok("replay w -", kFrames),
              HasSubstr("replayed 3 frames, ending with 1 entity in frame 100"));
  EXPECT_THAT(Ok("export w"), EndsWith("ttl\n1,9,9,,,,,,,\n"));
}

TEST_F(Replay, UntilStopsAfterThatFrame) {
  Ok("replay w - --until 10", kFrames);
  EXPECT_THAT(Ok("export w"), EndsWith("ttl\n2,5,5,,,,,,,\n3,6,6,,,,,,,\n"));
  Ok("replay between - --until 9.5", kFrames);
  EXPECT_THAT(Ids("export between"), ElementsAre("1", "2"));
}

TEST_F(Replay, AgainRemovesWhatItLeftBehindButNothingElse) {
  Ok("replay w - --until 10", kFrames);
  Ok("put w 99 0,0");
  Ok("replay w - --until 9", kFrames);
  EXPECT_THAT(Ids("export w"), ElementsAre("1", "2", "99"));
}

TEST_F(Replay, AFlagNamesTheFrameColumn) {
  Ok("replay w - --frame t --until -1", "t,id,x,y\n0,a,0,0\n-1,b,0,0\n");
  EXPECT_THAT(Ids("export w"), ElementsAre("b"));
}

TEST_F(Replay, NothingToPlayIsAnError) {
  EXPECT_THAT(Refused("replay w - --until 3", kFrames), HasSubstr("the first frame is 9"));
  EXPECT_THAT(Refused("replay w -", "frame,x,y\n"), HasSubstr("no rows"));
  EXPECT_THAT(Ids("world list"), IsEmpty());
}

TEST_F(Replay, ARateShowsEachFrameAndHoldsBackTheNext) {
  Ok("world create w");
  const ChildProcess replay(CommandFor("replay w - --rate 0.001", kFrames));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(120);
  while (Ids("export w").size() < 2 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_THAT(Ok("export w"), EndsWith("ttl\n1,0,0,,,,,,,\n2,1,1,,,,,,,\n"));
  EXPECT_EQ(replay.out(), "");
}

}  // namespace
}  // namespace nearfield::test
