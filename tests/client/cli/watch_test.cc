#include <algorithm>
#include <string>

#include "tests/client/cli/cli_fixture.h"
#include "tests/client/cpp/expectations.h"

namespace nearfield::test {
namespace {

using ::testing::HasSubstr;
using Watching = Cli;

// Waits for the next lines of a program that goes on running.
class Lines {
 public:
  explicit Lines(const Command& command) : process_(command) {}

  std::string Next(int count = 1) {
    std::string fresh;
    EXPECT_TRUE(Eventually([&] {
      fresh = process_.out().substr(read_);
      return std::ranges::count(fresh, '\n') >= count;
    })) << process_.err();
    read_ += fresh.size();
    return fresh;
  }

  ChildProcess& process() { return process_; }

 private:
  ChildProcess process_;
  size_t read_ = 0;
};

TEST_F(Watching, FollowsBallsAndFieldsInAVolume) {
  Ok("world create w --3d --fields hp");
  Ok("put w 7 0,0,6 --radius 1 --set hp=2");
  Ok("put w 8 0,0,0 --set hp=2");
  const std::string view = "watch w --circle 0,0,0,5 --where hp=1,9 --except 8";
  Lines objects(CommandFor(view));
  Lines csv(CommandFor(view + " --format csv --with-radius"));
  Lines bare_csv(CommandFor(view + " --format csv"));
  EXPECT_EQ(objects.Next(2),
            R"({"event": "enter", "id": "7", "x": 0, "y": 0, "z": 6, "radius": 1, )"
            R"("fields": {"hp": 2}})"
            "\n{\"event\": \"synced\"}\n");
  EXPECT_THAT(csv.Next(3), HasSubstr("ttl,radius,hp,gone,tick\nenter,7,0,0,6,,,,,,,,,,1,2,,\n"));
  bare_csv.Next(3);
  EXPECT_THAT(bare_csv.process().err(), HasSubstr("--with-radius"));
  Ok("put w 7 0,0,6 --set hp=3");
  EXPECT_THAT(objects.Next(), HasSubstr(R"("radius": 1, "fields": {"hp": 3})"));
  Ok("put w 7 0,0,6 --set hp=0");
  EXPECT_THAT(objects.Next(), HasSubstr("leave"));
}

TEST_F(Watching, PrintsEachEventAsItComesUntilTheWorldIsDropped) {
  Ok("world create w");
  Ok("put w 7 3,4 --tags 1");
  Ok("put w 8 3,4.001");
  Lines watch(CommandFor("watch w --circle 0,0,5 --leave-radius 10"));
  EXPECT_EQ(watch.Next(2), R"({"event": "enter", "id": "7", "x": 3, "y": 4, "tags": "1"}
{"event": "synced"}
)");
  Ok("put w 7 -9,0 --tags 0 --data hi");
  EXPECT_EQ(watch.Next(), R"({"event": "move", "id": "7", "x": -9, "y": 0, "data": "hi"})"
                          "\n");
  Ok("put w 7 -11,0");
  EXPECT_EQ(watch.Next(), "{\"event\": \"leave\", \"id\": \"7\", \"gone\": false}\n");
  Ok("world drop w");
  const Finished end = watch.process().Wait();
  EXPECT_EQ(end.exit_code, 1);
  EXPECT_THAT(end.err, HasSubstr("dropped"));
}

TEST_F(Watching, FollowsAnEntity) {
  Ok("world create w --ids string");
  Ok("put w bob 1,1");
  Ok("put w cy 2,2");
  Lines watch(CommandFor("watch w --around ann --radius 5 --k 1 --format table"));
  EXPECT_EQ(watch.Next(2), "center_gone\nsynced\n");
  Ok("put w ann 0,0");
  EXPECT_EQ(watch.Next(2), "center_back\nenter  bob  x=1  y=1\n");
  Ok("remove w bob");
  EXPECT_EQ(watch.Next(2), "leave  bob  gone=true\nenter  cy  x=2  y=2\n");
  Ok("world clear w");
  EXPECT_THAT(watch.process().Wait().err, HasSubstr("cleared"));
}

TEST_F(Watching, PrintsATriggerZoneAsCsvOrIds) {
  Ok("world create w --stepped 1");
  Ok("put w 1 1,1,2,2 --tags 1 --data =x");
  Ok("put w 2 1,1");
  const std::string zone = "watch w --box 0,0,5,5 --any-tags 1 --no-moves --interval 0.001";
  Lines csv(CommandFor(zone + " --format csv"));
  Lines ids(CommandFor(zone + " --format ids"));
  EXPECT_EQ(csv.Next(3),
            "event,id,x,y,min_x,min_y,max_x,max_y,tags,data,ttl,gone,tick\n"
            "enter,1,,,1,1,2,2,1,'=x,,,0\nsynced,,,,,,,,,,,,0\n");
  EXPECT_EQ(ids.Next(), "1\n");
  Ok("put w 1 3,3");
  Ok("put w 2 1,1 --tags 1");
  EXPECT_EQ(csv.Next(), "enter,2,1,1,,,,,1,,,,0\n");
  EXPECT_EQ(ids.Next(), "2\n");
}

TEST_F(Watching, PrintsWhatWentThroughAZoneUnlessItTeleported) {
  Ok("world create w");
  Ok("put w 1 -9,0");
  Ok("put w 2 -9,0");
  Lines watch(CommandFor("watch w --circle 0,0,5 --no-moves --paths"));
  watch.Next();
  Ok("put w 1 9,0 --teleport");
  Ok("put w 2 9,0");
  EXPECT_EQ(watch.Next(), "{\"event\": \"crossed\", \"id\": \"2\"}\n");
}

TEST_F(Watching, HoldsWhatIsPinnedOrNotYetRankedOut) {
  Ok("world create w");
  Ok("put w 1 1,0");
  Ok("put w 9 99,0");
  Lines watch(
      CommandFor("watch w --circle 0,0,5 --k 1 --leave-k 2 --pin 9 --ring 2,2 --ring 4,3 "
                 "--max-moves 1 --format table"));
  EXPECT_EQ(watch.Next(3), "enter  1  x=1  y=0\nenter  9  x=99  y=0\nsynced\n");
  Ok("put w 2 0,0");
  EXPECT_EQ(watch.Next(), "enter  2  x=0  y=0\n");
  Ok("put w 9 98,0");
  EXPECT_EQ(watch.Next(), "move  9  x=98  y=0\n");
}

TEST_F(Watching, SaysWhatIsWrong) {
  EXPECT_THAT(Refused("watch w --circle 0,0,1"), HasSubstr("\"w\""));
  Ok("world create w");
  EXPECT_THAT(Refused("watch w --circle 0,0,-1"), HasSubstr("radius"));
  EXPECT_THAT(Refused("watch w --circle 0,0,1 --interval 1e-9"), HasSubstr("interval"));
  EXPECT_THAT(Refused("watch w --around bob --radius 1"), HasSubstr("integer ids"));
  EXPECT_THAT(Misused("watch w"), HasSubstr("one of"));
  EXPECT_THAT(Misused("watch w --around 1"), HasSubstr("--radius"));
  EXPECT_THAT(Misused("watch w --box 0,0,1,1 --leave-radius 2"), HasSubstr("--leave-margin"));
  EXPECT_THAT(Misused("watch w --circle 0,0,1 --ring 5,0"), HasSubstr("BEYOND,EVERY"));
  EXPECT_THAT(Misused("watch w --circle 0,0,1 --leave-k 2"), HasSubstr("--k"));
  EXPECT_THAT(Misused("watch w --circle 0,0,1 --paths"), HasSubstr("--no-moves"));

  Lines watch(CommandFor("watch w --circle 0,0,1"));
  watch.Next();
  server().Kill();
  EXPECT_TRUE(Eventually([&] { return !watch.process().err().empty(); }));
  EXPECT_THAT(watch.process().err(), HasSubstr("trying again"));
  EXPECT_THAT(Refused("watch w --circle 0,0,1"), HasSubstr("start nearfield-server"));
}

}  // namespace
}  // namespace nearfield::test
